import { groupBy } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { TableRow } from "../../model/recipe.ts";
// Which task has which row of a table that has been edited. Rows are known by their values, and never by their place.

/** A row that the batch had, with all that matters here of its tasks. */
export interface HeldRow {
  readonly index: string;
  readonly values: TableRow;
  /** Nothing has been made, or is being made, from these values, so its tasks may be given others. */
  readonly isFree: boolean;
}

export interface Assignment<Held> {
  readonly values: TableRow;
  /** Absent for a row that needs tasks of its own. */
  readonly holder?: Held;
}

interface Entry<Held = unknown> {
  readonly cells: readonly string[];
  readonly position: number;
  /** Absent for a row of the table as it now is, or one that the batch left out. */
  readonly held?: Held;
}

type Key = (entry: Entry) => string;

/**
 * The rows that the batch now has. Of several `held` with the same values, the first are kept. `earlier` is the table
 * as it was, for a batch that took only some of its rows, and so takes none but those and what they have been changed to.
 */
export function assignRows<Held extends HeldRow>(
  table: readonly TableRow[],
  held: readonly Held[],
  earlier?: readonly TableRow[],
): Assignment<Held>[] {
  const columns = Object.keys(table[0] ?? {});
  const entryOf = (values: TableRow, position: number): Entry<Held> => ({
    position,
    cells: columns.map((name) => JSON.stringify(values[name] ?? null)),
  });
  const whole: Key = ({ cells }) => String(cells);
  const rows = table.map(entryOf);
  const own = held.map((row) => ({ ...entryOf(row.values, Number(row.index) - 1), held: row }));
  const before = pairUp(own, earlier?.map(entryOf) ?? [], [whole]);
  const known = [
    ...own.map((entry) => ({ ...entry, position: before.pairs.get(entry)?.position ?? entry.position })),
    ...before.right,
  ];

  const same = pairUp(known, rows, [whole]);
  const isInPlace = [...same.pairs.keys()].every((entry) => String(rows[entry.position]?.cells) === whole(entry));
  const place: Key = ({ position }) => String(position);
  const butOne =
    columns.length > 1
      ? columns.map(
          (_, column): Key =>
            ({ cells }) =>
              String(cells.toSpliced(column, 1)),
        )
      : [];
  const gone = earlier ? same.left : same.left.filter((entry) => entry.held?.isFree);
  const edits = pairUp(gone, same.right, [...(isInPlace ? [place] : []), ...butOne]);
  if (earlier) requireCertain(edits);
  const rest = pairUp(edits.left, edits.right, [() => ""]);

  const formers = new Map([...same.pairs, ...edits.pairs, ...rest.pairs].map(([former, row]) => [row, former]));
  return rows.flatMap((row) => {
    const former = formers.get(row);
    if (earlier && !former?.held) return [];
    const isKept = former && (same.pairs.has(former) || former.held?.isFree);
    return { values: table[row.position] ?? {}, holder: isKept ? former.held : undefined };
  });
}

/** In a whole table a wrong guess costs a task its index. Here it would run a row that the user had left out. */
function requireCertain({ left: gone, right: added }: Pairing<Entry, Entry>): void {
  const own = gone.filter(({ held }) => held).length;
  if (own === 0 || added.length === 0 || (own === gone.length && added.length <= own)) return;
  throw new BrokerError(
    "conflict",
    "the batch took only some rows, and it cannot be told which of the new rows are theirs",
    {
      suggestion: "mend its rows where they stood and rerun, before you sort the table or add to it",
    },
  );
}

export interface Pairing<Left, Right> {
  readonly pairs: ReadonlyMap<Left, Right>;
  readonly left: readonly Left[];
  readonly right: readonly Right[];
}

/** Pairs, in order, the items that agree in the first key, then of the others those that agree in the next, and so on. */
export function pairUp<Left, Right>(
  lefts: readonly Left[],
  rights: readonly Right[],
  keys: readonly ((item: Left | Right) => string | undefined)[],
): Pairing<Left, Right> {
  const pairs = new Map<Left, Right>();
  let [left, right] = [lefts, rights];
  for (const keyOf of keys) {
    const waiting = groupBy(right.toReversed(), keyOf);
    waiting.delete(undefined);
    for (const item of left) {
      const partner = waiting.get(keyOf(item))?.pop();
      if (partner !== undefined) pairs.set(item, partner);
    }
    const taken = new Set(pairs.values());
    [left, right] = [left.filter((item) => !pairs.has(item)), right.filter((item) => !taken.has(item))];
  }
  return { pairs, left, right };
}
