import { type JobState, type JobStatus, limitReached } from "../../model/status.ts";
import type { LoggedEnd } from "./job-log.ts";

/** Ours, for a job that A-REX has handed to the batch system, when nothing says yet whether it has started. */
const IN_BATCH_SYSTEM = "INLRMS";

const STATES = new Map<string, JobState>([
  ["ACCEPTING", "Accepted"],
  ["ACCEPTED", "Accepted"],
  ["PREPARING", "Preparing"],
  ["PREPARED", "Preparing"],
  ["SUBMITTING", "Submitting"],
  [IN_BATCH_SYSTEM, "Queuing"],
  ["QUEUING", "Queuing"],
  ["HELD", "Hold"],
  ["RUNNING", "Running"],
  ["EXITINGLRMS", "Running"],
  ["OTHER", "Running"],
  ["EXECUTED", "Running"],
  ["KILLING", "Running"],
  ["FINISHING", "Finishing"],
  ["FINISHED", "Finished"],
  ["FAILED", "Failed"],
  ["KILLED", "Killed"],
  ["WIPED", "Deleted"],
  ["None", "Undefined"],
]);

/** A-REX lists live states only for a filter, so ours names them all. */
export const EVERY_STATE = [...STATES.keys()].join(",");

const LISTED_BY_INTERNAL = new Map([
  ["ACCEPTED", "ACCEPTING"],
  ["PENDING:ACCEPTED", "ACCEPTED"],
  ["PREPARING", "PREPARING"],
  ["PENDING:PREPARING", "PREPARED"],
  ["SUBMIT", "SUBMITTING"],
  ["INLRMS", "RUNNING"],
  ["PENDING:INLRMS", "EXECUTED"],
  ["CANCELING", "KILLING"],
  ["FINISHING", "FINISHING"],
  ["FINISHED", "FINISHED"],
  ["DELETED", "WIPED"],
]);

/** The word that A-REX's list of jobs has for one of its internal states. */
export function listedState(internalState: string): string {
  return LISTED_BY_INTERNAL.get(internalState) ?? "None";
}

const BATCH_STATES = ["QUEUING", "HELD", "RUNNING", "EXITINGLRMS", "OTHER"];

export function generalState(rawState: string): JobState {
  return STATES.get(rawState) ?? "Other";
}

/**
 * The live state is current but coarse: it calls all of the batch system RUNNING, and a killed job FAILED.
 * The published one is finer but minutes old, so it counts only where it refines the live one.
 */
export function mergeStates(live: string | undefined, published: string): string {
  if (live === undefined || live === "None") return published;
  if (live === "RUNNING")
    return BATCH_STATES.includes(published) || !STATES.has(published) ? published : IN_BATCH_SYSTEM;
  return live === "FAILED" && published === "KILLED" ? published : live;
}

const CANCELLED = "Job is canceled by external request";
const NEVER_FED = / - Timeout waiting/;
/** Of two jobs that fetch one URL, the second may take the cache's lock without seeing that the first has stored the file. */
const CACHE_CLASH = /^Failed in data staging:.*File exists: Failed to create file .*\/data\/[\da-f]{2}\/[\da-f]{38}\b/;
/** What A-REX's scripts for the various batch systems say of a lost node, whatever exit code goes with it. */
const SITE_FAULT = /node fail|missing from slurm/i;
const TIME_LIMIT = /job timeout|exceeded time limit|job killed: (cput|wall)/i;
const MEMORY_LIMIT = /job killed: v?mem|out.of.memory/i;
const EVICTED = "HTCondor evicted the job, and A-REX lets no job start twice";
const JOB_FAULTS = [
  /^Failed in data staging:.*(no such file|not found)/i,
  /dryrun requested|user generated output file list|Duplicate file in list|identical output destinations/,
];

export function isCancellation(error: string): boolean {
  return error.includes(CANCELLED);
}

/** Tells a killed job from a failed one, and says whose fault a failure was. */
export function withVerdict(status: JobStatus, killedFor?: LoggedEnd["killedFor"]): JobStatus {
  const { state, exitCode, errors = [] } = status;
  if (state !== "Failed") return status;
  const says = (pattern: RegExp): boolean => errors.some((error) => pattern.test(error));
  if (errors.some(isCancellation)) return { ...status, state: "Killed", rawState: "KILLED" };
  if (says(NEVER_FED) || says(CACHE_CLASH)) return { ...status, blame: "site", neverStarted: true };
  if (killedFor === "eviction") return { ...status, blame: "site", exitCode: undefined, errors: [EVICTED, ...errors] };
  const worded = (says(TIME_LIMIT) && "time") || (says(MEMORY_LIMIT) && "memory") || undefined;
  const cause = killedFor ?? worded;
  if (cause) {
    const reached = limitReached(cause);
    return { ...status, ...reached, errors: cause === worded ? errors : [...(reached.errors ?? []), ...errors] };
  }
  const isJobsFault = JOB_FAULTS.some(says) || (exitCode !== undefined && exitCode > 0 && !says(SITE_FAULT));
  return { ...status, blame: isJobsFault ? "job" : "site" };
}
