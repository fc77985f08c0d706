import { existsSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { sumOf } from "../../model/collections.ts";
import { BrokerError, failureOf } from "../../model/errors.ts";
import { formatBytes } from "../../model/format.ts";
import { isFinal, type Task } from "../../model/task.ts";
import type { CommandEnv } from "../command-env.ts";
import { print } from "../output.ts";
import { withProgress } from "../progress.ts";
import { shortIdOf, statusOf } from "../render/status.ts";
import type { JobResult } from "./report.ts";

const PARALLEL_JOBS = 16;

export interface FetchOptions {
  readonly directory: string;
  readonly useJobName?: boolean;
  /** What to do where the folder exists from before. */
  readonly onClash: "fail" | "overwrite" | "rename";
  readonly json?: boolean;
}

export function hasResults(task: Task): boolean {
  return isFinal(task.state) && task.uri !== undefined && statusOf(task).state !== "Deleted";
}

/** Downloads each task's files into a folder of its own, and says where as each one is complete. */
export function fetchResults(tasks: readonly Task[], options: FetchOptions, env: CommandEnv): Promise<JobResult[]> {
  const taken = new Set<string>();
  const fetched = { jobs: 0, bytes: 0 };

  const fetchOne = async (task: Task): Promise<JobResult> => {
    const preferred = options.useJobName && task.job.name ? folderNameOf(task.job.name) : shortIdOf(task);
    // Jobs often share a name, and one must never overwrite another's results, not even with --force.
    const isTaken =
      taken.has(preferred) || (options.onClash === "rename" && existsSync(join(options.directory, preferred)));
    const name = isTaken ? `${preferred}-${shortIdOf(task)}` : preferred;
    taken.add(name);
    const directory = join(options.directory, name);
    if (options.onClash !== "overwrite" && existsSync(directory)) {
      throw new BrokerError("conflict", `${directory} exists already`, { suggestion: "arcget -f overwrites it" });
    }
    const files = await env.broker.download(task.id, directory, { signal: env.signal });
    fetched.jobs += 1;
    fetched.bytes += sumOf(files, (file) => file.sizeBytes ?? 0);
    if (!options.json) print(`Results stored at: ${directory}`);
    return { task, details: { directory } };
  };

  return withProgress(
    () => `Fetched ${fetched.jobs} of ${tasks.length} jobs, ${formatBytes(fetched.bytes)}`,
    pLimit(PARALLEL_JOBS).map(tasks, (task) => fetchOne(task).catch((error) => ({ task, failure: failureOf(error) }))),
  );
}

function folderNameOf(jobName: string): string {
  return jobName.slice(0, 60).replace(/^\.|[/\\\p{Cc}]/gu, "_");
}
