import { existsSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { pause } from "../../io/pause.ts";
import { sumOf } from "../../model/collections.ts";
import { BrokerError, type ErrorCode, type Failure, failureOf } from "../../model/errors.ts";
import { formatBytes } from "../../model/format.ts";
import { isFinal, type Task } from "../../model/task.ts";
import type { CommandEnv } from "../command-env.ts";
import { print } from "../output.ts";
import { withProgress } from "../progress.ts";
import { shortIdOf, statusOf } from "../render/status.ts";
import type { JobResult } from "./report.ts";

const PARALLEL_JOBS = 16;
/** Before each further try of the jobs that met a passing error. */
const RETRY_PAUSES_SECONDS = [1, 4];
const PASSING: readonly ErrorCode[] = ["unreachable", "bad-reply"];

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
export async function fetchResults(
  tasks: readonly Task[],
  options: FetchOptions,
  env: CommandEnv,
): Promise<JobResult[]> {
  const folders = foldersFor(tasks, options);
  const clashes = new Set(options.onClash === "overwrite" ? [] : [...folders.values()].filter(existsSync));
  const results = new Map<Task, JobResult>();
  const fetched = { jobs: 0, bytes: 0 };

  const fetchOne = async (task: Task): Promise<JobResult> => {
    const directory = String(folders.get(task));
    if (clashes.has(directory)) {
      throw new BrokerError("conflict", `${directory} exists already`, { suggestion: "arcget -f overwrites it" });
    }
    const files = await env.broker.download(task.id, directory, { signal: env.signal });
    fetched.jobs += 1;
    fetched.bytes += sumOf(files, (file) => file.sizeBytes ?? 0);
    const inStorage = outputsInStorage(task);
    const lines = inStorage.map(({ name, url }) => `Output ${name} went to storage: ${url}`);
    if (!options.json) print(`Results stored at: ${directory}`, ...lines);
    return { task, details: { directory, ...(inStorage.length > 0 && { inStorage }) } };
  };

  /** Once a site proves unreachable, its other jobs wait for the next try. */
  const fetchAll = async (some: readonly Task[]): Promise<void> => {
    const outages = new Map<string | undefined, Failure>();
    await pLimit(PARALLEL_JOBS).map(some, async (task) => {
      const endpoint = task.attempts.at(-1)?.endpoint;
      const outage = outages.get(endpoint);
      const result: JobResult = outage
        ? { task, failure: outage }
        : await fetchOne(task).catch((error) => ({ task, failure: failureOf(error) }));
      if (result.failure?.code === "unreachable") outages.set(endpoint, result.failure);
      results.set(task, result);
    });
  };

  const fetchWithRetries = async (): Promise<void> => {
    await fetchAll(tasks);
    for (const seconds of RETRY_PAUSES_SECONDS) {
      const again = tasks.filter((task) => PASSING.some((code) => code === results.get(task)?.failure?.code));
      if (again.length > 0) await pause(seconds, env.signal).then(() => fetchAll(again));
    }
  };
  await withProgress(
    () => `Fetched ${fetched.jobs} of ${tasks.length} jobs, ${formatBytes(fetched.bytes)}`,
    fetchWithRetries(),
  );
  return tasks.flatMap((task) => results.get(task) ?? []);
}

function foldersFor(tasks: readonly Task[], { directory, useJobName, onClash }: FetchOptions): Map<Task, string> {
  const taken = new Set<string>();
  return new Map(
    tasks.map((task) => {
      const preferred = useJobName && task.job.name ? folderNameOf(task.job.name) : shortIdOf(task);
      // Jobs often share a name, and one must never overwrite another's results, not even with --force.
      const isTaken = taken.has(preferred) || (onClash === "rename" && existsSync(join(directory, preferred)));
      const name = isTaken ? `${preferred}-${shortIdOf(task)}` : preferred;
      taken.add(name);
      return [task, join(directory, name)];
    }),
  );
}

/** A site stores outputs only for a job that has succeeded. */
function outputsInStorage({ state, job }: Task): { name: string; url: string }[] {
  if (state !== "finished") return [];
  return job.outputs.flatMap(({ name, destination }) => (destination ? [{ name, url: destination.url }] : []));
}

function folderNameOf(jobName: string): string {
  return jobName.slice(0, 60).replace(/^\.|[/\\\p{Cc}]/gu, "_");
}
