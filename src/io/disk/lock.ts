import { BrokerError, hasCode } from "../../model/errors.ts";
import { pause } from "../pacing/pause.ts";
import { openSqlite, type SqliteDatabase } from "./sqlite.ts";

const MAX_WAIT_MS = 120_000;
const RETRY_SECONDS = 0.05;

/** Lets one process at a time do `work`. Node has no file locks, but SQLite has, and they end with their process. */
export async function withLock<Result>(path: string, work: () => Promise<Result>): Promise<Result> {
  const database = await openSqlite(path);
  try {
    // SQLite's own wait would block the event loop, and with it a holder in this process.
    database.script("PRAGMA busy_timeout = 0");
    const deadline = performance.now() + MAX_WAIT_MS;
    while (!tryLock(database)) {
      if (performance.now() > deadline) throw new BrokerError("conflict", `another process keeps ${path} locked`);
      await pause(RETRY_SECONDS);
    }
    return await work().finally(() => database.script("ROLLBACK"));
  } finally {
    database.close();
  }
}

function tryLock(database: SqliteDatabase): boolean {
  try {
    database.script("BEGIN IMMEDIATE");
    return true;
  } catch (error) {
    if (error instanceof BrokerError && hasCode(error.cause, "SQLITE_BUSY")) return false;
    throw error;
  }
}
