import { BrokerError } from "../../../model/errors.ts";
import { decodeRecord, encodeRecord } from "../codec.ts";
import { runTables } from "./runs.ts";
import type { Dialect, Row, SqlDatabase, Transaction } from "./sql.ts";
import { putTasks, selectTasks, storedFor, storedTaskOf } from "./statements.ts";
import { summaryTables } from "./summaries.ts";

/** Each entry takes the schema one version further. Append only: stores in use have run the earlier ones. */
const MIGRATIONS: readonly ((dialect: Dialect) => readonly string[])[] = [
  ({ keyType, serialKeyType }) => [
    `CREATE TABLE arcbroker_tasks (
      id ${keyType} PRIMARY KEY, owner TEXT NOT NULL, state TEXT NOT NULL, version INTEGER NOT NULL, body TEXT NOT NULL
    )`,
    // With the state last, a page of tasks in any set of states comes straight from an index, already in order.
    "CREATE INDEX arcbroker_tasks_by_owner ON arcbroker_tasks (owner, id, state)",
    "CREATE INDEX arcbroker_tasks_by_id ON arcbroker_tasks (id, state)",
    `CREATE TABLE arcbroker_labels (task ${keyType} NOT NULL, label ${keyType} NOT NULL, PRIMARY KEY (task, label))`,
    "CREATE INDEX arcbroker_labels_by_label ON arcbroker_labels (label, task)",
    `CREATE TABLE arcbroker_outcomes (position ${serialKeyType}, body TEXT NOT NULL)`,
    `CREATE TABLE arcbroker_documents (key ${keyType} PRIMARY KEY, version INTEGER NOT NULL, body TEXT NOT NULL)`,
  ],
  summaryTables,
  (dialect) => [
    // Earlier releases look at the version only as they start. Under new names, one that still runs can write nothing.
    "ALTER TABLE arcbroker_tasks RENAME TO arcbroker_records",
    "ALTER TABLE arcbroker_documents RENAME TO arcbroker_notes",
    // Nor must anything be held for such an agent.
    "DELETE FROM arcbroker_notes WHERE key LIKE 'lease/%'",
    "ALTER TABLE arcbroker_summaries ADD COLUMN standing TEXT",
    "DROP INDEX arcbroker_tally",
    `CREATE INDEX arcbroker_tally ON arcbroker_summaries
      (owner, campaign, state, site, cause, standing, ended_at, created_at, started_at, cleaned_at, task)`,
    ...runTables(dialect),
    "DROP INDEX arcbroker_tasks_by_id",
    "CREATE INDEX arcbroker_records_by_state ON arcbroker_records (state, owner, id)",
    // A record lists its own labels, so that they need be kept in only one order.
    "ALTER TABLE arcbroker_records ADD COLUMN labels TEXT NOT NULL DEFAULT '[]'",
    "DROP TABLE arcbroker_labels",
    `CREATE TABLE arcbroker_labels (
      label ${dialect.keyType} NOT NULL, task ${dialect.keyType} NOT NULL, PRIMARY KEY (label, task)
    ) ${dialect.keyOnly}`,
  ],
];

const TASKS_PER_PAGE = 500;

const READ_VERSION = "SELECT max(version) AS version FROM arcbroker_schema";

/** Writes nothing to a store that is up to date. */
export async function migrate(database: SqlDatabase): Promise<void> {
  const isSetUp = (await database.read([database.dialect.findSchema])).length > 0;
  const [row] = isSetUp ? await database.read([READ_VERSION]) : [];
  if (row?.version !== MIGRATIONS.length) await database.write(upgrade(database));
}

function* upgrade({ name, dialect }: SqlDatabase): Transaction<void> {
  yield ["CREATE TABLE IF NOT EXISTS arcbroker_schema (version INTEGER NOT NULL)"];
  const found = yield* readVersion(name);
  for (const [index, migration] of MIGRATIONS.slice(found).entries()) {
    for (const sql of migration(dialect)) yield [sql];
    yield ["INSERT INTO arcbroker_schema VALUES ($1)", found + index + 1];
  }
  if (found < MIGRATIONS.length) yield* reindex(dialect);
}

/** A newer arcbroker may have upgraded the store since it was opened, so every write looks again. */
export function* unlessUpgraded<Result>(name: string, transaction: Transaction<Result>): Transaction<Result> {
  yield* readVersion(name);
  return yield* transaction;
}

function* readVersion(name: string): Transaction<number> {
  const [row] = yield [READ_VERSION];
  const version = Number(row?.version ?? 0);
  if (version <= MIGRATIONS.length) return version;
  const message = `${name} has schema version ${version}, and this arcbroker reads up to ${MIGRATIONS.length}`;
  throw new BrokerError("unsupported", message, { suggestion: "upgrade arcbroker" });
}

/** Labels and summaries follow from the records, so whatever a version adds to them is made from those. */
function* reindex(dialect: Dialect): Transaction<void> {
  for (let after: string | undefined = ""; after !== undefined; ) {
    const rows: readonly Row[] = yield selectTasks(dialect, { after, oldestFirst: true, limit: TASKS_PER_PAGE });
    const stored = rows.map(storedTaskOf);
    const tasks = stored.flatMap((row) => {
      const record = decodeRecord(row);
      return typeof record === "string" ? [] : { ...encodeRecord(record), body: row.body };
    });
    yield* putTasks(tasks, yield* storedFor(dialect, tasks));
    after = stored[TASKS_PER_PAGE - 1]?.id;
  }
}
