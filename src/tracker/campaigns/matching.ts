import { memberOf } from "../../describe/array.ts";
import { FILES, type Member } from "../../describe/members.ts";
import { completeJobs } from "../../describe/prepare.ts";
import { findNothing, jobsOfRecipe, tableOf, withDigest, withRowsSeen } from "../../describe/recipe.ts";
import { namedUnder, type Split, shareToday, splitOf } from "../../describe/split.ts";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import type { TaskSummary } from "../../model/campaign.ts";
import { groupBy } from "../../model/collections.ts";
import type { Warn } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import type { FindFiles, Recipe, TableRow } from "../../model/recipe.ts";
import type { TaskState } from "../../model/task.ts";
import { likenessOf } from "../record/summary.ts";
import type { Edits } from "./edits.ts";
import type { Assignment, HeldRow } from "./rows.ts";
import { assignRows, pairUp } from "./rows.ts";
// Reads a batch's recipe again, and says which of today's jobs is which task's.

/** A task without a job has lost its row, and a job without a task is new. */
export interface Match {
  readonly task?: TaskSummary;
  /** With its implied inputs and outputs, and its paths as written. */
  readonly job?: Job;
  /** The cells that are not the task's, where it takes over a changed row. */
  readonly changedValues?: TableRow;
}

export interface Matching {
  readonly recipe: Recipe;
  readonly tasks: readonly TaskSummary[];
  readonly edits: Edits;
  /** Whether the task may be given another row. */
  isFree(task: TaskSummary): boolean;
  /** Gives one that the campaign has never used. */
  nextIndex(): string;
  readonly find?: FindFiles;
  warn: Warn;
}

/** The tasks of one row, or of one member of an array. */
interface Group extends HeldRow {
  readonly tasks: readonly TaskSummary[];
}

interface Assigned extends Assignment<Group> {
  readonly row?: Member;
}

/** Of tasks that are alike, those that have come furthest keep their row. */
const WORTH: readonly TaskState[] = [
  "finished",
  "running",
  "doubtful",
  "queued",
  "submitting",
  "waiting",
  "held",
  "failed",
  "blocked",
  "cancelled",
];
const rankOf = ({ state, standing }: TaskSummary): number =>
  WORTH.indexOf(standing === "stopping" ? "cancelled" : state);

/** Gives the recipe too, as it is now to be remembered. */
export async function matchBatch(matching: Matching): Promise<{ matches: Match[]; recipe: Recipe }> {
  const { recipe, tasks, isFree, nextIndex, find, warn } = matching;
  const split = await splitOf(recipe, find ?? findNothing);
  const table = (await tableOf(recipe))?.rows;
  const isArray = (table ?? split ?? recipe.array) !== undefined;
  const columns = split ? [FILES] : [...(table?.[0]?.keys() ?? [])];
  const keyOf = (values: TableRow = {}): string =>
    isArray ? JSON.stringify(["INDEX", ...columns].map((name) => values[name])) : "";
  const groups = [...groupBy(tasks, ({ parameters }) => keyOf(parameters)).values()]
    .map((some): Group => {
      const values = some[0]?.parameters ?? {};
      return { index: values.INDEX ?? "", values, tasks: some, isFree: some.every(isFree) };
    })
    .sort((a, b) => Math.min(...a.tasks.map(rankOf)) - Math.min(...b.tasks.map(rankOf)));

  const rows = table?.map((row) => Object.fromEntries(row));
  const assignments: readonly Assigned[] = rows
    ? assignRows(rows, groups, earlierRows(recipe, rows, groups))
    : assignFiles(recipe, split, groups);
  const members = assignments.map(({ holder, values, row }) =>
    memberOf(holder?.index ?? nextIndex(), row ?? new Map(Object.entries(values))),
  );
  const { jobs, warnings } =
    members.length > 0 ? await jobsOfRecipe(recipe, isArray ? members : undefined, find) : { jobs: [], warnings: [] };
  for (const warning of warnings) warn(warning);
  const jobsByRow = groupBy(await completeJobs(jobs), ({ parameters }) => keyOf(parameters));

  const holders = new Set(assignments.map(({ holder }) => holder));
  const matches: Match[] = groups.flatMap((group) => (holders.has(group) ? [] : group.tasks.map((task) => ({ task }))));
  for (const [at, { holder, values }] of assignments.entries()) {
    const changed = Object.entries<string>(values).filter(([name, value]) => holder && holder.values[name] !== value);
    const changedValues = changed.length > 0 ? Object.fromEntries(changed) : undefined;
    const key = keyOf(Object.fromEntries(members[at] ?? []));
    // Rows that are alike, down to an INDEX column, share their tasks as well as their jobs.
    const ofRow = jobsByRow.get(key) ?? [];
    jobsByRow.delete(key);
    for (const match of await matchJobs(holder?.tasks ?? [], ofRow, isArray, matching))
      matches.push({ ...match, changedValues });
  }
  return { matches, recipe: withRowsSeen(await withDigest(recipe), table) };
}

