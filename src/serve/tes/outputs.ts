import { mkdir } from "node:fs/promises";
import { basename, dirname, join, posix } from "node:path";
import { invalid } from "../../describe/source.ts";
import { removeDrafts } from "../../io/disk/files.ts";
import { messageOf } from "../../model/errors.ts";
import type { Task } from "../../model/task.ts";
import { type GatheredFile, KEPT_OUTPUTS } from "../../sites/launcher/steps.ts";
import { copyFiles } from "../../tracker/results/copy.ts";
import type { ServiceContext } from "../context.ts";
import { baseOf } from "./files.ts";
import { allowedPath, localPathOf } from "./local-files.ts";
import type { TesLog, TesOutput } from "./schema.ts";

export interface Gathered {
  readonly output: TesOutput;
  readonly number: number;
  readonly isFolder: boolean;
  readonly files: readonly GatheredFile[];
}

/** Brings an output from the job's site to its place on this machine, if it has one. Gives the files that are in place. */
export async function deliver(task: Task, gathered: Gathered, context: ServiceContext): Promise<TesLog["outputs"]> {
  const { output, files } = gathered;
  const local = localPathOf(output.url);
  if (local !== undefined) await download(task, gathered, local, context);
  // A site sends nothing to storage for a job that has failed.
  else if (task.state !== "finished") return [];
  return files.map(({ path, sizeBytes }) => ({
    url: path ? urlWithin(output.url, path) : output.url,
    path: posix.join(baseOf(output), path),
    size_bytes: String(sizeBytes),
  }));
}

async function download(task: Task, gathered: Gathered, local: string, context: ServiceContext): Promise<void> {
  const { broker, configuration, closing: signal } = context;
  const { id, owner, updatedAt } = task;
  const { number, isFolder } = gathered;
  // Links and settings may have changed since the task came.
  const place = await allowedPath(local, owner, configuration);
  const folder = isFolder ? place : await allowedPath(dirname(place), owner, configuration);
  await mkdir(folder, { recursive: true }).catch((cause) => Promise.reject(invalid(messageOf(cause))));
  const files = gathered.files.map(({ path, sizeBytes }) => ({ path: isFolder ? path : basename(place), sizeBytes }));
  const read = (path: string) =>
    broker.read(id, `${KEPT_OUTPUTS}/${number}/${isFolder ? path : ""}`, { owner, signal });
  await copyFiles({ files, read }, folder, configuration.settings.tracking.transfersPerSite, signal);
  // The service's last life may have ended in the middle of this.
  if (updatedAt * 1000 < performance.timeOrigin) {
    for (const each of new Set(files.map(({ path }) => dirname(join(folder, path))))) await removeDrafts(each);
  }
}

function urlWithin(folder: string, path: string): string {
  if (folder.startsWith("/")) return join(folder, path);
  return folder.replace(/\/*(?=\?|$)/, () => `/${path.split("/").map(encodeURIComponent).join("/")}`);
}
