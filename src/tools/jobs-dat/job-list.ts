import { existsSync } from "node:fs";
import { openSqlite, type SqliteDatabase } from "../../io/sqlite.ts";
import {
  COLUMNS,
  EMIES_INTERFACE,
  escapeValue,
  type ListedJob,
  listedJobOf,
  REST_INTERFACE,
  type Row,
  restUriOf,
  rowOf,
  spellingsOf,
} from "./rows.ts";

/** The A-REX jobs in an ARC job list, or only those with these URIs or names. A missing list is empty. */
export async function readJobList(path: string, refs?: readonly string[]): Promise<ListedJob[]> {
  if (!existsSync(path)) return [];
  return withDatabase(path, (database) => {
    if (columnsOf(database).length === 0) return [];
    const select = `SELECT * FROM jobs WHERE managementinterfacename IN ('${REST_INTERFACE}', '${EMIES_INTERFACE}')`;
    const named = (column: string, values: readonly string[]): Row[] =>
      values.length === 0
        ? []
        : database.query(`${select} AND ${column} IN (SELECT value FROM json_each(?))`, [asJson(values)]);
    if (!refs) return database.query<Row>(select).map(listedJobOf);
    // Names have no index, so a URI must not be looked up as one.
    const names = refs.filter((ref) => !ref.startsWith("https://"));
    return [...named("id", refs.map(restUriOf).flatMap(spellingsOf)), ...named("name", names)].map(listedJobOf);
  });
}

export interface JobListChange {
  /** A job that is listed already keeps its row. */
  readonly add?: readonly ListedJob[];
  readonly remove?: readonly string[];
  /** Otherwise only a file that is a job list already is changed. */
  readonly mayCreate?: boolean;
}

export async function changeJobList(path: string, change: JobListChange): Promise<void> {
  const { add = [], remove = [], mayCreate = add.length > 0 } = change;
  if (!mayCreate && !existsSync(path)) return;
  await withDatabase(path, (database) => {
    if (!mayCreate && columnsOf(database).length === 0) return;
    database.transaction(() => {
      database.script(`
        CREATE TABLE IF NOT EXISTS jobs(${COLUMNS.join(", ")}, UNIQUE(id));
        CREATE INDEX IF NOT EXISTS serviceinformationhost ON jobs(serviceinformationhost)`);
      database.query("DELETE FROM jobs WHERE id IN (SELECT value FROM json_each(?))", [
        asJson(remove.flatMap(spellingsOf)),
      ]);
      // Lists from older clients have fewer columns, and upgrading them is ARC's business.
      const present = new Set(columnsOf(database));
      const columns = COLUMNS.filter((column) => present.has(column));
      const insert = `INSERT INTO jobs(${columns.join(", ")}) VALUES (${columns.map(() => "?").join(", ")})`;
      const isListed = ({ uri }: ListedJob): boolean =>
        database.query("SELECT 1 FROM jobs WHERE id IN (?, ?, ?)", spellingsOf(uri).map(escapeValue)).length > 0;
      for (const row of add.filter((job) => !isListed(job)).map(rowOf)) {
        database.query(
          insert,
          columns.map((column) => row[column] ?? ""),
        );
      }
    });
  });
}

/** ARC's tools delete and recreate the file, so it is never kept open. */
async function withDatabase<Result>(path: string, use: (database: SqliteDatabase) => Result): Promise<Result> {
  const database = await openSqlite(path);
  try {
    return use(database);
  } finally {
    database.close();
  }
}

function columnsOf(database: SqliteDatabase): string[] {
  return database.query<{ name: string }>("SELECT name FROM pragma_table_info('jobs')").map(({ name }) => name);
}

function asJson(values: readonly string[]): string {
  return JSON.stringify(values.map(escapeValue));
}
