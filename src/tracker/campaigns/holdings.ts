import { memberOf } from "../../describe/array.ts";
import { FILES, type Member } from "../../describe/members.ts";
import { isPipe, type openRecipe } from "../../describe/recipe.ts";
import { membersSharing, namedUnder, type Split, shareToday } from "../../describe/split.ts";
import type { TaskSummary } from "../../model/campaign.ts";
import { groupBy, maxOf } from "../../model/collections.ts";
import type { Recipe, TableRow } from "../../model/recipe.ts";
import { pairUp } from "./rows.ts";
// Which of a command's rows, or files, the earlier batches of the same command have.

export type OpenedRecipe = Awaited<ReturnType<typeof openRecipe>>;

export interface EarlierBatch {
  readonly id: string;
  readonly recipe: Recipe;
  /** Without the retired ones. */
  readonly tasks: readonly TaskSummary[];
}

/** The tasks of one row, of one share of files, or of a batch that has neither. */
export interface Holder {
  readonly batch: EarlierBatch;
  readonly values: TableRow;
  readonly tasks: readonly TaskSummary[];
}

export interface Holding extends Holder {
  /** What its jobs are read with today. */
  readonly member?: Member;
  /** Those of its files that the command no longer finds. */
  readonly gone?: readonly string[];
}

export interface Holdings {
  readonly held: readonly Holding[];
  /** Those that have no task yet. */
  readonly members: readonly Member[];
  /** Of a batch of their own, unless they join one. */
  readonly recipe: Recipe;
  readonly joins?: EarlierBatch;
  /** The tasks of that batch whose rows have left the table. */
  readonly strays?: readonly TaskSummary[];
}

/** Equal for the jobs and the tasks of one member. */
export function memberKeyOf({ table, split, recipe }: OpenedRecipe): (values?: TableRow) => string {
  const names = split ? [FILES] : [...(table?.rows[0]?.keys() ?? [])];
  const hasIndex = (table ?? split ?? recipe.array) !== undefined;
  return (values = {}) => JSON.stringify([hasIndex && values.INDEX, ...names.map((name) => values[name])]);
}

/** Where several batches have a row or a file, the first of them counts. `all` are the campaign's tasks. */
export function holdingsOf(
  opened: OpenedRecipe,
  batches: readonly EarlierBatch[],
  all: readonly TaskSummary[],
): Holdings {
  const keyOf = memberKeyOf(opened);
  const holders = batches.flatMap((batch) =>
    [...groupBy(batch.tasks, ({ parameters }) => keyOf(parameters)).values()].map(
      (tasks): Holder => ({ batch, tasks, values: tasks[0]?.parameters ?? {} }),
    ),
  );
  const nextIndex = maxOf(all, ({ row }) => row) + 1;
  const { recipe, split, members } = opened;
  if (split) return filesHeld(recipe, split, holders, nextIndex);
  return members ? rowsHeld(opened, members, holders, nextIndex) : { held: holders.slice(0, 1), members: [], recipe };
}

function filesHeld(recipe: Recipe, split: Split, holders: readonly Holder[], nextIndex: number): Holdings {
  const free = new Set(split.files);
  const held: Holding[] = [];
  for (const [batch, some] of groupBy(holders, (holder) => holder.batch)) {
    const named = namedUnder(batch.recipe, [...free]);
    for (const holder of some) {
      const { row, files, gone } = shareToday(holder.values, named);
      if (files.length === 0) continue;
      for (const file of files) free.delete(file);
      // A narrower pattern than the batch's own may well find only some of a job's files.
      if (gone.length > 0) held.push(batch.recipe.split === recipe.split ? { ...holder, gone } : holder);
      else held.push({ ...holder, member: memberOf(holder.values.INDEX ?? "", row) });
    }
  }
  return { held, members: membersSharing(recipe, [...free], nextIndex), recipe };
}

function rowsHeld(
  { recipe, table }: OpenedRecipe,
  members: readonly Member[],
  holders: readonly Holder[],
  nextIndex: number,
): Holdings {
  const columns = [...(table?.rows[0]?.keys() ?? ["INDEX"])];
  const rowOf = (member: Member): Member => new Map(columns.map((name) => [name, member.get(name) ?? ""]));
  const keyOf = ({ values }: Pick<Holder, "values">): string => JSON.stringify(columns.map((name) => values[name]));
  const rows = members.map((member) => ({ member, values: Object.fromEntries(member) }));
  const { pairs, left, right } = pairUp(rows, holders, [keyOf]);
  const held = [...pairs].map(([{ member }, holder]) => ({
    ...holder,
    member: memberOf(holder.values.INDEX ?? "", rowOf(member)),
  }));
  const lacking = left.map(({ member }) => member);
  if (!table || (held.length === 0 && !holders.some(({ batch }) => followsTable(batch.recipe, recipe))))
    return { held, members: lacking, recipe };

  // A rerun gives a batch every row of its table, so new rows must join that batch, or else be picked by number.
  const joins = holders.find(({ batch }) => followsTable(batch.recipe, recipe))?.batch;
  if (joins) {
    const strays = right.flatMap(({ batch, tasks }) => (batch === joins ? tasks : []));
    const numbered = lacking.map((member, at) => memberOf(String(nextIndex + at), rowOf(member)));
    return { held, members: numbered, recipe, joins, strays };
  }
  const array = lacking.map((member) => member.get("INDEX")).join();
  return {
    held,
    members: lacking,
    recipe: { ...recipe, array, rows: table.rows.map((row) => Object.fromEntries(row)) },
  };
}

function followsTable({ parameters, array }: Recipe, recipe: Recipe): boolean {
  const isWhole = array === undefined && recipe.array === undefined;
  return isWhole && parameters !== undefined && parameters === recipe.parameters && !isPipe(parameters);
}
