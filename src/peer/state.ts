import { join } from "node:path";
import { openSqlite, type SqliteDatabase } from "../io/sqlite.ts";
import { BrokerError } from "../model/errors.ts";

/** The database's version is the number of these that it has had. */
const MIGRATIONS = [
  `CREATE TABLE notes (kind TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, key));
   CREATE TABLE jobs (
     peer TEXT NOT NULL, id TEXT NOT NULL, account TEXT NOT NULL, ended_at REAL, record TEXT NOT NULL,
     PRIMARY KEY (peer, id));
   CREATE INDEX jobs_by_end ON jobs (ended_at, peer)`,
];

/** One kind of small document, by key. */
export interface Notes<Value> {
  get(key: string): Value | undefined;
  set(key: string, value: Value): void;
}

/** What a broker remembers of its peers. The server and the commands of one home share it, and so one connection. */
export async function openPeerState(home: string): Promise<SqliteDatabase> {
  const path = join(home, "peers.db");
  const database = await openSqlite(path);
  const version = (): number => database.query<{ user_version: number }>("PRAGMA user_version")[0]?.user_version ?? 0;
  if (version() > MIGRATIONS.length) {
    database.close();
    throw new BrokerError("unsupported", `${path} was written by a newer arcbroker`, { suggestion: "upgrade" });
  }
  if (version() === MIGRATIONS.length) return database;
  database.transaction(() => {
    for (const migration of MIGRATIONS.slice(version())) database.script(migration);
    database.script(`PRAGMA user_version = ${MIGRATIONS.length}`);
  });
  return database;
}

export function notesOf<Value>(database: SqliteDatabase, kind: string): Notes<Value> {
  return {
    get(key) {
      const [row] = database.query<{ value: string }>("SELECT value FROM notes WHERE kind = ? AND key = ?", [
        kind,
        key,
      ]);
      return row && JSON.parse(row.value);
    },
    set: (key, value) => void database.query("REPLACE INTO notes VALUES (?, ?, ?)", [kind, key, JSON.stringify(value)]),
  };
}
