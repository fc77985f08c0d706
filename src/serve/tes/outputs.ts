import { basename, dirname, join, posix } from "node:path";
import { removeDrafts } from "../../io/disk/files.ts";
import { groupBy } from "../../model/collections.ts";
import type { Task } from "../../model/task.ts";
import { type GatheredFile, KEPT_OUTPUTS } from "../../sites/launcher/steps.ts";
import { partsOfJobPath } from "../../sites/paths.ts";
import { copyFiles } from "../../tracker/results/copy.ts";
import type { ServiceContext } from "../context.ts";
import { baseOf } from "./files.ts";
import { allowedPath, localPathOf } from "./local-files.ts";
import { inFolder } from "./opened.ts";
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
  const sender = { owner, configuration };
  const place = await allowedPath(local, sender);
  const placed = gathered.files.map((file) => ({
    ...file,
    place: isFolder ? join(place, ...partsOfJobPath(file.path)) : place,
  }));
  const byFolder = groupBy(placed, (file) => dirname(file.place));
  if (isFolder) await inFolder(place, sender, async () => {});
  for (const [folder, members] of byFolder) {
    const paths = new Map(members.map((file) => [basename(file.place), isFolder ? file.path : ""]));
    const source = {
      files: members.map((file) => ({ path: basename(file.place), sizeBytes: file.sizeBytes })),
      read: (name: string) => broker.read(id, `${KEPT_OUTPUTS}/${number}/${paths.get(name)}`, { owner, signal }),
    };
    await inFolder(folder, sender, async (path) => {
      await copyFiles(source, path, configuration.settings.tracking.transfersPerSite, signal);
      // The service's last life may have ended in the middle of this.
      if (updatedAt * 1000 < performance.timeOrigin) await removeDrafts(path);
    });
  }
}

function urlWithin(folder: string, path: string): string {
  if (folder.startsWith("/")) return join(folder, path);
  return folder.replace(/\/*(?=\?|$)/, () => `/${path.split("/").map(encodeURIComponent).join("/")}`);
}
