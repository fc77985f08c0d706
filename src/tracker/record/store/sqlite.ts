import { openSqlite } from "../../../io/disk/sqlite.ts";
import type { Dialect, Row, SqlDatabase, Statement } from "./sql.ts";

const SQLITE: Dialect = {
  stringsOf: (parameter) => `json_each(${parameter})`,
  arrayOf: (column) => `json_group_array(${column})`,
  keyType: "TEXT",
  serialKeyType: "INTEGER PRIMARY KEY",
  now: "unixepoch()",
  findSchema: "SELECT 1 FROM sqlite_master WHERE name = 'arcbroker_schema'",
};

export async function connectSqlite(path: string): Promise<SqlDatabase> {
  const database = await openSqlite(path);
  const run = ([sql, ...parameters]: Statement): Row[] => database.query(sql.replaceAll("$", "?"), parameters);
  return {
    name: path,
    dialect: SQLITE,
    read: async (statement) => run(statement),
    write: async (transaction) =>
      database.transaction(() => {
        let step = transaction.next();
        while (!step.done) step = transaction.next(run(step.value));
        return step.value;
      }),
    close: async () => database.close(),
  };
}
