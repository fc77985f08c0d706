import { openSqlite, type SqliteDatabase } from "../../../io/disk/sqlite.ts";
import { MEGABYTE } from "../../../io/text/quantities.ts";
import type { Bulk, Dialect, Row, SqlDatabase, Statement } from "./sql.ts";

const SQLITE: Dialect = {
  stringsOf: (parameter) => `json_each(${parameter})`,
  keyType: "TEXT",
  serialKeyType: "INTEGER PRIMARY KEY",
  keyOnly: "WITHOUT ROWID",
  now: "unixepoch()",
  findSchema: "SELECT 1 FROM sqlite_master WHERE name = 'arcbroker_schema'",
};

/** With less, a write of a few hundred tasks has its pages written twice, and each long list of IDs makes a file. */
const KEEP_IN_MEMORY = "PRAGMA cache_size = -16000; PRAGMA temp_store = MEMORY";
/** Shrinking copies all that is in use, in memory and while others wait. A larger store keeps its room for new tasks. */
const MAX_BYTES_COPIED = 128 * MEGABYTE;

export async function connectSqlite(path: string): Promise<SqlDatabase> {
  const database = await openSqlite(path);
  try {
    database.script(KEEP_IN_MEMORY);
  } catch (error) {
    database.close();
    throw error;
  }
  const run = ([sql, ...parameters]: Statement): Row[] => database.query(sql.replaceAll("$", "?"), parameters);
  // One row at a time, since a statement for each number of rows costs more to prepare than to run.
  const runBulk = ({ rows, sqlOf }: Bulk): Row[] => {
    database.repeat(sqlOf(`VALUES (${rows[0]?.map(() => "?")})`), rows);
    return [];
  };
  return {
    name: path,
    dialect: SQLITE,
    read: async (statement) => run(statement),
    write: async (transaction) =>
      database.transaction(() => {
        let step = transaction.next();
        while (!step.done) step = transaction.next("rows" in step.value ? runBulk(step.value) : run(step.value));
        return step.value;
      }),
    shrink: async () => shrink(database),
    close: async () => database.close(),
  };
}

function shrink(database: SqliteDatabase): void {
  const [{ used, free } = { used: 0, free: 0 }] = database.query<{ used: number; free: number }>(
    `SELECT (page_count - freelist_count) * page_size AS used, freelist_count * page_size AS free
     FROM pragma_page_count, pragma_freelist_count, pragma_page_size`,
  );
  // Copying no more than is given back keeps the cost in step with the work that was done.
  if (free > used && used <= MAX_BYTES_COPIED) database.script("VACUUM");
}
