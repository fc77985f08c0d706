import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { openMigrated, type SqliteDatabase } from "../../io/disk/sqlite.ts";
import { shortIdOf, type Task } from "../../model/task.ts";
import { DAY, type EpochSeconds, systemClock } from "../../model/time.ts";

/** Which run of which task a folder holds. */
export interface FolderOwner {
  readonly task: string;
  readonly run: string;
}

/** The result folders that have been made under one directory, by their paths within it. It outlasts their tasks. */
export interface Ledger {
  ownerOf(name: string): FolderOwner | undefined;
  foldersOf(task: string): string[];
  /** Without an owner, a folder is struck off. */
  note(folders: ReadonlyMap<string, FolderOwner | undefined>): void;
  close(): void;
}

const FILE = "folders.db";
const MIGRATIONS = [
  `CREATE TABLE folders (
    directory TEXT NOT NULL, name TEXT NOT NULL, task TEXT NOT NULL, run TEXT NOT NULL, PRIMARY KEY (directory, name)
  ) WITHOUT ROWID;
  CREATE INDEX folders_by_task ON folders (task)`,
  "CREATE TABLE directories (key TEXT PRIMARY KEY, path TEXT NOT NULL) WITHOUT ROWID",
  "ALTER TABLE directories ADD COLUMN seen_at REAL; UPDATE directories SET seen_at = strftime('%s')",
];
const STRIKE_OFF = "DELETE FROM folders WHERE directory = ? AND name = ?";
/** A directory that cannot be found may only be on a disk that is not mounted. */
const UNSEEN_SECONDS = 90 * DAY;

/** It lies in the home folder, so that nothing but results is left among the results. */
export async function openLedger(home: string, directory: string, now = systemClock()): Promise<Ledger> {
  const database = await openMigrated(join(home, FILE), MIGRATIONS);
  prune(database, now);
  const key = hash("sha256", directory, "base64url").slice(0, 16);
  return {
    ownerOf: (name) =>
      database.query<FolderOwner>("SELECT task, run FROM folders WHERE directory = ? AND name = ?", [key, name])[0],
    foldersOf: (task) =>
      database
        .query<{ name: string }>(
          "SELECT name FROM folders INDEXED BY folders_by_task WHERE task = ? AND directory = ?",
          [task, key],
        )
        .map(({ name }) => name),
    note: (folders) =>
      database.transaction(() => {
        database.query("INSERT OR IGNORE INTO directories VALUES (?, ?, ?)", [key, directory, now]);
        for (const [name, owner] of folders) {
          if (owner)
            database.query("INSERT OR REPLACE INTO folders VALUES (?, ?, ?, ?)", [key, name, owner.task, owner.run]);
          else database.query(STRIKE_OFF, [key, name]);
        }
      }),
    close: database.close,
  };
}

/** Once a day, strikes off the folders that the user has removed. The lock keeps a new one of the same name from going too. */
function prune(database: SqliteDatabase, now: EpochSeconds): void {
  const due = database.query<{ key: string; path: string; seen_at: number }>(
    "SELECT key, path, seen_at FROM directories WHERE seen_at < ?",
    [now - DAY],
  );
  for (const { key, path, seen_at } of due) {
    const isThere = existsSync(path);
    if (!isThere && seen_at > now - UNSEEN_SECONDS) continue;
    database.transaction(() => {
      for (const { name } of database.query<{ name: string }>("SELECT name FROM folders WHERE directory = ?", [key]))
        if (!existsSync(join(path, name))) database.query(STRIKE_OFF, [key, name]);
      if (isThere) database.query("UPDATE directories SET seen_at = ? WHERE key = ?", [now, key]);
      else database.query("DELETE FROM directories WHERE key = ?", [key]);
    });
  }
}

/** By task ID: a folder that still holds, as a current result, the run at the task's URI. */
export async function fetchedFolders(
  home: string | undefined,
  tasks: readonly Pick<Task, "id" | "uri">[],
): Promise<Map<string, string>> {
  if (!home || tasks.length === 0) return new Map();
  const database = await openMigrated(join(home, FILE), MIGRATIONS);
  const sql = `SELECT path, name FROM folders INDEXED BY folders_by_task JOIN directories ON key = directory
    WHERE task = ? AND run = ? AND name NOT LIKE '%/%'`;
  const foldersOf = (task: Pick<Task, "id" | "uri">): string[] =>
    database
      .query<{ path: string; name: string }>(sql, [task.id, shortIdOf(task)])
      .map(({ path, name }) => join(path, name));
  try {
    return new Map(
      tasks.flatMap((task) =>
        foldersOf(task)
          .filter(existsSync)
          .map((folder) => [task.id, folder]),
      ),
    );
  } finally {
    database.close();
  }
}
