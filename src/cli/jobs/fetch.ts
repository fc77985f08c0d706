import { existsSync } from "node:fs";
import pLimit from "p-limit";
import type { Broker } from "../../broker/broker.ts";
import { unlessMissing } from "../../io/disk/files.ts";
import { pause } from "../../io/pacing/pause.ts";
import { sumOf } from "../../model/collections.ts";
import { BrokerError, type ErrorCode, type Failure, failureOf } from "../../model/errors.ts";
import { formatBytes } from "../../model/format.ts";
import { isFinal, type Task } from "../../model/task.ts";
import type { CommandEnv } from "../command-env.ts";
import { print } from "../output.ts";
import { withProgress } from "../progress.ts";
import { statusOf } from "../render/status.ts";
import type { JobResult } from "./report.ts";
import { claimFolder, type FetchOptions, foldersFor, holdsAllOf } from "./result-folders.ts";

type Download = ReturnType<Broker["download"]>;

const PARALLEL_JOBS = 16;
/** Before each further try of the jobs that met a passing error. */
const RETRY_PAUSES_SECONDS = [1, 4];
const PASSING: readonly ErrorCode[] = ["unreachable", "bad-reply"];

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
  const clashes = new Set(options.onClash !== "fail" ? [] : [...folders.values()].filter(existsSync));
  const results = new Map<Task, JobResult>();
  const fetched = { jobs: 0, bytes: 0 };

  const fetchOne = async (task: Task): Promise<JobResult> => {
    const directory = String(folders.get(task));
    if (clashes.has(directory)) {
      throw new BrokerError("conflict", `${directory} exists already`, { suggestion: "arcget -f overwrites it" });
    }
    const download = (): Download => env.broker.download(task.id, directory, { signal: env.signal });
    const files = await (options.onClash === "rename" ? intoClaimedFolder(directory, task, download) : download());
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

/** An earlier command may have fetched the job, had its site clean it, and died or lost the reply. That is no loss. */
async function intoClaimedFolder(folder: string, task: Task, download: () => Download): Download {
  if (holdsAllOf(task, folder)) return (await unlessMissing(download())) ?? [];
  claimFolder(folder, task);
  const files = await download();
  claimFolder(folder, task, { isComplete: task.state === "finished" });
  return files;
}

/** A site stores outputs only for a job that has succeeded. */
function outputsInStorage({ state, job }: Task): { name: string; url: string }[] {
  if (state !== "finished") return [];
  return job.outputs.flatMap(({ name, destination }) => (destination ? [{ name, url: destination.url }] : []));
}
