import { existsSync } from "node:fs";
import pLimit from "p-limit";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import { pause } from "../../io/pacing/pause.ts";
import type { TaskSummary } from "../../model/campaign.ts";
import { byId, isDefined } from "../../model/collections.ts";
import type { ErrorCode, Failure, Warn } from "../../model/errors.ts";
import { BrokerError, failureOf, hasCode } from "../../model/errors.ts";
import { formatSome } from "../../model/format.ts";
import type { FetchTerms, TaskSearch } from "../../model/requests.ts";
import type { FetchResult, Task, TaskResult } from "../../model/task.ts";
import { hasFiles, idsOf, isFinal, shortIdOf, TASK_STATES } from "../../model/task.ts";
import { hasRunWell } from "../record/transitions/fetching.ts";
import { REMOVED_ELSEWHERE } from "../record/transitions/requests.ts";
import type { FileSource } from "./copy.ts";
import type { Place } from "./folders.ts";
import { folderNameOf, ResultFolders, SHELVES, shelfOf, writingInto } from "./folders.ts";
import { jobFolders } from "./job-folders.ts";
/** What fetching needs of whoever has the tasks: this process's tracker, or a service. */
export interface ResultHolder {
  tasks(search: TaskSearch): Promise<readonly Task[]>;
  /** Of one campaign, or of all. */
  retired(campaign?: string): Promise<readonly TaskSummary[]>;
  open(task: Task): Promise<FileSource>;
  clean(ids: readonly string[]): Promise<readonly TaskResult[]>;
  noteCopied(ids: readonly string[]): Promise<void>;
}

export interface Fetching extends FetchTerms {
  readonly directory: string;
  readonly home: string;
  /** How many files of one job travel at a time. */
  readonly atOnce: number;
  readonly signal?: AbortSignal;
  readonly warn: Warn;
  readonly expected?: readonly Task[];
  onFetched?(result: FetchResult): void;
}

type Save = (task: Task, place: Place) => Promise<Omit<FetchResult, "task">>;

const PARALLEL_JOBS = 16;
/** Before each further try of the jobs that met a passing error. */
const RETRY_PAUSES_SECONDS = [1, 4];
const PASSING: readonly ErrorCode[] = ["unreachable", "bad-reply"];

/** The way back: lists each ended task's files, puts them on the disk, and only then has its job cleaned. */
export async function fetchResults(holder: ResultHolder, options: Fetching): Promise<FetchResult[]> {
  const { refs, campaign, states = TASK_STATES, layout = "current" } = options;
  const found = await holder.tasks({ refs, campaign, states: states.filter(isFinal) });
  const tasks = (refs ? found : found.toReversed()).filter(hasFiles);
  const known = byId(found);
  const removed = (options.expected ?? []).flatMap((task) => (known.has(task.id) ? [] : { ...task, uri: undefined }));
  if (layout === "current") return fetchCurrent(holder, [...tasks, ...removed], options);
  const retired = byId(tasks.length > 0 ? await holder.retired() : []);
  const folders = await writingInto(options.directory, async () => jobFolders(options.directory, options));
  const save: Save = async (task, place) =>
    folders.save(task, await holder.open(task), {
      ...place,
      shelf: retired.has(task.id) ? SHELVES.earlier : undefined,
    });
  const saved = await saveAll(
    tasks.filter((task) => !isDeleted(task)),
    options,
    save,
  );
  return tidyUp(holder, saved, () => !options.keep);
}

/** No site can delete a checkpoint. */
function isDeleted({ attempts, state, segment = 1 }: Task): boolean {
  if (segment > 1 && state !== "finished") return false;
  const { cause, status } = attempts.at(-1) ?? {};
  return status?.state === "Deleted" || (cause === "expiry" && status?.state === "Finished");
}

async function fetchCurrent(holder: ResultHolder, tasks: readonly Task[], options: Fetching): Promise<FetchResult[]> {
  const campaigns = new Set(
    options.campaign === undefined ? tasks.map(({ campaign }) => campaign) : [options.campaign],
  );
  const retired = byId((await mapInParallel([...campaigns].filter(isDefined), holder.retired)).flat());
  if (tasks.length === 0 && (retired.size === 0 || !existsSync(options.directory))) return [];
  const folders = await ResultFolders.open(options.home, options.directory, options);

  const save: Save = async (task, place) => {
    try {
      if (!task.uri && hasRunWell(task))
        throw new BrokerError("not-found", `${task.job.name ?? "the job"} finished, but ${REMOVED_ELSEWHERE}`);
      if (isDeleted(task))
        throw new BrokerError("not-found", `the site of ${task.job.name ?? "the job"} has deleted its results`);
      const source = await holder.open(task);
      const shelf = shelfOf(task, source, retired.has(task.id));
      return { ...(await folders.save(task, source, { ...place, shelf })), isApart: shelf ? true : undefined };
    } catch (error) {
      // Another fetch may have had the job cleaned, or an earlier one that then died. That is no loss.
      const directory = hasCode(error, "not-found", "bad-reply") && hasRunWell(task) && folders.find(task, place.name);
      if (!directory) throw error;
      return { directory };
    }
  };
  try {
    await writingInto(options.directory, async () => shelveRetired(folders, retired.values(), options.warn));
    const saved = await saveAll(
      tasks.filter((task) => hasRunWell(task) || !isDeleted(task)),
      options,
      save,
    );
    await folders.settle();
    // A failed job stays at its site, where its log can be read and it can be resumed.
    return await tidyUp(holder, saved, ({ task, isApart }) => !options.keep && (!isApart || retired.has(task.id)));
  } finally {
    await folders.close();
  }
}

