import { byId } from "../../model/collections.ts";
import type { Decision } from "../../model/decision.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import type { Target } from "../../model/target.ts";
import { idsOf } from "../../model/task.ts";
import type { DecisionBatch, News, PlacedJob, ScheduledJob, Scheduler } from "../../rank/scheduler.ts";
import type { Call } from "../call/call.ts";
import { draftRecords } from "../call/draft.ts";
import { watchedOwners } from "../call/roster.ts";
import { type Brokering, jobOf, type TaskRecord } from "../record/record.ts";
import { LISTED } from "../record/transitions/placing.ts";
import { fractionDoneOf } from "../record/view.ts";
import { heedExpiry } from "./expiry.ts";
import { type Placement, placementsAt } from "./placements.ts";

export interface DecideRequest {
  readonly brokering: Brokering;
  readonly mayHold?: boolean;
  /** The queued tasks that may be moved or taken back, by ID. */
  readonly movable?: ReadonlyMap<string, TaskRecord>;
  /** The decisions are only shown. */
  readonly isPreview?: boolean;
  /** Sites that none of the tasks may go to this time, with the reason. */
  readonly barred?: Readonly<Record<string, string>>;
}

/** Asking again under one `id` replaces the earlier decision. */
export type Advisor = (id: string, job: Job, targets: readonly Target[]) => Promise<Decision>;

/** Further rejected jobs of one batch list only a few targets, and count the rest. */
const REJECTIONS_EXPLAINED = 100;

/** Matches and ranks, and changes nothing. Gives the decisions in the order in which to carry them out. */
export async function decide(
  call: Call,
  tasks: readonly TaskRecord[],
  targets: readonly Target[],
  request: DecideRequest,
): Promise<readonly Decision[]> {
  if (call.manner.isWatching) heedExpiry(call, targets);
  // A moved task goes where the move was bound, without being decided a second time.
  const open = new Set(targets.filter(({ site }) => !call.sites.avoided.has(site)).map(({ id }) => id));
  const moves = tasks.flatMap(({ decision, course: { destination = "" } }) =>
    decision && open.has(destination) ? decision : [],
  );
  const moved = byId(moves);
  const jobs = tasks
    .filter(({ id }) => !moved.has(id))
    .map((record) => ({ ...scheduledJobOf(record), excluded: exclusionsOf(call, record, targets, request.barred) }));
  if (jobs.length === 0 && !request.movable?.size) return moves;
  if (request.brokering.selection.informationInterface === "none") {
    return jobs.map((job) => firstInOrder(job, targets, call.now()));
  }
  return [...moves, ...(await askPolicy(call, await withEstimates(call, jobs, targets), targets, request))];
}

async function askPolicy(
  call: Call,
  jobs: readonly ScheduledJob[],
  targets: readonly Target[],
  { brokering: { policy }, mayHold, movable, isPreview }: DecideRequest,
): Promise<readonly Decision[]> {
  const listed = isPreview || call.manner.explains ? Number.POSITIVE_INFINITY : LISTED;
  const news = await workloadNews(call, targets, new Set(idsOf(jobs)), movable);
  return call.grid.withScheduler(policy, async (scheduler) => {
    if (jobs.length === 0 && !scheduler.moves) return [];
    scheduler.learn({ targets, ...news });
    const arrivals = await withCachedBytes(call, scheduler, jobs, targets);
    const batch = { now: call.now(), arrivals, mayHold, listed, identity: call.grid.identity };
    return explainRejections(scheduler, batch, await scheduler.decide({ ...batch, mayMove: Boolean(movable?.size) }));
  });
}

/** Decides on jobs one by one, for a client that submits them itself. Each counts as placed for those after it. */
export function adviseOn(call: Call, policy: string, use: (ask: Advisor) => Promise<void>): Promise<void> {
  let isFirst = true;
  return call.grid.withScheduler(policy, (scheduler) =>
    use(async (id, job, targets) => {
      const drafts = (await draftRecords(call, [job])).map((draft) => scheduledJobOf({ ...draft, id }));
      const arrivals = await withCachedBytes(call, scheduler, await withEstimates(call, drafts, targets), targets);
      scheduler.learn({ targets, gone: [id], ...(isFirst && (await workloadNews(call, targets, new Set()))) });
      isFirst = false;
      const { identity } = call.grid;
      const [decision] = await scheduler.decide({
        now: call.now(),
        arrivals,
        listed: Number.POSITIVE_INFINITY,
        identity,
      });
      if (!decision) throw new BrokerError("policy-failed", `${scheduler.policy.name} decided nothing`);
      return decision;
    }),
  );
}

