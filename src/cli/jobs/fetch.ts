import { join, relative } from "node:path";
import type { FetchOptions } from "../../broker/broker.ts";
import { sumOf } from "../../model/collections.ts";
import { formatBytes, formatCount } from "../../model/format.ts";
import type { FetchResult, Task } from "../../model/task.ts";
import type { CommandEnv } from "../command-env.ts";
import { print } from "../output.ts";
import { withProgress } from "../progress.ts";
import type { JobResult } from "./report.ts";

interface Printing {
  /** Leaves out the line for each job. */
  readonly isQuiet?: boolean;
}

/** Fetches, says where each job's files are as soon as they all are, and keeps ARC's job list in step. */
export async function fetchJobs(
  directory: string,
  { isQuiet, ...terms }: FetchOptions & Printing,
  { broker, jobList, signal }: CommandEnv,
): Promise<JobResult[]> {
  const fetched = { jobs: 0, bytes: 0 };
  // Paths are shown as the user gave them.
  const shown = (folder: string): string => join(directory, relative(directory, folder));
  const onFetched = ({ task, directory: folder = "", files = [], isApart }: FetchResult): void => {
    fetched.jobs += 1;
    fetched.bytes += sumOf(files, (file) => file.sizeBytes ?? 0);
    const lines = outputsInStorage(task).map(({ name, url }) => `Output ${name} went to storage: ${url}`);
    if (!isQuiet) print(`${isApart ? "Kept apart at" : "Results stored at"}: ${shown(folder)}`, ...lines);
  };
  const results = await withProgress(
    () => `Fetched ${formatCount(fetched.jobs, "job")}, ${formatBytes(fetched.bytes)}`,
    broker.fetch(directory, { ...terms, signal, onFetched }),
  );
  await jobList.remove(results.flatMap(({ task, isCleaned }) => (isCleaned ? task : [])));
  return results.map(({ files, ...result }) => {
    const inStorage = outputsInStorage(result.task);
    const details = result.directory && {
      directory: shown(result.directory),
      ...(inStorage.length > 0 && { inStorage }),
    };
    return { ...result, details: details || undefined };
  });
}

/** A site stores outputs only for a job that has succeeded. */
function outputsInStorage({ state, job }: Task): { name: string; url: string }[] {
  if (state !== "finished") return [];
  return job.outputs.flatMap(({ name, destination }) => (destination ? [{ name, url: destination.url }] : []));
}
