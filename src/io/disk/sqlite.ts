import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { keepRecent } from "../../model/collections.ts";
import { BrokerError, messageOf } from "../../model/errors.ts";

/** No booleans: binding one aborts the process. */
export type SqlValue = string | number | null;

export interface SqliteDatabase {
  /** Runs statements that take no parameters. */
  script(sql: string): void;
  query<Row>(sql: string, parameters?: readonly SqlValue[]): Row[];
  /** Runs a statement that gives no rows, once for each set of parameters. */
  repeat(sql: string, parameters: readonly (readonly SqlValue[])[]): void;
  /** Takes the write lock first, so that `work` never fails halfway for want of it. */
  transaction<Result>(work: () => Result): Result;
  close(): void;
}

const LOCK_WAIT_MS = 60_000;
const STATEMENTS_KEPT = 64;

/**
 * Opens a database, creating it for its owner alone. The journal stays a rollback journal: WAL needs shared memory,
 * which is unsafe on NFS homes. The driver is libsql because its binaries run on glibc 2.28.
 */
export async function openSqlite(path: string): Promise<SqliteDatabase> {
  const { default: Database } = await import("libsql");
  const attempt = <Result>(action: () => Result): Result => {
    try {
      return action();
    } catch (cause) {
      throw new BrokerError("store-failed", `${path}: ${messageOf(cause)}`, { cause });
    }
  };
  const database = attempt(() => {
    createPrivately(path);
    return new Database(path, { timeout: LOCK_WAIT_MS });
  });
  const statements = new Map<string, ReturnType<typeof database.prepare>>();
  const script = (sql: string): void => void attempt(() => database.exec(sql));
  const prepared = (sql: string): ReturnType<typeof database.prepare> => {
    const statement = statements.get(sql) ?? database.prepare(sql);
    keepRecent(statements, sql, statement, STATEMENTS_KEPT);
    return statement;
  };

  return {
    script,
    query: <Row>(sql: string, parameters: readonly SqlValue[] = []) =>
      attempt(() => prepared(sql).all(parameters) as Row[]),
    repeat: (sql, parameters) =>
      attempt(() => {
        const statement = prepared(sql);
        for (const each of parameters) statement.run(each);
      }),
    transaction(work) {
      script("BEGIN IMMEDIATE");
      try {
        const result = work();
        script("COMMIT");
        return result;
      } finally {
        if (database.inTransaction) script("ROLLBACK");
      }
    },
    close() {
      statements.clear();
      database.close();
    },
  };
}

/** Opens a database of our own, and gives it the migrations that it lacks. Its `user_version` counts those it has had. */
export async function openMigrated(path: string, migrations: readonly string[]): Promise<SqliteDatabase> {
  const database = await openSqlite(path);
  const applied = (): number => database.query<{ user_version: number }>("PRAGMA user_version")[0]?.user_version ?? 0;
  const migrate = (): void => {
    if (applied() > migrations.length) {
      throw new BrokerError("unsupported", `${path} was written by a newer arcbroker`, { suggestion: "upgrade" });
    }
    for (const migration of migrations.slice(applied())) database.script(migration);
    database.script(`PRAGMA user_version = ${migrations.length}`);
  };
  try {
    if (applied() !== migrations.length) database.transaction(migrate);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

function createPrivately(path: string): void {
  // Closing any descriptor of a file drops this process's locks on it, so never touch one that may be open.
  if (path === ":memory:" || existsSync(path)) return;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  closeSync(openSync(path, "a", 0o600));
}
