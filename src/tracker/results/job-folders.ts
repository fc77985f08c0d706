import { existsSync, mkdirSync, readdirSync } from "node:fs";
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
  const before = new Set(existsSync(directory) ? readdirSync(directory) : []);
  const users = new Map<string, string>();

  /** A folder that is there, but not under this very name, is one for which the disk takes several. */
  function isAnothers(name: string, task: Task): boolean {
    return users.has(name) ? users.get(name) !== task.id : !before.has(name) && existsSync(join(directory, name));
  }

  function claim(task: Task, { name: preferred, isNamesake, shelf }: Place): string {
    // One job must never overwrite another's results, not even by force.
    const isTaken = shelf || isNamesake || isAnothers(preferred, task);
    const name = isTaken ? join(shelf ?? "", `${preferred}-${folderNameOf(shortIdOf(task))}`) : preferred;
    const folder = join(directory, name);
    if (before.has(name) && !overwrite) {
      throw new BrokerError("conflict", `${folder} exists already`, { suggestion: "arcget -f overwrites it" });
    }
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    users.set(name, task.id);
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
