// Sends each job where it should end soonest, counting the delay that it causes our other jobs. Where something will
// come back for them, it also holds jobs until a site is about to have room, shortest first, and moves stuck ones.
import { JobLengths } from "arcbroker:lib/job-lengths";
import { SitePlan } from "arcbroker:lib/site-plan";

const HOUR = 3600;
/** How fast we forget having sent a job somewhere. */
const TRAFFIC_MEMORY_SECONDS = 4100;
/** A held job waits for a better site only if it gains this many times the wait. */
const IMPATIENCE = 2.5;
/** Every second that it has been held counts this much against waiting on. */
const WEARINESS = 0.06;
const QUEUE_WAIT_WEIGHT = 1.7;
/** A job that queues behind other people's can no longer take the next core that one of ours frees. */
const OTHERS_QUEUE_WAIT_WEIGHT = 10;
/** No job is moved before its site has had this long to start it. */
const GRACE_SECONDS = 20;
const TAKE_BACK_SECONDS = 3600;
const NONE = [];

/** The refreshes that the agent has made so far tell how soon it will be back. */
function notePeriod(state, now) {
  const gap = now - state.refreshedAt;
  if (gap > 0) state.periodSeconds = Math.min(state.periodSeconds ?? gap, gap);
  state.refreshedAt = now;
}

function trafficTo(target, state, now) {
  let traffic = state.traffic.get(target.id);
  if (!traffic) {
    traffic = { jobs: 0, at: now };
    for (const { placedAt } of [...target.ours.queued, ...target.ours.running]) {
      traffic.jobs += Math.exp(Math.min(0, placedAt - now) / TRAFFIC_MEMORY_SECONDS);
    }
    state.traffic.set(target.id, traffic);
  }
  traffic.jobs *= Math.exp((traffic.at - now) / TRAFFIC_MEMORY_SECONDS);
  traffic.at = now;
  return traffic;
}

/** Our jobs that have ended since the target published, and so are still in its figures. */
function endedSincePublication({ id, publishedAt }, { ended }) {
  const jobs = ended.get(id)?.filter(({ endedAt }) => endedAt > publishedAt) ?? NONE;
  if (jobs.length > 0) ended.set(id, jobs);
  else ended.delete(id);
  return jobs;
}

/** Jobs placed by this time should have started where there was room, since others sent with them have. */
function dueIfPlacedBy(targets, { ended }, now) {
  let latest = -Infinity;
  for (const { id, ours } of targets) {
    if (ours.unpublished.size > 0) {
      for (const { placedAt, startedAt } of ours.unpublished) if (startedAt !== undefined) latest = Math.max(latest, placedAt);
    }
    for (const { placedAt } of ended.get(id) ?? NONE) latest = Math.max(latest, placedAt);
  }
  return Math.min(latest + GRACE_SECONDS / 2, now - GRACE_SECONDS);
}

/** Whether sending the job there now is no worse than sending it at the next refresh. */
function isOpen(plan, cores, length, { state }) {
  if (length / plan.speed > plan.reservedIn) return false;
  // Where other people queue, holding a job only loses it its place.
  return plan.waitSeconds(cores) <= state.horizonSeconds || plan.occupancy.othersWaiting > 0;
}

/** The cheapest plan that is open to the job, and the cheapest of those that it would have to be held for. */
function compare(job, length, targets, context) {
  const { plans, horizonSeconds } = context.state;
  const { cores } = job;
  const options = { now: undefined, nowCost: Infinity, later: undefined, laterCost: Infinity };
  for (const { index } of targets) {
    const plan = plans[index];
    const runCost = plan.runCost(cores, length);
    if (runCost >= options.nowCost) continue;
    if (isOpen(plan, cores, length, context)) {
      const weight = plan.occupancy.othersWaiting > 0 ? OTHERS_QUEUE_WAIT_WEIGHT : QUEUE_WAIT_WEIGHT;
      const cost = runCost + weight * plan.waitSeconds(cores);
      if (cost < options.nowCost) Object.assign(options, { now: plan, nowCost: cost });
    } else if (runCost < options.laterCost) {
      const wait = plan.awaited ? plan.waitBehind(plan.awaited, cores) : plan.waitSeconds(cores);
      const cost = runCost + IMPATIENCE * (wait + horizonSeconds);
      if (cost < options.laterCost) Object.assign(options, { later: plan, laterCost: cost });
    }
  }
  return options;
}

/** A site with room at which a queued job would do better than where it is. */
function betterPlan(job, here, targets, { now, state }) {
  const { cores } = job;
  const length = state.lengths.lengthOf(job);
  let best;
  let bestCost = length / here.speed + QUEUE_WAIT_WEIGHT * here.waitSeconds(cores) + IMPATIENCE * (now - job.placedAt);
  for (const { index } of targets) {
    const plan = state.plans[index];
    if (plan.room < cores || plan === here || plan.runCost(cores, length) >= bestCost) continue;
    best = plan;
    bestCost = plan.runCost(cores, length);
  }
  return best;
}

function soonest(plans, cores) {
  return plans.reduce((best, plan) => (plan.waitSeconds(cores) < best.waitSeconds(cores) ? plan : best), plans[0]);
}

