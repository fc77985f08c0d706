import { chunksOf } from "../../model/collections.ts";
import type { Outcome } from "../../model/history.ts";
import { createBinder, type Dialect, type Row, type Statement, type Transaction } from "./sql.ts";
import type { IndexedTask, StoredTask, TaskFilter } from "./store.ts";
import { markCleaned, putSummaries } from "./summaries.ts";

// Lists travel as one JSON parameter, so a statement's text does not depend on how many there are.
const TASKS_PER_STATEMENT = 500;
const VERSION = "CAST(value ->> 'version' AS INTEGER)";

export function selectTasks(dialect: Dialect, filter: TaskFilter): Statement {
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
  const order = `ORDER BY id ${filter.oldestFirst ? "ASC" : "DESC"}`;
  // Choosing the IDs first keeps the bodies of all other tasks unread.
  const chosen = `SELECT id FROM arcbroker_tasks WHERE ${conditions.filter(Boolean).join(" AND ") || "TRUE"}
    ${limit === undefined ? "" : `${order} LIMIT CAST(${bind(limit)} AS BIGINT)`}`;
  return [`SELECT id, version, body FROM arcbroker_tasks WHERE id IN (${chosen}) ${order}`, ...parameters];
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
  for (const chunk of chunksOf(tasks, TASKS_PER_STATEMENT)) {
    yield [
      `INSERT INTO arcbroker_tasks (id, owner, state, version, body)
       SELECT value ->> 'id', value ->> 'owner', value ->> 'state', ${VERSION}, value ->> 'body'
       FROM ${dialect.objectsOf("$1")}`,
      rowsOf(chunk),
    ];
    yield* index(dialect, chunk);
  }
  return true;
}

export function* updateTasks(dialect: Dialect, tasks: readonly IndexedTask[]): Transaction<string[]> {
  const updated: string[] = [];
  for (const chunk of chunksOf(tasks, TASKS_PER_STATEMENT)) {
    const ids = idsOf(
      yield [
        `UPDATE arcbroker_tasks SET state = value ->> 'state', version = version + 1, body = value ->> 'body'
         FROM ${dialect.objectsOf("$1")}
         WHERE arcbroker_tasks.id = value ->> 'id' AND version + 1 = ${VERSION} RETURNING arcbroker_tasks.id AS id`,
        rowsOf(chunk),
      ],
    );
    const isUpdated = new Set(ids);
    yield removeLabels(dialect, ids);
    yield* index(
      dialect,
      chunk.filter(({ id }) => isUpdated.has(id)),
    );
    updated.push(...ids);
  }
  return updated;
}

export function* removeTasks(
  dialect: Dialect,
  tasks: readonly Pick<StoredTask, "id" | "version">[],
): Transaction<string[]> {
  const ids = idsOf(
    yield [
      `DELETE FROM arcbroker_tasks
       WHERE (id, version) IN (SELECT value ->> 'id', ${VERSION} FROM ${dialect.objectsOf("$1")}) RETURNING id`,
      JSON.stringify(tasks.map(({ id, version }) => ({ id, version }))),
    ],
  );
  yield removeLabels(dialect, ids);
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
  const [stored] = yield ["SELECT version FROM arcbroker_documents WHERE key = $1", key];
  if ((stored?.version ?? 0) !== expectedVersion) return false;
  if (stored) yield ["DELETE FROM arcbroker_documents WHERE key = $1", key];
  if (value !== undefined) {
    yield ["INSERT INTO arcbroker_documents VALUES ($1, $2, $3)", key, expectedVersion + 1, JSON.stringify(value)];
  }
  return true;
}

function rowsOf(tasks: readonly IndexedTask[]): string {
  return JSON.stringify(tasks.map(({ id, owner, state, version, body }) => ({ id, owner, state, version, body })));
}

export function* index(dialect: Dialect, tasks: readonly IndexedTask[]): Transaction<void> {
  yield addLabels(dialect, tasks);
  yield putSummaries(dialect, tasks);
}

function addLabels(dialect: Dialect, tasks: readonly IndexedTask[]): Statement {
  return [
    `INSERT INTO arcbroker_labels SELECT value ->> 'id', value ->> 'label' FROM ${dialect.objectsOf("$1")}`,
    JSON.stringify(tasks.flatMap(({ id, labels }) => labels.map((label) => ({ id, label })))),
  ];
}

export function removeLabels(dialect: Dialect, ids: readonly string[]): Statement {
  return [
    `DELETE FROM arcbroker_labels WHERE task IN (SELECT value FROM ${dialect.stringsOf("$1")})`,
    JSON.stringify(ids),
  ];
}

function idsOf(rows: readonly Row[]): string[] {
  return rows.map(({ id }) => String(id));
}
