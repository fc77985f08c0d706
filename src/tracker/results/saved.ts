import { createReadStream, existsSync } from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { join, relative } from "node:path";
import { byId, sumOf } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import { partsOfJobPath } from "../../sites/paths.ts";
import type { SessionFile, Site } from "../../sites/site.ts";
import type { Call } from "../call/call.ts";
import { lastAttempt, type TaskRecord } from "../record/record.ts";

// Results that a watcher has saved from their site's deleting them. Each has a folder, `TASK_MARKER`, for its attempt.

export type JobFiles = Pick<Site, "files" | "read" | "log">;

export function savedFolderOf({ savedDirectory }: Call, record: TaskRecord): string | undefined {
  return savedDirectory && join(savedDirectory, nameOf(record));
}

function nameOf(record: TaskRecord): string {
  return `${record.id}_${lastAttempt(record)?.marker}`;
}

/** Stands in for the task's site. Absent unless its results are saved, and on this machine. */
export function savedCopyOf(call: Call, record: TaskRecord): JobFiles | undefined {
  const folder = record.course.isSaved ? savedFolderOf(call, record) : undefined;
  if (!folder || !existsSync(folder)) return undefined;
  return {
    files: () => filesIn(folder),
    async read(_uri, path) {
      const file = join(folder, ...partsOfJobPath(path));
      if ((await stat(file).catch(() => undefined))?.isFile()) return createReadStream(file);
      throw new BrokerError("not-found", `the job has no file ${path}`);
    },
    log: (uri, signal) => {
      const { site = "", endpoint = "" } = lastAttempt(record) ?? {};
      return call.sites.use({ site, endpoint }, (real) => real.log(uri, signal));
    },
  };
}

export async function filesIn(folder: string): Promise<SessionFile[]> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const paths = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  return Promise.all(paths.map(async (path) => ({ path: relative(folder, path), sizeBytes: (await stat(path)).size })));
}

export async function savedBytes({ savedDirectory }: Call): Promise<number> {
  const files = savedDirectory && existsSync(savedDirectory) ? await filesIn(savedDirectory) : [];
  return sumOf(files, ({ sizeBytes = 0 }) => sizeBytes);
}

/** Removes the results of the tasks that have been cleaned or run again. */
export async function sweepSaved({ savedDirectory, repository }: Call): Promise<void> {
  if (!savedDirectory || !existsSync(savedDirectory)) return;
  const names = await readdir(savedDirectory);
  const idOf = (name: string): string => name.slice(0, name.lastIndexOf("_"));
  const records = byId(names.length > 0 ? await repository.find({ ids: names.map(idOf) }) : []);
  for (const name of names) {
    const record = records.get(idOf(name));
    if (!record || nameOf(record) !== name) await rm(join(savedDirectory, name), { recursive: true, force: true });
  }
}
