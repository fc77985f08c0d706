import { byId } from "../../../model/collections.ts";
import type { Outcome } from "../../../model/history.ts";
import { idsOf } from "../../../model/task.ts";
import { parseUnlessDamaged } from "./json.ts";
import { putRuns } from "./runs.ts";
import { createBinder, type Dialect, type Row, type Statement, type Transaction, withRows } from "./sql.ts";
import type { IndexedTask, StoredTask, TaskFilter } from "./store.ts";
import { markCleaned, putSummaries } from "./summaries.ts";

export function selectTasks(dialect: Dialect, filter: TaskFilter, columns = "id, version, body"): Statement {
  // Choosing the IDs first keeps the rows of all other tasks unread.
  const [chosen, ...parameters] = selectIds(dialect, filter);
  return [`SELECT ${columns} FROM arcbroker_records WHERE id IN (${chosen}) ${orderOf(filter)}`, ...parameters];
}

export function selectLabels(dialect: Dialect, labels: readonly string[]): Statement {
  const { parameters, anyOf } = createBinder(dialect);
  return [`SELECT label FROM arcbroker_labels WHERE label ${anyOf(labels)}`, ...parameters];
}

/** SQLite has no statistics to choose an index by, so each kind of filter is written in the way that leads it to the right one. */
function selectIds(dialect: Dialect, filter: TaskFilter): Statement {
  const { parameters, bind, anyOf } = createBinder(dialect);
  const { owner, ids, labels, states, before, after, limit } = filter;
  // The tasks that have one label, or one state, are in order there, so a page of them is found without reading the rest.
  const [label] = labels?.length === 1 && !ids ? labels : [];
  const [tables, key] =
    label === undefined ? ["arcbroker_records", "id"] : ["arcbroker_labels CROSS JOIN arcbroker_records", "task"];
  const conditions = [
    label === undefined
      ? labels && `id IN (SELECT task FROM arcbroker_labels WHERE label ${anyOf(labels)})`
      : `label = ${bind(label)} AND id = task`,
    owner !== undefined && `owner = ${bind(owner)}`,
    ids && `id ${anyOf(ids)}`,
    before !== undefined && `${key} < ${bind(before)}`,
    after !== undefined && `${key} > ${bind(after)}`,
  ].filter(Boolean);
  const most = limit === undefined ? undefined : `LIMIT CAST(${bind(limit)} AS BIGINT)`;
  const page = (by: string): string => (most ? `${orderOf(filter, by)} ${most}` : "");
  const where = (last: string): string =>
    `SELECT id FROM ${tables} WHERE ${[...conditions, last].join(" AND ")} ${page(key)}`;
  if (ids || labels || !states?.length) return [where(states ? `state || '' ${anyOf(states)}` : "TRUE"), ...parameters];
  const parts = [...new Set(states)].map((state) => `SELECT * FROM (${where(`state = ${bind(state)}`)}) AS part`);
  return [`${parts.join(" UNION ALL ")} ${page("id")}`, ...parameters];
}

function orderOf({ oldestFirst }: TaskFilter, key = "id"): string {
  return `ORDER BY ${key} ${oldestFirst ? "ASC" : "DESC"}`;
}

export function storedTaskOf({ id, version, body }: Row): StoredTask {
  return { id: String(id), version: Number(version), body: String(body) };
}

export function* addTasks(
  dialect: Dialect,
  pages: Iterable<readonly IndexedTask[]>,
  unlessLabels: readonly string[],
): Transaction<boolean> {
  if (unlessLabels.length > 0 && (yield selectLabels(dialect, unlessLabels)).length > 0) return false;
  for (const tasks of pages) yield* putTasks(tasks);
  return true;
}

export function* updateTasks(dialect: Dialect, tasks: readonly IndexedTask[]): Transaction<string[]> {
  const stored = yield* storedFor(dialect, tasks);
  const next = [...byId(tasks).values()].filter(({ id, version }) => stored.get(id)?.version === version - 1);
  yield* putTasks(next, stored);
  return idsOf(next);
}

