import { existsSync } from "node:fs";
import { openSqlite, type SqliteDatabase } from "../../io/disk/sqlite.ts";
import {
  COLUMNS,
  cellsOf,
  EMIES_INTERFACE,
  escapeValue,
  type ListedJob,
  listedJobOf,
  listedUriOf,
  REST_INTERFACE,
  type Row,
  restUriOf,
  spellingsOf,
} from "./rows.ts";

const IN_LIST = "IN (SELECT value FROM json_each(?))";
const OF_AREX = `managementinterfacename IN ('${REST_INTERFACE}', '${EMIES_INTERFACE}')`;

/** The URIs of the A-REX jobs in an ARC job list. A missing list is empty. */
export function readListedUris(path: string): Promise<string[]> {
  return reading(path, (database) =>
    database.query<Row>(`SELECT id FROM jobs WHERE ${OF_AREX}`).map(({ id }) => listedUriOf(id)),
  );
}

/** Its A-REX jobs, or only those with these URIs or names. */
export function readJobList(path: string, refs?: readonly string[]): Promise<ListedJob[]> {
  return reading(path, (database) => {
    const select = `SELECT * FROM jobs WHERE ${OF_AREX}`;
    if (!refs) return database.query<Row>(select).map(listedJobOf);
    const named = (column: string, values: readonly string[]): Row[] =>
      values.length === 0 ? [] : database.query(`${select} AND ${column} ${IN_LIST}`, [asJson(values)]);
    // Names have no index, so a URI must not be looked up as one.
    const names = refs.filter((ref) => !ref.startsWith("https://"));
    return [...named("id", refs.map(restUriOf).flatMap(spellingsOf)), ...named("name", names)].map(listedJobOf);
  });
}

async function reading<Item>(path: string, read: (database: SqliteDatabase) => Item[]): Promise<Item[]> {
  return existsSync(path)
    ? withDatabase(path, (database) => (columnsOf(database).length > 0 ? read(database) : []))
    : [];
}

export interface JobListChange {
  /** By URI. A job that is listed already keeps its row, and is not described. */
  readonly add?: ReadonlyMap<string, () => ListedJob>;
  readonly remove?: readonly string[];
  /** Otherwise only a file that is a job list already is changed. */
  readonly mayCreate?: boolean;
}

export async function changeJobList(path: string, change: JobListChange): Promise<void> {
  const { add = new Map<string, never>(), remove = [], mayCreate = add.size > 0 } = change;
  if (!mayCreate && !existsSync(path)) return;
  await withDatabase(path, (database) => {
    if (!mayCreate && columnsOf(database).length === 0) return;
    database.transaction(() => {
      database.script(`
        CREATE TABLE IF NOT EXISTS jobs(${COLUMNS.join(", ")}, UNIQUE(id));
        CREATE INDEX IF NOT EXISTS serviceinformationhost ON jobs(serviceinformationhost)`);
      database.query(`DELETE FROM jobs WHERE id ${IN_LIST}`, [asJson(remove.flatMap(spellingsOf))]);
      const rows = database.query<Row>(`SELECT id FROM jobs WHERE id ${IN_LIST}`, [
        asJson([...add.keys()].flatMap(spellingsOf)),
      ]);
      const listed = new Set(rows.map(({ id }) => listedUriOf(id)));
      // Lists from older clients have fewer columns, and upgrading them is ARC's business.
      const present = new Set(columnsOf(database));
      const columns = COLUMNS.filter((column) => present.has(column));
      const insert = `INSERT INTO jobs(${columns.join(", ")}) VALUES (${columns.map(() => "?").join(", ")})`;
      const unlisted = [...add].filter(([uri]) => !listed.has(restUriOf(uri)));
      database.repeat(
        insert,
        unlisted.map(([, describe]) => cellsOf(describe(), columns)),
      );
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
