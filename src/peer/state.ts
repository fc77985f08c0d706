import { join } from "node:path";
import { openMigrated, type SqliteDatabase } from "../io/disk/sqlite.ts";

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
export function openPeerState(home: string): Promise<SqliteDatabase> {
  return openMigrated(join(home, "peers.db"), MIGRATIONS);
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
