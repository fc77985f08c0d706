import type { Mismatch } from "../model/decision.ts";
import type { Target } from "../model/target.ts";
import type { EpochSeconds } from "../model/time.ts";
import type { Check, Rule } from "./rule.ts";

/** As in ARC 7, a site with a warning still takes jobs. */
export const healthy: Check = ({ health: offered }) => {
  if (offered === undefined || offered === "ok" || offered === "warning") return undefined;
  return { code: "unhealthy", message: `site reports its health as ${offered}`, asked: "ok", offered };
};

export const serving: Check = ({ servingState: offered }) => {
  if (offered !== "draining" && offered !== "closed") return undefined;
  return { code: "not-serving", message: `queue is ${offered}`, asked: "production", offered };
};

const formatInstant = (at: EpochSeconds): string => new Date(at * 1000).toJSON()?.replace(/:\d\d\.\d+Z$/, "Z");

export const outsideDowntime: Rule = ({ notBefore = 0, wallSeconds = 0 }, { now }) => {
  const jobStart = Math.max(now, notBefore);
  const jobEnd = jobStart + wallSeconds;
  return ({ downtime }) => {
    if (downtime?.start === undefined && downtime?.end === undefined) return undefined;
    const { start = jobStart, end } = downtime;
    if (jobEnd < start || (end !== undefined && jobStart >= end)) return undefined;
    const asked = `${formatInstant(jobStart)} to ${formatInstant(jobEnd)}`;
    const offered = `down from ${formatInstant(start)} to ${end === undefined ? "further notice" : formatInstant(end)}`;
    return { code: "downtime", message: `site is ${offered}`, asked, offered };
  };
};

function full(what: string, jobs: number, limit: number): Mismatch {
  return {
    code: "queue-full",
    message: `queue has ${jobs} ${what} and allows ${limit}`,
    asked: jobs + 1,
    offered: limit,
  };
}

export const queueHasRoom: Check<
  Pick<Target, "limits" | "freeSlots" | `${"running" | "waiting" | "preparing"}Jobs`>
> = ({ limits, runningJobs = 0, waitingJobs = 0, preparingJobs = 0, freeSlots }) => {
  const { maxTotalJobs, maxWaitingJobs, maxRunningJobs, maxUserRunningJobs } = limits;
  const jobs = runningJobs + waitingJobs + preparingJobs;
  if (maxTotalJobs !== undefined && jobs >= maxTotalJobs) return full("jobs", jobs, maxTotalJobs);
  // Any other limit on running jobs only makes a job wait.
  if (maxRunningJobs === 0 || maxUserRunningJobs === 0) return full("running jobs", runningJobs, 0);
  const startsAtOnce = waitingJobs === 0 && freeSlots !== 0;
  if (maxWaitingJobs === undefined || waitingJobs < maxWaitingJobs || startsAtOnce) return undefined;
  return full("waiting jobs", waitingJobs, maxWaitingJobs);
};