/** Each task keeps those of its files that are left. One that has made something of others gives way to a new task. */
function assignFiles(recipe: Recipe, split: Split | undefined, groups: readonly Group[]): Assigned[] {
  if (!split) return groups.map((holder) => ({ holder, values: {} }));
  const named = namedUnder(recipe, split.files);
  return groups.flatMap((group) => {
    const { row, files, gone } = shareToday(group.values, named);
    const holder = gone.length === 0 || group.isFree ? group : undefined;
    return files.length > 0 ? { holder, row, values: Object.fromEntries(row) } : [];
  });
}

/** The first version of recipes kept no table, so the rows that such a batch left out are taken to be where they are. */
function earlierRows(
  { array, rows }: Recipe,
  table: readonly TableRow[],
  groups: readonly Group[],
): readonly TableRow[] | undefined {
  if (array === undefined || rows) return rows;
  const own = new Map(groups.map(({ index, values }) => [Number(index) - 1, values]));
  return table.map((row, position) => own.get(position) ?? row);
}

/** Within one row, or in a batch that has none. A job file may hold several jobs, and be edited as a table is. */
async function matchJobs(
  tasks: readonly TaskSummary[],
  jobs: readonly Job[],
  isTemplate: boolean,
  { edits, isFree }: Matching,
): Promise<Match[]> {
  if (tasks.length <= 1 && jobs.length <= 1)
    return [{ task: tasks[0], job: jobs[0] }].filter(({ task, job }) => task ?? job);

  const telling = tellingInputs(tasks);
  const olds = tasks.map((task) => ({
    task,
    name: task.name,
    likeness: task.likeness,
    data: telling.map((name) => task.inputs?.[name]),
  }));
  const news = await mapInParallel(
    jobs,
    async (job) => {
      const inputs = telling.map((name) => job.inputs.find((input) => input.name === name));
      return {
        job,
        name: job.name,
        likeness: likenessOf(job),
        data: await Promise.all(inputs.map((input) => input && edits.versionOf(input))),
      };
    },
    1,
  );
  const areCopies = new Set(news.map(({ likeness, data }) => `${likeness} ${data}`)).size === 1;
  const same = pairUp(areCopies ? olds.toSorted((a, b) => rankOf(a.task) - rankOf(b.task)) : olds, news, [
    ({ likeness, data }) => `${likeness} ${data}`,
    ({ likeness }) => likeness,
    ({ name }) => name,
  ]);
  // Jobs that a file spells out one by one are known by what they do, so another job is not taken for one that has run.
  const mayChange = same.left.filter(({ task }) => isTemplate || areCopies || isFree(task) || !task.likeness);
  const pairs = new Map([...same.pairs, ...pairUp(mayChange, same.right, [() => ""]).pairs]);
  const taken = new Set(pairs.values());
  return [
    ...olds.map((old) => ({ task: old.task, job: pairs.get(old)?.job })),
    ...news.flatMap((each) => (taken.has(each) ? [] : { job: each.job })),
  ];
}

/** The names of the local inputs in which alone some of the tasks differ. */
function tellingInputs(tasks: readonly TaskSummary[]): string[] {
  const names = new Set<string>();
  for (const [first, ...others] of groupBy(tasks, ({ likeness }) => likeness).values()) {
    for (const [name, version] of Object.entries(first?.inputs ?? {})) {
      if (others.some(({ inputs }) => inputs?.[name] !== version)) names.add(name);
    }
  }
  return [...names];
}
