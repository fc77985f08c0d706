import { mkdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { removeDrafts } from "../../io/disk/files.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Task } from "../../model/task.ts";
import { shortIdOf } from "../../model/task.ts";
import { copyFiles } from "./copy.ts";
import type { Place } from "./folders.ts";
import { folderNameOf, type ResultFolders, writingInto } from "./folders.ts";
/** `arcget`'s folders, one for each job. Files go straight into them, and nothing is remembered of them. */
export function jobFolders(
  directory: string,
  {
    overwrite,
    atOnce,
    signal,
  }: { readonly overwrite?: boolean; readonly atOnce: number; readonly signal?: AbortSignal },
): Pick<ResultFolders, "save"> {
  /** The task whose each folder is, by the disk's own number for it, since several names may lead to one. */
  const users = new Map<bigint, string>();
  const numberOf = (folder: string): bigint | undefined =>
    statSync(folder, { bigint: true, throwIfNoEntry: false })?.ino;

  function claim(task: Task, { name, isNamesake }: Place): string {
    const preferred = join(directory, name);
    // One job must never overwrite another's results, not even by force.
    const isAnothers = isNamesake || (users.get(numberOf(preferred) ?? -1n) ?? task.id) !== task.id;
    const folder = isAnothers ? `${preferred}-${folderNameOf(shortIdOf(task))}` : preferred;
    const number = numberOf(folder);
    if (number !== undefined && users.get(number) !== task.id && !overwrite) {
      throw new BrokerError("conflict", `${folder} exists already`, { suggestion: "arcget -f overwrites it" });
    }
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    users.set(numberOf(folder) ?? -1n, task.id);
    return folder;
  }

  return {
    save: (task, source, place) =>
      writingInto(directory, async () => {
        const folder = claim(task, place);
        const files = await copyFiles(source, folder, atOnce, signal);
        // An earlier fetch may have been killed here.
        if (overwrite)
          for (const each of new Set(files.map(({ path }) => dirname(join(folder, path))))) await removeDrafts(each);
        return { directory: folder, files };
      }),
  };
}