function shelveRetired(folders: ResultFolders, retired: Iterable<TaskSummary>, warn: Warn): void {
  const moved = [...retired].flatMap(({ id, name }) => folders.shelve(id, name ? [folderNameOf(name)] : []));
  if (moved.length === 0) return;
  warn({
    code: "results-moved",
    message: `results that are no longer current were moved to ${formatSome(moved, 3)}`,
  });
}

async function saveAll(
  tasks: readonly Task[],
  { layout, signal, onFetched }: Fetching,
  save: Save,
): Promise<FetchResult[]> {
  const nameOf = (task: Task): string =>
    folderNameOf(layout !== "id" && task.job.name ? task.job.name : shortIdOf(task));
  const firsts = new Map(tasks.toReversed().map((task) => [nameOf(task), task]));
  const results = new Map<Task, FetchResult>();

  /** Once a site proves unreachable, its other jobs wait for the next try. */
  const tryAll = async (some: readonly Task[]): Promise<void> => {
    const outages = new Map<string | undefined, Failure>();
    await pLimit(PARALLEL_JOBS).map(some, async (task) => {
      const endpoint = task.attempts.at(-1)?.endpoint;
      const name = nameOf(task);
      const saved =
        outages.get(endpoint) ?? (await save(task, { name, isNamesake: firsts.get(name) !== task }).catch(failureOf));
      const result = "code" in saved ? { task, failure: saved } : { task, ...saved };
      if (result.failure?.code === "unreachable") outages.set(endpoint, result.failure);
      results.set(task, result);
      if (!result.failure) onFetched?.(result);
    });
  };
  await tryAll(tasks);
  for (const seconds of RETRY_PAUSES_SECONDS) {
    const again = tasks.filter((task) => PASSING.some((code) => code === results.get(task)?.failure?.code));
    if (again.length > 0) await pause(seconds, signal).then(() => tryAll(again));
  }
  return tasks.flatMap((task) => results.get(task) ?? []);
}

/** Cleans the saved jobs that are done with, and gives the others' tasks as they now stand, as listing may have failed them. */
async function tidyUp(
  holder: ResultHolder,
  results: readonly FetchResult[],
  isDone: (result: FetchResult) => boolean,
): Promise<FetchResult[]> {
  const idsWhere = (test: (result: FetchResult) => boolean): string[] =>
    results.filter(test).map(({ task }) => task.id);
  // Before cleaning, as a task is remembered in the state in which it was cleaned.
  const found = idsWhere(({ task, failure }) => !failure && task.state === "failed" && hasRunWell(task));
  if (found.length > 0) await holder.noteCopied(found);
  const done = new Set(idsWhere((result) => !result.failure && isDone(result)));
  const cleaned = new Map(
    (await withThoseLeft(holder, [...done], holder.clean)).map((result) => [result.task.id, result]),
  );
  const refs = idsWhere(({ task }) => !done.has(task.id) || cleaned.get(task.id)?.failure !== undefined);
  const copied = new Set(idsWhere(({ directory }) => directory !== undefined));
  if (refs.some((id) => copied.has(id))) await holder.noteCopied(refs.filter((id) => copied.has(id)));
  const left = byId(refs.length > 0 ? await holder.tasks({ refs }) : []);
  return results.map((result) => {
    const task = left.get(result.task.id);
    if (!task) return { ...result, task: cleaned.get(result.task.id)?.task ?? result.task, isCleaned: true };
    return { ...result, task, failure: result.failure ?? cleaned.get(task.id)?.failure };
  });
}

/** For an action that refuses unknown tasks, where another command may clean some of them at any moment. */
export async function withThoseLeft<Result>(
  holder: Pick<ResultHolder, "tasks">,
  ids: readonly string[],
  action: (ids: readonly string[]) => Promise<readonly Result[]>,
): Promise<readonly Result[]> {
  try {
    return ids.length > 0 ? await action(ids) : [];
  } catch (error) {
    const left = hasCode(error, "not-found") ? idsOf(await holder.tasks({ refs: ids })) : ids;
    if (left.length === ids.length) throw error;
    return withThoseLeft(holder, left, action);
  }
}