/** What the store knows of the jobs at these targets, but for the arriving ones, and of those that have ended. */
async function workloadNews(
  call: Call,
  targets: readonly Target[],
  arriving: ReadonlySet<string>,
  movable?: DecideRequest["movable"],
): Promise<News> {
  const { placed, outcomes } = await call.workload.read(call.repository);
  const watched = placed.size > 0 ? await watchedOwners(call) : new Set();
  const isWatched = ({ owner }: TaskRecord): boolean =>
    watched.has(owner) || (call.manner.isWatching === true && owner === call.owner);
  const placements = placementsAt(
    targets,
    (movable ? new Map([...placed, ...movable]) : placed).values(),
    isWatched,
    call.now(),
  );
  const others = placements.filter(({ record }) => !arriving.has(record.id));
  return { outcomes, placed: others.map((other) => placedJobOf(call, other, movable)) };
}

function scheduledJobOf({ id, job, owner, kind, createdAt, attempts, pack }: TaskRecord): ScheduledJob {
  const left = attempts.filter(({ uri, endedAt, result }) => uri && endedAt !== undefined && !result);
  const leftSites = left.length > 0 ? left.map(({ site }) => site) : undefined;
  return { id, job, owner, kind, createdAt, leftSites, isPack: pack && true };
}

function placedJobOf(call: Call, { record, attempt, target }: Placement, movable: DecideRequest["movable"]): PlacedJob {
  const isMovable = movable?.has(record.id) ?? false;
  return {
    ...scheduledJobOf(record),
    job: jobOf(record, attempt),
    estimate: record.decision?.estimate,
    excluded: isMovable ? exclusionsOf(call, record, []) : undefined,
    targetId: target.id,
    placedAt: attempt.submittedAt,
    startedAt: attempt.startedAt,
    fractionDone: fractionDoneOf(record, call.now()),
    movable: isMovable,
  };
}

function exclusionsOf(
  { sites: { avoided } }: Call,
  { course: { excluded, failedAt, onlySite } }: TaskRecord,
  targets: readonly Target[],
  barred?: DecideRequest["barred"],
): ScheduledJob["excluded"] {
  if (!excluded && !failedAt && !barred && onlySite === undefined && avoided.size === 0) return undefined;
  const others = onlySite === undefined ? [] : targets.filter(({ site }) => site !== onlySite);
  return {
    ...Object.fromEntries([...avoided, ...others.map(({ site }) => [site, `it must go to ${onlySite} again`])]),
    ...barred,
    ...failedAt,
    ...excluded,
  };
}

async function withEstimates(
  { forecasts: { estimate } }: Call,
  jobs: readonly ScheduledJob[],
  targets: readonly Target[],
): Promise<readonly ScheduledJob[]> {
  if (!estimate || jobs.length === 0) return jobs;
  const descriptions = jobs.map(({ job }) => job);
  const estimates = await estimate(descriptions, targets);
  return jobs.map((job, index) => ({ ...job, estimate: estimates[index] }));
}

async function withCachedBytes(
  call: Call,
  scheduler: Scheduler,
  jobs: readonly ScheduledJob[],
  targets: readonly Target[],
): Promise<readonly ScheduledJob[]> {
  const { findCachedBytes } = call.forecasts;
  if (!findCachedBytes || jobs.length === 0 || !scheduler.needs.includes("cachedBytes")) return jobs;
  const descriptions = jobs.map(({ job }) => job);
  const cached = await findCachedBytes(descriptions, targets, call);
  return jobs.map((job, index) => ({ ...job, cachedBytes: cached[index] }));
}

/** Listing every target is costly for a whole batch, so only the jobs that none takes are asked about again. */
async function explainRejections(
  scheduler: Scheduler,
  batch: DecisionBatch,
  decisions: readonly Decision[],
): Promise<readonly Decision[]> {
  const cut = decisions.filter(({ action, rejected }) => action === "reject" && rejected.length >= batch.listed);
  if (cut.length === 0) return decisions;
  const ids = new Set(cut.slice(0, REJECTIONS_EXPLAINED).map(({ id }) => id));
  const arrivals = batch.arrivals.filter(({ id }) => ids.has(id));
  const again = await scheduler.decide({ ...batch, arrivals, listed: Number.POSITIVE_INFINITY });
  const full = new Map(again.filter(({ action }) => action === "reject").map((decision) => [decision.id, decision]));
  return decisions.map((decision) => full.get(decision.id) ?? decision);
}

/** Without information there is nothing to match or rank, so the sites are tried in the order given. */
function firstInOrder({ id, excluded }: ScheduledJob, targets: readonly Target[], at: number): Decision {
  const reasons = new Map(Object.entries(excluded ?? {}));
  const reasonAgainst = (target: Target): string | undefined => reasons.get(target.id) ?? reasons.get(target.site);
  const open = targets.filter((target) => reasonAgainst(target) === undefined);
  const rejected = targets.flatMap((target) => {
    const message = reasonAgainst(target);
    return message === undefined ? [] : { site: target.site, queue: target.queue, code: "excluded", message };
  });
  return {
    id,
    action: open.length > 0 ? "place" : "reject",
    reason: open.length > 0 ? "sent without brokering" : undefined,
    at,
    policy: { name: "none", hash: "" },
    ranked: open.map(({ site, queue }) => ({ site, queue, score: 0 })),
    rejected,
    rejectedCounts: rejected.length > 0 ? { excluded: rejected.length } : {},
  };
}
