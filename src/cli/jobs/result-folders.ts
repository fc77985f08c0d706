import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BrokerError, messageOf } from "../../model/errors.ts";
import type { Task } from "../../model/task.ts";
import { shortIdOf } from "../render/status.ts";
import type { JobResult } from "./report.ts";

export interface FetchOptions {
  readonly directory: string;
  readonly useJobName?: boolean;
  /** What to do where the folder exists from before. */
  readonly onClash: "fail" | "overwrite" | "rename";
  readonly json?: boolean;
}

const CLAIM_FILE = ".arcbroker-task";
const COMPLETE = "complete";

export function foldersFor(
  tasks: readonly Task[],
  { directory, useJobName, onClash }: FetchOptions,
): Map<Task, string> {
  const taken = new Set<string>();
  const isAnothers = (folder: string, task: Task): boolean => existsSync(folder) && claimOn(folder)?.taskId !== task.id;
  return new Map(
    tasks.map((task) => {
      const preferred = useJobName && task.job.name ? folderNameOf(task.job.name) : shortIdOf(task);
      // Jobs often share a name, and one must never overwrite another's results, not even with --force.
      const isTaken = taken.has(preferred) || (onClash === "rename" && isAnothers(join(directory, preferred), task));
      const name = isTaken ? `${preferred}-${shortIdOf(task)}` : preferred;
      taken.add(name);
      return [task, join(directory, name)];
    }),
  );
}

function claimOn(folder: string): { taskId: string; jobId?: string; isComplete: boolean } | undefined {
  const path = join(folder, CLAIM_FILE);
  const [taskId, jobId, mark] = existsSync(path) ? readFileSync(path, "utf8").split(/\s/) : [];
  return taskId ? { taskId, jobId, isComplete: mark === COMPLETE } : undefined;
}

/** Lets a later fetch of the same task use the folder again. What an earlier attempt left there is moved aside. */
export function claimFolder(folder: string, task: Task, { isComplete = false } = {}): void {
  try {
    const { taskId, jobId = shortIdOf(task) } = claimOn(folder) ?? {};
    if (jobId !== shortIdOf(task)) renameSync(folder, `${folder}-${folderNameOf(jobId)}`);
    if (taskId !== task.id || jobId !== shortIdOf(task)) writeClaim(folder, task);
    if (isComplete) appendFileSync(join(folder, CLAIM_FILE), COMPLETE);
  } catch (cause) {
    throw new BrokerError("invalid-input", `cannot download into ${folder}: ${messageOf(cause)}`, { cause });
  }
}

/** A folder that a kill left without its claim would pass for somebody else's, so a new one gets its name last. */
function writeClaim(folder: string, task: Task): void {
  const draft = existsSync(folder) ? folder : `${folder}${CLAIM_FILE}`;
  mkdirSync(draft, { recursive: true, mode: 0o700 });
  writeFileSync(join(draft, CLAIM_FILE), `${task.id} ${shortIdOf(task)}\n`);
  renameSync(draft, folder);
}

export function holdsAllOf(task: Task, folder: string): boolean {
  const claim = claimOn(folder);
  return claim?.taskId === task.id && claim.jobId === shortIdOf(task) && claim.isComplete;
}

/** For a task that has been fetched and cleaned, and so will not come again. */
export function releaseFolder({ details }: JobResult): void {
  if (details && "directory" in details) rmSync(join(String(details.directory), CLAIM_FILE), { force: true });
}

function folderNameOf(jobName: string): string {
  return jobName.slice(0, 60).replace(/^\.|[/\\\p{Cc}]/gu, "_");
}
