import type { TaskFilter } from "./store/store.ts";

const MANY = 500;

interface Span {
  readonly members: ReadonlySet<string>;
  readonly after: string;
  readonly before: string;
}

/** A wait gives the same list in each of its rounds. */
const spans = new WeakMap<readonly string[], Span>();

/**
 * For a page from among very many IDs, whose list would cost the store more than the page does. They are nearly always
 * whole batches, with no other task between them, so the store is first asked for their span alone.
 */
export async function findInSpan<Row extends { readonly id: string }>(
  filter: TaskFilter,
  find: (filter: TaskFilter) => Promise<readonly Row[]>,
): Promise<readonly Row[]> {
  const { ids, after = "", before, limit } = filter;
  if (!ids || ids.length <= MANY || limit === undefined) return find(filter);
  const span = spans.get(ids) ?? spanOf(ids);
  spans.set(ids, span);
  const bounds = { after: [after, span.after].sort()[1], before: before ?? span.before };
  const rows = await find({ ...filter, ids: undefined, ...bounds });
  return rows.every(({ id }) => span.members.has(id)) ? rows : find(filter);
}

function spanOf(ids: readonly string[]): Span {
  const sorted = ids.toSorted();
  const [first = "", last = ""] = [sorted[0], sorted.at(-1)];
  return { members: new Set(ids), after: first.slice(0, -1), before: `${last} ` };
}