/** Narrower jobs would pass a wide one for ever, so in the end it has a site drained. */
function reserveFor({ cores }, targets, { plans }) {
  const unreserved = targets.map(({ index }) => plans[index]).filter(({ reservedIn }) => reservedIn === Infinity);
  const plan = soonest(unreserved, cores);
  if (plan) plan.reservedIn = plan.waitSeconds(cores);
}

export default {
  name: "earliest-finish",
  description: "Where the job should end soonest, at the least delay to our other jobs; holds and moves jobs if it may",
  parameters: {
    lead: {
      type: "duration",
      default: 60,
      description: "A held job is sent at least this long before it should start",
    },
    maxHold: { type: "duration", default: 48 * HOUR, description: "A job that has been held this long is sent anyway" },
  },

  setup: () => ({ lengths: new JobLengths(), traffic: new Map(), ended: new Map() }),

  learn(outcome, { state }) {
    state.lengths.learn(outcome);
    const { site, queue, cores, endedAt, runSeconds = 0, waitSeconds = 0 } = outcome;
    const id = `${site}/${queue}`;
    const startedAt = endedAt - runSeconds;
    if (!state.ended.has(id)) state.ended.set(id, []);
    state.ended.get(id).push({ cores, placedAt: startedAt - waitSeconds, startedAt, endedAt });
  },

  refresh({ now, targets, state, parameters, mayMove }) {
    notePeriod(state, now);
    state.horizonSeconds = Math.max(parameters.lead, state.periodSeconds ?? 0);
    state.lengths.survey(targets, now);
    const grid = { now, mayMove, lengths: state.lengths, lowestSpeed: Infinity, mostSlots: 1 };
 grid.dueIfPlacedBy = mayMove ? dueIfPlacedBy(targets, state, now) : -Infinity;
    for (const { speed, totalSlots } of targets) {
      if ((speed || 1) < grid.lowestSpeed) grid.lowestSpeed = speed || 1;
      if (totalSlots > grid.mostSlots) grid.mostSlots = totalSlots;
    }
    state.plans = targets.map(
      (target) => new SitePlan(target, grid, endedSincePublication(target, state), trafficTo(target, state, now)),
    );
    state.refused = new Map();
  },

  move(job, targets, context) {
    const { now, state, parameters } = context;
    const here = state.plans[job.target.index];
    const waited = now - job.placedAt;
    if (!here.stuck?.has(job) || waited < GRACE_SECONDS || now - job.createdAt > parameters.maxHold) return undefined;
    const better = betterPlan(job, here, targets, context);
    if (better) return { to: better.target, reason: `it was stuck in a queue, and ${better.target.site} has room` };
    if (here.occupancy.othersWaiting > 0) return undefined;
    const limit = Math.max(TAKE_BACK_SECONDS, 2 * state.horizonSeconds);
    if (waited >= limit) return { reason: "it has queued for far longer than forecast" };
    return here.occupancy.othersCores >= here.slots ? { reason: "other people's jobs have filled the site" } : undefined;
  },

  order(job, { now, state, parameters }) {
    const heldSeconds = now - job.createdAt;
    if (heldSeconds > parameters.maxHold / 2) return -heldSeconds;
    return job.cores * (job.estimate?.seconds ?? state.lengths.familyOf(job).hopefulLength);
  },

  release(job, targets, context) {
    const { now, state, parameters } = context;
    const heldSeconds = now - job.createdAt;
    if (heldSeconds >= parameters.maxHold) return targets;
    const family = state.lengths.familyOf(job);
    if (state.refused.get(family) === targets) return NONE;

    const length = state.lengths.lengthOf(job);
    const options = compare(job, length, targets, context);
    if (!options.now) {
      state.refused.set(family, targets);
      if (job.cores > 1 && heldSeconds > parameters.maxHold / 2) reserveFor(job, targets, state);
      return NONE;
    }
    // The job's own rank expression comes before our choice.
    if (job.rank !== undefined)
      return targets.filter(({ index }) => isOpen(state.plans[index], job.cores, length, context));
    if (options.nowCost <= options.laterCost + WEARINESS * heldSeconds) return [options.now.target];
    options.later.await(job.cores, length);
    return NONE;
  },

  prepare(job, _targets, { state }) {
    state.length = state.lengths.lengthOf(job);
  },

  score({ cores }, { index }, { state }) {
    const plan = state.plans[index];
    const runCost = state.length * (plan.costPerSecond + cores * plan.costPerCoreSecond);
    return cores <= plan.room ? -runCost : -runCost - plan.waitCost(cores);
  },

  explain({ cores }, { index }, { state }) {
    const plan = state.plans[index];
    return { waitSeconds: plan.waitSeconds(cores), runSeconds: state.length / plan.speed };
  },

  removed(job, { index }, { state }) {
    state.plans[index].book(job.cores, state.lengths.lengthOf(job), -1);
  },

  placed(job, { index }, { state }) {
    const plan = state.plans[index];
    plan.traffic.jobs++;
    plan.book(job.cores, state.length);
  },
};
