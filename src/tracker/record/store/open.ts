import { existsSync } from "node:fs";
import { BrokerError, failureOf } from "../../../model/errors.ts";
import { parseUnlessDamaged } from "./json.ts";
import { connectPostgres } from "./postgres.ts";
import { migrate, unlessUpgraded } from "./schema.ts";
import type { Dialect, Row, SqlDatabase, Statement, Transaction } from "./sql.ts";
import { connectSqlite } from "./sqlite.ts";
import {
  addOutcomes,
  addTasks,
  putDocument,
  removeTasks,
  selectLabels,
  selectTasks,
  storedTaskOf,
  updateTasks,
} from "./statements.ts";
import type { Store } from "./store.ts";
import { createSummaries } from "./summaries.ts";

/** A `postgres://` URL, or the path of an SQLite file. It connects when first used, and only a write makes the file. */
export function openStore(location: string): Store {
  if (/^postgres(ql)?:\/\//i.test(location)) return createSqlStore(() => connectPostgres(location));
  const scheme = /^([a-z][a-z0-9+.-]*):\/\//i.exec(location)?.[1];
  if (scheme) {
    const suggestion = "give the path of a file, or a postgres:// URL";
    throw new BrokerError("unsupported", `there is no store of the kind ${scheme}://`, { suggestion });
  }
  return createSqlStore(
    () => connectSqlite(location),
    () => existsSync(location),
  );
}

function createSqlStore(connect: () => Promise<SqlDatabase>, exists = (): boolean => true): Store {
  let connection: Promise<SqlDatabase> | undefined;

  function open(): Promise<SqlDatabase> {
    connection ??= connectAndMigrate(connect).catch((error) => {
      connection = undefined;
      throw error;
    });
    return connection;
  }

  async function read(statementOf: (dialect: Dialect) => Statement): Promise<readonly Row[]> {
    if (!connection && !exists()) return [];
    const database = await open();
    return database.read(statementOf(database.dialect));
  }

  async function write<Result>(transactionOf: (dialect: Dialect) => Transaction<Result>): Promise<Result> {
    const database = await open();
    return database.write(unlessUpgraded(database.name, transactionOf(database.dialect)));
  }

  /** A store that cannot be shrunk now, as on a full disk, is as sound as it was. */
  async function shrink(): Promise<void> {
    await (await open()).shrink?.().catch(failureOf);
  }

  return {
    add: (tasks, unlessLabels = []) => write((dialect) => addTasks(dialect, [tasks], unlessLabels)),
    addPages: (pages, unlessLabels = []) => write((dialect) => addTasks(dialect, pages, unlessLabels)),
    update: (tasks) => write((dialect) => updateTasks(dialect, tasks)),
    remove: (tasks) => write((dialect) => removeTasks(dialect, tasks)),
    async find(filter) {
      return (await read((dialect) => selectTasks(dialect, filter))).map(storedTaskOf);
    },
    async labelsInUse(labels) {
      return (await read((dialect) => selectLabels(dialect, labels))).map(({ label }) => String(label));
    },
    async versions(filter) {
      const rows = await read((dialect) => selectTasks(dialect, filter, "id, version"));
      return rows.map(({ id, version }) => ({ id: String(id), version: Number(version) }));
    },
    async count(owner) {
      const sql = "SELECT state, count(*) AS tasks FROM arcbroker_records WHERE owner = $1 GROUP BY state";
      return Object.fromEntries((await read(() => [sql, owner])).map(({ state, tasks }) => [state, Number(tasks)]));
    },
    async owners() {
      const rows = await read(() => ["SELECT DISTINCT owner FROM arcbroker_records"]);
      return rows.map(({ owner }) => String(owner));
    },
    addOutcomes: (outcomes, keep) => write((dialect) => addOutcomes(dialect, outcomes, keep)),
    async outcomes(limit) {
      const sql = "SELECT body FROM arcbroker_outcomes ORDER BY position DESC LIMIT CAST($1 AS BIGINT)";
      return (await read(() => [sql, limit])).flatMap(({ body }) => parseUnlessDamaged(body) ?? []).reverse();
    },
    async documents(keyPrefix) {
      const sql = "SELECT key, version, body FROM arcbroker_notes WHERE key >= $1 AND key < $2 ORDER BY key";
      const rows = await read(() => [sql, keyPrefix, `${keyPrefix}\u{10FFFF}`]);
      return rows.map(({ key, version, body }) => ({
        key: String(key),
        version: Number(version),
        value: parseUnlessDamaged(body),
      }));
    },
    putDocument: (key, value, expectedVersion) => write(() => putDocument(key, value, expectedVersion)),
    summaries: createSummaries({ read, write, shrink }),
    async close() {
      const database = await connection?.catch(() => undefined);
      connection = undefined;
      await database?.close();
    },
  };
}

async function connectAndMigrate(connect: () => Promise<SqlDatabase>): Promise<SqlDatabase> {
  const database = await connect();
  try {
    await migrate(database);
    return database;
  } catch (error) {
    await database.close();
    throw error;
  }
}
