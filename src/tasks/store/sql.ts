import type { SqlValue } from "../../io/sqlite.ts";

/** Parameters are written `$1`, `$2` and so on. */
export type Statement = readonly [sql: string, ...parameters: SqlValue[]];

export type Row = Readonly<Record<string, unknown>>;

/**
 * Yields statements and is given their rows. Unlike an async function, it can be run without a pause, which SQLite
 * needs: its locks block the thread, so two connections of one process must never interleave.
 */
export type Transaction<Result> = Generator<Statement, Result, readonly Row[]>;

/** What differs between the two databases. */
export interface Dialect {
  /** A table with one `value` for each member of a JSON array of objects. */
  objectsOf(parameter: string): string;
  /** The same for an array of strings. */
  stringsOf(parameter: string): string;
  /** Text that sorts byte by byte. */
  readonly keyType: string;
  readonly serialKeyType: string;
  /** Gives a row if the store has been set up. */
  readonly findSchema: string;
}

export interface SqlDatabase {
  /** For messages: it holds no password. */
  readonly name: string;
  readonly dialect: Dialect;
  read(statement: Statement): Promise<readonly Row[]>;
  /** Runs while no other writer does. */
  write<Result>(transaction: Transaction<Result>): Promise<Result>;
  close(): Promise<void>;
}
