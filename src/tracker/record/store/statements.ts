import type { Outcome } from "../../../model/history.ts";
import { putRuns } from "./runs.ts";
import { createBinder, type Dialect, type Row, type Statement, type Transaction, withRows } from "./sql.ts";
import type { IndexedTask, StoredTask, TaskFilter } from "./store.ts";
import { markCleaned, putSummaries } from "./summaries.ts";

export function selectTasks(dialect: Dialect, filter: TaskFilter): Statement {
  // Choosing the IDs first keeps the bodies of all other tasks unread.
  const [chosen, ...parameters] = select(dialect, "id", filter);
  return [`SELECT id, version, body FROM arcbroker_records WHERE id IN (${chosen}) ${orderOf(filter)}`, ...parameters];
}

export function selectVersions(dialect: Dialect, filter: TaskFilter): Statement {
  const [chosen, ...parameters] = select(dialect, "id, version", filter);
  return [`SELECT id, version FROM (${chosen}) AS chosen ${orderOf(filter)}`, ...parameters];
}

export function selectLabels(dialect: Dialect, labels: readonly string[]): Statement {
  const { parameters, anyOf } = createBinder(dialect);
  return [`SELECT label FROM arcbroker_labels WHERE label ${anyOf(labels)}`, ...parameters];
}

function select(dialect: Dialect, columns: string, filter: TaskFilter): Statement {
  const { parameters, bind, anyOf } = createBinder(dialect);
  const { owner, ids, labels, states, before, after, limit } = filter;
  const conditions = [
    owner !== undefined && `owner = ${bind(owner)}`,
    ids && `id ${anyOf(ids)}`,
    labels && `id IN (SELECT task FROM arcbroker_labels WHERE label ${anyOf(labels)})`,
    states && `state ${anyOf(states)}`,
    before !== undefined && `id < ${bind(before)}`,
    after !== undefined && `id > ${bind(after)}`,
  ];
  const sql = `SELECT ${columns} FROM arcbroker_records WHERE ${conditions.filter(Boolean).join(" AND ") || "TRUE"}
    ${limit === undefined ? "" : `${orderOf(filter)} LIMIT CAST(${bind(limit)} AS BIGINT)`}`;
  return [sql, ...parameters];
}

function orderOf({ oldestFirst }: TaskFilter): string {
  return `ORDER BY id ${oldestFirst ? "ASC" : "DESC"}`;
}

export function storedTaskOf({ id, version, body }: Row): StoredTask {
  return { id: String(id), version: Number(version), body: String(body) };
}

export function* addTasks(
  dialect: Dialect,
  tasks: readonly IndexedTask[],
  unlessLabels: readonly string[],
): Transaction<boolean> {
  const taken = yield [
    `SELECT 1 FROM arcbroker_labels WHERE label IN (SELECT value FROM ${dialect.stringsOf("$1")}) LIMIT 1`,
    JSON.stringify(unlessLabels),
  ];
  if (taken.length > 0) return false;
  yield* withRows(
    tasks.map(({ id, owner, state, version, body }) => [id, owner, state, version, body]),
    (values) => `INSERT INTO arcbroker_records (id, owner, state, version, body) ${values}`,
  );
  yield* index(dialect, tasks);
  return true;
}

export function* updateTasks(dialect: Dialect, tasks: readonly IndexedTask[]): Transaction<string[]> {
  const rows = yield* withRows(
    tasks.map(({ id, version, state, body }) => [id, version, state, body]),
    (values) => `UPDATE arcbroker_records SET state = column3, version = version + 1, body = column4
      FROM (${values}) AS given WHERE id = column1 AND version + 1 = CAST(column2 AS INTEGER) RETURNING id`,
  );
  const ids = new Set(idsOf(rows));
  yield* index(
    dialect,
    tasks.filter(({ id }) => ids.has(id)),
  );
  return [...ids];
}

export function* removeTasks(
  dialect: Dialect,
  tasks: readonly Pick<StoredTask, "id" | "version">[],
): Transaction<string[]> {
  const rows = yield* withRows(
    tasks.map(({ id, version }) => [id, version]),
    (values) => `DELETE FROM arcbroker_records
      WHERE (id, version) IN (SELECT column1, CAST(column2 AS INTEGER) FROM (${values}) AS given) RETURNING id`,
  );
  const ids = idsOf(rows);
  yield [
    `DELETE FROM arcbroker_labels WHERE task IN (SELECT value FROM ${dialect.stringsOf("$1")})`,
    JSON.stringify(ids),
  ];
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

export function* index(dialect: Dialect, tasks: readonly IndexedTask[]): Transaction<void> {
  yield* putLabels(dialect, tasks);
  yield* putSummaries(tasks);
  yield* putRuns(tasks);
}

/** Writes only the difference, as most changes to a task leave most of its labels alone. */
function* putLabels(dialect: Dialect, tasks: readonly IndexedTask[]): Transaction<void> {
  const rows = yield [
    `SELECT task, ${dialect.arrayOf("label")} AS labels FROM arcbroker_labels
     WHERE task IN (SELECT value FROM ${dialect.stringsOf("$1")}) GROUP BY task`,
    JSON.stringify(tasks.map(({ id }) => id)),
  ];
  const stored = new Map(rows.map(({ task, labels }) => [task, String(labels)]));
  const [added, removed]: [string[][], string[][]] = [[], []];
  for (const { id, labels } of tasks) {
    const spare = new Set<string>(JSON.parse(stored.get(id) ?? "[]"));
    for (const label of labels) if (!spare.delete(label)) added.push([id, label]);
    for (const label of spare) removed.push([id, label]);
  }
  yield* withRows(added, (values) => `INSERT INTO arcbroker_labels ${values}`);
  yield* withRows(
    removed,
    (values) =>
      `DELETE FROM arcbroker_labels WHERE (task, label) IN (SELECT column1, column2 FROM (${values}) AS given)`,
  );
}

function idsOf(rows: readonly Row[]): string[] {
  return rows.map(({ id }) => String(id));
}
