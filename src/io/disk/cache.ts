import { setImmediate as nextTurn } from "node:timers/promises";
import Keyv, { type KeyvStoreAdapter } from "keyv";
import { BrokerError, formatProblem, type Warn } from "../../model/errors.ts";
import { DAY } from "../../model/time.ts";
import { openSqlite, type SqliteDatabase } from "./sqlite.ts";

/** Holds only what can be fetched again. Values are JSON; lifetimes are in milliseconds, as keyv has them. */
export type Cache = Keyv;

export interface OpenCache {
  readonly cache: Cache;
  close(): void;
}

/** Entries of another version are simply never read. */
const FORMAT = "v1";
const LONGEST_LIFETIME_MS = 30 * DAY * 1000;

/** A cache that every process of one user shares. If its file is unusable, it warns and lives in memory. */
export async function openCache(path: string, warn: Warn): Promise<OpenCache> {
  const complain = (error: unknown): void => {
    if (!(error instanceof BrokerError)) throw error;
    warn({ code: "cache-unusable", message: `${formatProblem(error)}; it is only a cache, and safe to delete` });
  };
  try {
    const database = await openSqlite(path);
    database.script(`
      PRAGMA synchronous = OFF;
      CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value TEXT NOT NULL, expires REAL NOT NULL);
      CREATE INDEX IF NOT EXISTS entries_by_expiry ON entries (expires)`);
    const store = sqliteAdapter(database);
    const cache = new Keyv({ store, namespace: FORMAT, ...JSON_VALUES });
    cache.on("error", complain);
    return { cache, close: store.close };
  } catch (error) {
    complain(error);
    return { cache: memoryCache(), close: () => {} };
  }
}

export function memoryCache(): Cache {
  return new Keyv(JSON_VALUES);
}

/** Keyv's own serialiser also handles buffers, at several times the cost. */
const JSON_VALUES = { serialize: JSON.stringify, deserialize: JSON.parse };

function sqliteAdapter(database: SqliteDatabase): KeyvStoreAdapter & { close(): void } {
  const unwritten = new Map<string, { readonly value: string; readonly expires: number }>();
  let writing: Promise<void> | undefined;

  /** The answers of many sites arrive together, and a transaction for each would take longer than reading them. */
  function writeAll(): void {
    const entries = [...unwritten];
    unwritten.clear();
    writing = undefined;
    if (entries.length === 0) return;
    database.transaction(() => {
      database.query("DELETE FROM entries WHERE expires < ?", [Date.now()]);
      for (const [key, { value, expires }] of entries) {
        database.query("REPLACE INTO entries VALUES (?, ?, ?)", [key, value, expires]);
      }
    });
  }

  return {
    opts: {},
    on() {
      return this;
    },
    async get<Value>(key: string) {
      writeAll();
      return database.query<{ value: Value }>("SELECT value FROM entries WHERE key = ?", [key])[0]?.value;
    },
    set(key: string, value: string, lifetimeMs: number = LONGEST_LIFETIME_MS) {
      unwritten.set(key, { value, expires: Date.now() + lifetimeMs });
      writing ??= nextTurn().then(writeAll);
      return writing;
    },
    async delete(key: string) {
      writeAll();
      return database.query("DELETE FROM entries WHERE key = ? RETURNING key", [key]).length > 0;
    },
    async clear() {
      unwritten.clear();
      database.script("DELETE FROM entries");
    },
    close() {
      // Whoever needs a value to outlast the cache waits for it to be set.
      unwritten.clear();
      database.close();
    },
  };
}
