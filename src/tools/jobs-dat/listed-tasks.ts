import { existsSync } from "node:fs";
import { dirname, isAbsolute } from "node:path";
import pLimit from "p-limit";
import type { Broker } from "../../broker/broker.ts";
import { groupBy } from "../../model/collections.ts";
import { failureOf, type Warn } from "../../model/errors.ts";
import { type ForeignJob, isFinal, type Task, type TaskState } from "../../model/task.ts";
import { MINUTE, systemClock } from "../../model/time.ts";
import { isPackedUri } from "../../sites/launcher/packed-tasks.ts";
import { changeJobList, readJobList, readListedUris } from "./job-list.ts";
import { restUriOf, spellingsOf } from "./rows.ts";

const WRITE_DELAY_MS = 500;
const PARALLEL_CHECKS = 8;
/** A site may deny knowing a job for some minutes after it accepted it. */
const DENIAL_SECONDS = 10 * MINUTE;

const loadTranslation = () => import("./translate.ts");

/**
 * Keeps ARC's `jobs.dat` and our store in step, both ways. A task remembers its list as its `collection`, so a move
 * reaches the right file, and `-a` means the jobs of one list, as it does to ARC.
 */
export class JobList {
  readonly #changed = new Map<string, Task>();
  #writing: Promise<void> = Promise.resolve();
  #timer?: NodeJS.Timeout;

  constructor(
    readonly path: string,
    private readonly context: { broker: Broker; isDefault: boolean; warn: Warn; signal: AbortSignal },
  ) {}

  /** Lists the task under its present URI alone, soon. */
  record(task: Task, previousState?: TaskState): void {
    if (keepsItsJob(task, previousState) || !task.attempts.some(({ uri }) => isArcJob(uri))) return;
    this.#changed.set(task.id, task);
    this.#timer ??= setTimeout(() => this.flush(), WRITE_DELAY_MS);
  }

  /** For tasks that are held here: whoever sends them later writes only to a list that exists. */
  create(): Promise<void> {
    return changeJobList(this.path, { mayCreate: true }).catch((error) => this.#complain(error));
  }

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const tasks = [...this.#changed.values()];
    this.#changed.clear();
    return this.#write(tasks, (task) => task.uri);
  }

  async remove(tasks: readonly Task[]): Promise<void> {
    for (const task of tasks) this.#changed.delete(task.id);
    await this.#write(tasks, () => undefined);
    await this.#write(this.#asOwn(tasks.filter((task) => !this.#holds(task))), () => undefined);
  }

  /** Also lists here those of another list's tasks that their sites still have, and returns them. */
  async include(tasks: readonly Task[]): Promise<Task[]> {
    const { broker, signal } = this.context;
    const present = await pLimit(PARALLEL_CHECKS).map(tasks, async (task) => {
      const failure = await broker.files(task.id, { signal }).then(() => undefined, failureOf);
      return isArcJob(task.uri) && failure?.code !== "not-found" ? [task] : [];
    });
    await this.#write(this.#asOwn(present.flat()), (task) => task.uri);
    return present.flat();
  }

  #asOwn(tasks: readonly Task[]): Task[] {
    return tasks.map((task) => ({ ...task, collection: this.path }));
  }

