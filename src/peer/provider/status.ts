import { hasEnded, type JobState, type JobStatus } from "../../model/status.ts";
import { isFinal, type Task } from "../../model/task.ts";
import type { LiveProgress } from "../../sites/site.ts";
import type { ForwardedJob } from "./register.ts";

/** Absent while we have lost sight of the job ourselves, so that the consumer comes to doubt it as we do. */
export function statusOf(forwarded: ForwardedJob, task: Task | undefined): JobStatus | undefined {
  const { job, createdAt, releasedAt, taskId, ending } = forwarded;
  const { name, stdin, stdout, stderr } = job;
  const described = { name, stdin, stdout, stderr, submittedAt: createdAt };
  if (task) return task.state === "doubtful" ? undefined : { ...statusOfTask(task), ...described };
  if (taskId) return { state: "Deleted", rawState: "DELETED", ...described };
  return { ...(ending ?? { state: "Preparing", rawState: releasedAt ? "RELEASED" : "CREATED" }), ...described };
}

export function statusOfTask({ state, reason, attempts, updatedAt }: Task): JobStatus {
  const attempt = attempts.at(-1);
  // Whose credentials the job runs under is no business of the consumer, which could not renew them either.
  const { owner: _owner, proxyExpiresAt: _proxyExpiresAt, ...heard } = attempt?.status ?? {};
  const site = attempt?.status && { ...heard, state: attempt.status.state, rawState: attempt.status.rawState };
  const own = (jobState: JobState): JobStatus => ({ state: jobState, rawState: state.toUpperCase() });
  const ended = (jobState: JobState): JobStatus =>
    site?.state === jobState ? site : { ...own(jobState), endedAt: updatedAt };

  if (state === "finished") return ended("Finished");
  if (state === "cancelled") return ended("Killed");
  if (isFinal(state)) {
    if (site?.state === "Failed" || site?.state === "Deleted") return site;
    return { ...ended("Failed"), blame: "site", errors: reason ? [reason] : [] };
  }
  // An attempt that has ended while its task goes on is being followed by another.
  const live = site && !hasEnded(site.state) && attempt.endedAt === undefined ? site : undefined;
  if (state === "running") return live?.state === "Running" || live?.state === "Finishing" ? live : own("Running");
  return live ?? own(state === "submitting" ? "Preparing" : "Queuing");
}

/** `atSite` is what the site of the task's latest job says of it. */
export function progressOf({ state }: Task, atSite: LiveProgress): LiveProgress {
  if (state === "finished" || atSite === "finished") return "finished";
  if (isFinal(state)) return "ended";
  // Until the task itself has ended, we may yet send it elsewhere.
  return atSite === "ended" ? "unknown" : atSite;
}