export function* removeTasks(
  dialect: Dialect,
  tasks: readonly Pick<StoredTask, "id" | "version">[],
): Transaction<string[]> {
  const stored = yield* storedFor(dialect, tasks);
  const ids = idsOf(tasks.filter(({ id, version }) => stored.get(id)?.version === version));
  yield [
    `DELETE FROM arcbroker_records WHERE id IN (SELECT value FROM ${dialect.stringsOf("$1")})`,
    JSON.stringify(ids),
  ];
  yield* putLabels(
    ids.map((id) => ({ id, labels: [] })),
    stored,
  );
  yield markCleaned(dialect, ids);
  return ids;
}

export function* addOutcomes(dialect: Dialect, outcomes: readonly Outcome[], keep: number): Transaction<void> {
  yield [
    `INSERT INTO arcbroker_outcomes (body) SELECT value FROM ${dialect.stringsOf("$1")}`,
    JSON.stringify(outcomes.map((outcome) => JSON.stringify(outcome))),
  ];
  yield [
    `DELETE FROM arcbroker_outcomes WHERE position <=
     (SELECT position FROM arcbroker_outcomes ORDER BY position DESC LIMIT 1 OFFSET CAST($1 AS BIGINT))`,
    keep,
  ];
}

export function* putDocument(key: string, value: unknown, expectedVersion: number): Transaction<boolean> {
  const [stored] = yield ["SELECT version FROM arcbroker_notes WHERE key = $1", key];
  if ((stored?.version ?? 0) !== expectedVersion) return false;
  if (stored) yield ["DELETE FROM arcbroker_notes WHERE key = $1", key];
  if (value !== undefined) {
    yield ["INSERT INTO arcbroker_notes VALUES ($1, $2, $3)", key, expectedVersion + 1, JSON.stringify(value)];
  }
  return true;
}

/** By ID, with the labels as a JSON array. */
type Stored = ReadonlyMap<string, { readonly version: number; readonly labels: string }>;

/** It holds until the transaction ends, as writers take turns. */
export function* storedFor(dialect: Dialect, tasks: readonly Pick<StoredTask, "id">[]): Transaction<Stored> {
  const { parameters, anyOf } = createBinder(dialect);
  const rows = yield [
    `SELECT id, version, labels FROM arcbroker_records WHERE id ${anyOf(idsOf(tasks))}`,
    ...parameters,
  ];
  return new Map(
    rows.map(({ id, version, labels }) => [String(id), { version: Number(version), labels: String(labels) }]),
  );
}

/** New tasks, or else those that replace the `stored` ones. */
export function* putTasks(tasks: readonly IndexedTask[], stored?: Stored): Transaction<void> {
  const replacing = `ON CONFLICT (id) DO UPDATE SET
    state = excluded.state, version = excluded.version, body = excluded.body, labels = excluded.labels`;
  yield* withRows(
    tasks.map(({ id, owner, state, version, body, labels }) => [
      id,
      owner,
      state,
      version,
      body,
      JSON.stringify(labels),
    ]),
    (values) =>
      `INSERT INTO arcbroker_records (id, owner, state, version, body, labels) ${values} ${stored ? replacing : ""}`,
  );
  yield* putLabels(tasks, stored);
  yield* putSummaries(tasks);
  yield* putRuns(tasks);
}

/** Writes only the difference, as most changes to a task leave most of its labels alone. */
function* putLabels(tasks: readonly Pick<IndexedTask, "id" | "labels">[], stored?: Stored): Transaction<void> {
  const [added, removed]: [string[][], string[][]] = [[], []];
  for (const { id, labels } of tasks) {
    const spare = new Set<string>(parseUnlessDamaged(stored?.get(id)?.labels ?? "[]"));
    for (const label of labels) if (!spare.delete(label)) added.push([label, id]);
    for (const label of spare) removed.push([label, id]);
  }
  yield* withRows(added, (values) => `INSERT INTO arcbroker_labels (label, task) ${values} ON CONFLICT DO NOTHING`);
  yield* withRows(
    removed,
    (values) =>
      `DELETE FROM arcbroker_labels WHERE (label, task) IN (SELECT column1, column2 FROM (${values}) AS given)`,
  );
}
