import { pressure } from "arcbroker:lib/load";

const DAY = 86400;
/** Gives the first failure a ban too. */
const HEAD_START_SECONDS = 60;

const number = (value, description, limits) => ({ type: "number", default: value, min: 0, description, ...limits });

/** What the outcomes at one site add up to, oldest first. */
function recordOf(outcomes, { UG_HISTORY_RATIO, FR_MAX_BANNED, FR_BANNED_C }) {
  const times = [];
  let failures = 0;
  let failingSince;
  let bannedUntil = -Infinity;
  for (const { result, endedAt, waitSeconds = 0, transferSeconds = 0, runSeconds } of outcomes) {
    if (result === "finished" && runSeconds !== undefined) times.push(waitSeconds + transferSeconds + runSeconds);
    failingSince = result === "site-failed" ? (failingSince ?? endedAt) : undefined;
    if (failingSince === undefined) {
      bannedUntil = -Infinity;
      continue;
    }
    failures++;
    bannedUntil =
      endedAt + FR_MAX_BANNED * (1 - Math.exp(-(endedAt - failingSince + HEAD_START_SECONDS) / FR_BANNED_C));
  }
  const mean = times.reduce((a, b) => a + b, 0) / times.length;
  const seconds = times.length > 0 ? (1 - UG_HISTORY_RATIO) * mean + UG_HISTORY_RATIO * times.at(-1) : undefined;
  return { seconds, failureRate: FR_MAX_BANNED > 0 ? failures / (outcomes.length || 1) : 0, bannedUntil };
}

export default {
  name: "gridway",
  description: "GridWay's weighted sum of site priority, the job's rank, usage history and failure rate, with bans",
  parameters: {
    RP_WEIGHT: number(1, "Weight of the site's fixed priority"),
    RP_DEFAULT: number(1, "The priority of a site that has none in the settings", { min: 1, max: 99 }),
    RA_WEIGHT: number(1, "Weight of the job's rank expression"),
    UG_WEIGHT: number(1, "Weight of how long jobs have taken at the site"),
    UG_HISTORY_WINDOW: number(3, "Days of history that count"),
    UG_HISTORY_RATIO: number(0.25, "Weight of the last job, against the mean", { max: 1 }),
    FR_WEIGHT: number(1, "Weight of the site's failure rate"),
    FR_MAX_BANNED: number(3600, "The longest ban, in seconds; 0 ignores failures"),
    FR_BANNED_C: number(650, "The time constant with which bans lengthen, in seconds", { min: 1 }),
  },
  needs: ["rank"],

  setup: () => ({ outcomes: new Map(), records: new Map(), scale: {} }),

  learn(outcome, { state }) {
    if (!state.outcomes.has(outcome.site)) state.outcomes.set(outcome.site, []);
    state.outcomes.get(outcome.site).push(outcome);
    state.records.delete(outcome.site);
  },

  refresh({ state, parameters, now }) {
    const since = now - parameters.UG_HISTORY_WINDOW * DAY;
    for (const [site, outcomes] of state.outcomes) {
      if (state.records.has(site) && !(outcomes[0]?.endedAt < since)) continue;
      const recent = outcomes.filter(({ endedAt }) => endedAt >= since);
      state.outcomes.set(site, recent);
      state.records.set(site, recordOf(recent, parameters));
    }
  },

  // As in GridWay, each contribution is scaled to 1 among the candidates before it is weighted.
  prepare(job, targets, { state, parameters, rank }) {
    const scale = { priority: 0, lowestRank: 0, highestRank: -Infinity, seconds: Infinity };
    for (const target of targets) {
      const value = rank(job, target) ?? 0;
      scale.priority = Math.max(scale.priority, target.priority ?? parameters.RP_DEFAULT);
      scale.lowestRank = Math.min(scale.lowestRank, value);
      scale.highestRank = Math.max(scale.highestRank, value);
      scale.seconds = Math.min(scale.seconds, state.records.get(target.site)?.seconds ?? Infinity);
    }
    state.scale = scale;
  },

  score(job, target, { state: { records, scale }, parameters, rank, now }) {
    const { RP_WEIGHT, RP_DEFAULT, RA_WEIGHT, UG_WEIGHT, FR_WEIGHT } = parameters;
    const { seconds, failureRate = 0, bannedUntil = -Infinity } = records.get(target.site) ?? {};
    const decisive = RP_WEIGHT + RA_WEIGHT + UG_WEIGHT + FR_WEIGHT + 1;
    const jobsPerSlot = pressure(target);
    return {
      priority: (RP_WEIGHT * (target.priority ?? RP_DEFAULT)) / scale.priority,
      rank: (RA_WEIGHT * ((rank(job, target) ?? 0) - scale.lowestRank)) / (scale.highestRank - scale.lowestRank || 1),
      usage: UG_WEIGHT * (seconds ? scale.seconds / seconds : 1),
      reliability: FR_WEIGHT * (1 - failureRate),
      // GridWay sends nothing to a full or banned site. Here they come last, since the job may be unable to wait.
      full: jobsPerSlot < 1 ? 0 : -decisive * jobsPerSlot,
      banned: now < bannedUntil ? -1000 * decisive : 0,
    };
  },
};