  /** The tasks that each ID or name stands for. IDs count from any list; names only from this one. */
  async findTasks(refs: readonly string[]): Promise<ReadonlyMap<string, readonly Task[]>> {
    const { broker, signal } = this.context;
    const known = await broker.tasks({ refs: refs.map(restUriOf), signal });
    const adopted = await this.#adopt(urisOf(known), refs);
    const keyed = [...known, ...adopted].flatMap((task) => this.#refsOf(task).map((ref) => ({ ref, task })));
    return new Map([...groupBy(keyed, ({ ref }) => ref)].map(([ref, all]) => [ref, all.map(({ task }) => task)]));
  }

  /** Oldest first. */
  async allTasks(): Promise<Task[]> {
    const { broker, signal } = this.context;
    const known = (await broker.tasks({ signal })).toReversed();
    const listed = await this.#reading(readListedUris(this.path));
    // That a job is missing from a list that cannot be read is no sign that it was cleaned away.
    if (!listed) return known.filter((task) => this.#holds(task));
    const listedUris = new Set(listed);
    const unlisted = new Set(known.filter((task) => !listedUris.has(restUriOf(task.uri ?? ""))));
    const ours = known.filter((task) => !unlisted.has(task) || this.#holds(task));
    const gone = await this.#settleUnlisted(ours.filter((task) => unlisted.has(task) && isArcJob(task.uri)));
    const knownUris = urisOf(known);
    const adopted = listed.some((uri) => !knownUris.has(uri)) ? await this.#adopt(knownUris) : [];
    return [...ours.filter((task) => !gone.has(task)), ...adopted];
  }

  #holds(task: Task): boolean {
    if (task.collection === this.path) return true;
    const path = listOf(task);
    return path === undefined ? this.context.isDefault : path === this.path;
  }

  #refsOf(task: Task): string[] {
    const uris = task.attempts.flatMap(({ uri }) => (uri ? spellingsOf(uri) : []));
    const names = task.job.name !== undefined && this.#holds(task) ? [task.job.name] : [];
    return [...new Set([task.id, ...uris, ...uris.map((uri) => uri.replace(":443/", "/")), ...names])];
  }

  async #adopt(knownUris: ReadonlySet<string>, refs?: readonly string[]): Promise<readonly Task[]> {
    const listed = (await this.#reading(readJobList(this.path, refs))) ?? [];
    const unknown = listed.filter(({ uri }) => !knownUris.has(uri));
    if (unknown.length === 0) return [];
    const jobs: ForeignJob[] = await Promise.all(unknown.map((await loadTranslation()).foreignJobOf));
    return this.context.broker.adopt(jobs, { collection: this.path, signal: this.context.signal });
  }

  /** Either ARC's tools cleaned these jobs away, or we were killed before listing them. Returns the former. */
  async #settleUnlisted(unlisted: readonly Task[]): Promise<ReadonlySet<Task>> {
    const { broker, signal } = this.context;
    const gone = new Set<Task>();
    await pLimit(PARALLEL_CHECKS).map(unlisted, async (task) => {
      const failure = await broker.files(task.id, { signal }).then(() => undefined, failureOf);
      if (!failure) this.record(task);
      else if (failure.code === "not-found" && siteHadTimeToShow(task)) gone.add(task);
    });
    const refs = [...gone].map((task) => task.id);
    if (refs.length > 0) await broker.clean(refs, { force: true, signal });
    return gone;
  }

  #reading<Content>(content: Promise<Content>): Promise<Content | undefined> {
    return content.catch((error) => {
      this.#complain(error);
      return undefined;
    });
  }

  #write(tasks: readonly Task[], keptUri: (task: Task) => string | undefined): Promise<void> {
    for (const [collection, inList] of groupBy(tasks, (task) => task.collection)) {
      const path = listOf({ collection }) ?? this.path;
      const remove = inList.flatMap((task) =>
        task.attempts.flatMap(({ uri }) => (isArcJob(uri) && uri !== keptUri(task) ? [uri] : [])),
      );
      if (remove.length === 0 && !inList.some((task) => isArcJob(keptUri(task)))) continue;
      this.#writing = this.#writing
        .then(loadTranslation)
        .then(({ listedJobOfTask }) => {
          const kept = inList.filter((task) => isArcJob(keptUri(task)));
          const add = new Map(kept.map((task) => [task.uri ?? "", () => listedJobOfTask(task)]));
          return changeJobList(path, { add, remove, mayCreate: path === this.path && add.size > 0 });
        })
        .catch((error) => this.#complain(error));
    }
    return this.#writing;
  }

  #complain(error: unknown): void {
    const message = `ARC's job list is out of step, though our own store is not: ${failureOf(error).message}`;
    this.context.warn({ code: "job-list-unusable", message });
  }
}

/** The library's callers put labels of their own in `collection`, and such a task belongs to the default list. */
function listOf({ collection }: Pick<Task, "collection">): string | undefined {
  return collection && isAbsolute(collection) && existsSync(dirname(collection)) ? collection : undefined;
}

/** A task that starts or ends does so under the URI that it was queued with. */
function keepsItsJob({ state, uri }: Task, previousState?: TaskState): boolean {
  const wasAtSite = previousState === "queued" || previousState === "running";
  return wasAtSite && uri !== undefined && state !== previousState && (state === "running" || isFinal(state));
}

function urisOf(tasks: readonly Task[]): Set<string> {
  return new Set(tasks.flatMap((task) => task.attempts.map(({ uri }) => restUriOf(uri ?? ""))));
}

function isArcJob(uri: string | undefined): uri is string {
  return uri?.startsWith("https://") === true && !isPackedUri(uri);
}

function siteHadTimeToShow({ state, attempts }: Task): boolean {
  const attempt = attempts.at(-1);
  return isFinal(state) || (attempt !== undefined && systemClock() - attempt.submittedAt > DENIAL_SECONDS);
}
