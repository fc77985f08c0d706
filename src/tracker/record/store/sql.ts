import type { SqlValue } from "../../../io/disk/sqlite.ts";

/** Parameters are written `$1`, `$2` and so on. */
export type Statement = readonly [sql: string, ...parameters: SqlValue[]];

/** A statement that takes rows as a `VALUES` list, and gives none. A database runs it on as many at a time as suits it. */
export interface Bulk {
  readonly rows: readonly (readonly SqlValue[])[];
  sqlOf(values: string): string;
}

export type Row = Readonly<Record<string, unknown>>;

/**
 * Yields statements and is given their rows. Unlike an async function, it can be run without a pause, which SQLite
 * needs: its locks block the thread, so two connections of one process must never interleave.
 */
export type Transaction<Result> = Generator<Statement | Bulk, Result, readonly Row[]>;

/** What differs between the two databases. */
export interface Dialect {
  /** A table with one `value` for each member of a JSON array of strings. */
  stringsOf(parameter: string): string;
  /** Text that sorts byte by byte. */
  readonly keyType: string;
  readonly serialKeyType: string;
  /** Follows the columns of a table that is all key, so that it is stored only once. */
  readonly keyOnly: string;
  /** The database's own clock, in seconds since 1970. */
  readonly now: string;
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
  /** Gives the file system back what is no longer used. A server sees to that by itself. */
  shrink?(): Promise<void>;
  close(): Promise<void>;
}

/** Collects the parameters of a statement as its text is put together. */
export function createBinder(dialect: Dialect) {
  const parameters: SqlValue[] = [];
  const bind = (value: SqlValue): string => `$${parameters.push(value)}`;
  const anyOf = (values: readonly string[]): string =>
    `IN (SELECT value FROM ${dialect.stringsOf(bind(JSON.stringify(values)))})`;
  return { parameters, bind, anyOf };
}

export function* withRows(rows: Bulk["rows"], sqlOf: Bulk["sqlOf"]): Transaction<void> {
  if (rows.length > 0) yield { rows, sqlOf };
}

export function numberIn(cell: unknown): number | undefined {
  return cell === null ? undefined : Number(cell);
}
