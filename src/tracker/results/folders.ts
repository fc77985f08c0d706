import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { mkdir, realpath, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { BrokerError, hasCode, messageOf } from "../../model/errors.ts";
import type { Task } from "../../model/task.ts";
import { shortIdOf } from "../../model/task.ts";
import type { SessionFile } from "../../sites/site.ts";
import type { FileSource } from "./copy.ts";
import { copyFiles } from "./copy.ts";
import { removeIfEmpty, sweepDrafts, withDraft } from "./drafts.ts";
import type { FolderOwner, Ledger } from "./ledger.ts";
import { openLedger } from "./ledger.ts";
import { missingOutputs } from "./outputs.ts";
export interface Saved {
  readonly directory: string;
  readonly files: readonly SessionFile[];
}

/** Where what is no current result lies. The dot keeps it out of `DIR/*`. */
export const SHELVES = { failed: ".failed", earlier: ".earlier", incomplete: ".incomplete" } as const;

export interface Place {
  readonly name: string;
  /** An earlier task of the same fetch has the name too. */
  readonly isNamesake?: boolean;
  readonly shelf?: string;
}

/** Says whose a folder is, from the moment that it appears until the ledger does. */
const MARKER = ".arcbroker-task";
const MARKER_VERSION = 2;
const MAX_NAME_LETTERS = 60;
/** Leaves room for an ID, within the 255 bytes that file systems allow. */
const MAX_NAME_BYTES = 160;

export function folderNameOf(text: string): string {
  const letters = [...text.replace(/^\.|[/\\\p{Cc}\p{Cs}]/gu, "_")].slice(0, MAX_NAME_LETTERS);
  while (Buffer.byteLength(letters.join("")) > MAX_NAME_BYTES) letters.pop();
  return letters.join("");
}

/** Only a finished task that has all its outputs, and still has its row, is a current result. */
export function shelfOf({ state, job }: Task, { files }: FileSource, isRetired: boolean): string | undefined {
  const isWhole =
    state === "finished" && [job, ...(job.alternatives ?? [])].some((each) => missingOutputs(each, files).length === 0);
  if (!isWhole) return SHELVES.failed;
  return isRetired ? SHELVES.earlier : undefined;
}

/**
 * A directory with one folder for each task's current result. A folder appears whole, by a rename, so the disk itself
 * decides which names are one. No folder is written into or deleted once it is there, but it may be moved to a shelf.
 */
export class ResultFolders {
  /** What the ledger has yet to hear. */
  private readonly news = new Map<string, FolderOwner | undefined>();

  private constructor(
    private readonly directory: string,
    private readonly ledger: Ledger,
    private readonly copying: { readonly atOnce: number; readonly signal?: AbortSignal },
  ) {}

  static async open(home: string, directory: string, copying: ResultFolders["copying"]): Promise<ResultFolders> {
    const real = await writingInto(directory, async () => {
      await mkdir(directory, { recursive: true, mode: 0o700 });
      await sweepDrafts(directory);
      return realpath(directory);
    });
    return new ResultFolders(directory, await openLedger(home, real), copying);
  }

  save(task: Task, source: FileSource, { name, shelf }: Place): Promise<Saved> {
    const owner = { task: task.id, run: shortIdOf(task) };
    const unique = `${name}-${folderNameOf(owner.run)}`;
    const names = shelf ? [join(shelf, unique)] : [name, unique];
    return writingInto(this.directory, async () => {
      // A run that has failed does not put an earlier success out of date.
      const isKept = (other: FolderOwner): boolean => (other.run === owner.run ? !shelf : shelf === SHELVES.failed);
      this.shelve(task.id, [name, unique], isKept);
      const known = [...this.ledger.foldersOf(task.id), ...names].find((each) => this.holds(each, owner, source.files));
      if (known) return this.taken(known, owner, source.files);
      return withDraft(this.directory, async (draft) => {
        const files = await this.copy(source, draft, join(SHELVES.incomplete, unique));
        writeFileSync(join(draft, MARKER), `${owner.task} ${owner.run} ${MARKER_VERSION}\n`);
        const final = this.rename(draft, names, (each) => this.isCopyOf(each, owner, files));
        return this.taken(final, owner, files);
      });
    });
  }

  /** Where an earlier fetch, or another one, has put the task's run. Without a URI, any run will do. */
  find(task: Task, name: string): string | undefined {
    const names = [...this.ledger.foldersOf(task.id), name, `${name}-${folderNameOf(shortIdOf(task))}`];
    const found = names.find((each) => {
      const owner = this.ownerOf(each);
      const isRight = task.uri ? owner?.run === shortIdOf(task) : dirname(each) === ".";
      return owner?.task === task.id && isRight && this.markerOf(each)?.isWhole !== false;
    });
    if (found) this.news.set(found, this.ownerOf(found));
    return found && join(this.directory, found);
  }

  /** Moves the task's folders out from among the current results, and says where to. */
  shelve(task: string, alsoTry: readonly string[], isKept = (_: FolderOwner): boolean => false): string[] {
    const names = new Set([...this.ledger.foldersOf(task), ...alsoTry]);
    return [...names].flatMap((name) => {
      const owner = dirname(name) === "." ? this.ownerOf(name) : undefined;
      return owner?.task === task && !isKept(owner) ? this.moveAside(name, owner) : [];
    });
  }

  /** Only after this may the jobs of the saved tasks be cleaned. */
  async settle(): Promise<void> {
    const news = new Map(this.news);
    this.news.clear();
    if (news.size > 0) this.ledger.note(news);
    for (const [name, owner] of news) if (owner) rmSync(join(this.directory, name, MARKER), { force: true });
  }

  async close(): Promise<void> {
    try {
      await this.settle();
      await sweepDrafts(this.directory);
    } finally {
      this.ledger.close();
    }
  }

  /** What could be had of a job with an unreadable file is kept, until all of it comes. */
  private async copy(source: FileSource, draft: string, partial: string): Promise<SessionFile[]> {
    const kept = join(this.directory, partial);
    const dropPartial = (): Promise<void> =>
      rm(kept, { recursive: true, force: true }).then(() => removeIfEmpty(dirname(kept)));
    try {
      const files = await copyFiles(source, draft, this.copying.atOnce, this.copying.signal);
      if (existsSync(kept)) await dropPartial();
      return files;
    } catch (error) {
      if (!(error instanceof BrokerError && hasCode(error, "bad-reply", "refused")) || readdirSync(draft).length === 0)
        throw error;
      await dropPartial();
      const where = join(this.directory, this.rename(draft, [partial]));
      throw new BrokerError(error.code, `${error.message}; its other files are in ${where}`, { cause: error });
    }
  }

  /** To the first of the names that is free, or past them to a numbered one. Gives that, or one that `isCopy` accepts. */
  private rename(from: string, names: readonly string[], isCopy = (_: string): boolean => false): string {
    for (let tries = 0; ; tries++) {
      const name = names[tries] ?? `${names.at(-1)}-${tries - names.length + 2}`;
      const to = join(this.directory, name);
      if (isCopy(name)) return name;
      if (existsSync(to)) continue;
      if (dirname(name) !== ".") mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
      try {
        renameSync(from, to);
        return name;
      } catch (error) {
        if (!hasCode(error, "ENOTEMPTY", "EEXIST")) throw error;
        if (isCopy(name)) return name;
      }
    }
  }

  /** Another process may have fetched the run meanwhile. A folder of the run's that lacks some of it makes way. */
  private isCopyOf(name: string, owner: FolderOwner, files: readonly SessionFile[]): boolean {
    if (this.holds(name, owner, files)) return true;
    if (isDeepStrictEqual(this.ownerOf(name), owner)) this.moveAside(name, owner);
    return false;
  }

  private moveAside(name: string, owner: FolderOwner): string[] {
    const run = folderNameOf(owner.run);
    const stem = basename(name).endsWith(`-${run}`) ? basename(name) : `${basename(name)}-${run}`;
    try {
      const moved = this.rename(join(this.directory, name), [join(SHELVES.earlier, stem)]);
      rmSync(join(this.directory, moved, MARKER), { force: true });
      // At once, as the name is free for another task from now on.
      this.news.delete(name);
      this.ledger.note(
        new Map([
          [name, undefined],
          [moved, owner],
        ]),
      );
      return [join(this.directory, moved)];
    } catch (error) {
      // Another process has just moved it.
      if (hasCode(error, "ENOENT")) return [];
      throw error;
    }
  }

  private taken(name: string, owner: FolderOwner, files: readonly SessionFile[]): Saved {
    this.news.set(name, owner);
    return { directory: join(this.directory, name), files };
  }

  private holds(name: string, owner: FolderOwner, files: readonly SessionFile[]): boolean {
    const isThere = ({ path, sizeBytes }: SessionFile): boolean => {
      const size = statSync(join(this.directory, name, path), { throwIfNoEntry: false })?.size;
      return size !== undefined && size === (sizeBytes ?? size);
    };
    return isDeepStrictEqual(this.ownerOf(name), owner) && files.every(isThere);
  }

  /** The marker is read first, since it is removed only once the ledger has the folder. */
  private ownerOf(name: string): FolderOwner | undefined {
    if (!existsSync(join(this.directory, name))) return undefined;
    const { task, run = "" } = this.markerOf(name) ?? this.ledger.ownerOf(name) ?? {};
    return task === undefined ? undefined : { task, run };
  }

  /** Version 1 was written before its folder was filled, and has no number, but the word "complete" once it was. */
  private markerOf(name: string): (FolderOwner & { readonly isWhole: boolean }) | undefined {
    try {
      const [task, run = "", last] = readFileSync(join(this.directory, name, MARKER), "utf8").split(/\s/);
      return task ? { task, run, isWhole: Boolean(last) } : undefined;
    } catch {
      return undefined;
    }
  }
}

export async function writingInto<Result>(directory: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    if (!(cause instanceof Error && "syscall" in cause)) throw cause;
    throw new BrokerError("invalid-input", `cannot download into ${directory}: ${messageOf(cause)}`, { cause });
  }
}
