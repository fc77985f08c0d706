import type { SqlValue } from "../../../io/disk/sqlite.ts";
import { chunksOf } from "../../../model/collections.ts";

const ROWS_PER_STATEMENT = 250;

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
  /** A table with one `value` for each member of a JSON array of strings. */
  stringsOf(parameter: string): string;
  /** The text of a JSON array with the column's values in one group. */
  arrayOf(column: string): string;
  /** Text that sorts byte by byte. */
  readonly keyType: string;
  readonly serialKeyType: string;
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

/** Gives the rows to a statement as a `VALUES` list, a few hundred at a time, and joins what it returns. */
export function* withRows(rows: readonly SqlValue[][], sqlOf: (values: string) => string): Transaction<Row[]> {
  const returned: Row[] = [];
  for (const chunk of chunksOf(rows, ROWS_PER_STATEMENT)) {
    const parameters: SqlValue[] = [];
    const values = chunk.map((row) => `(${row.map((cell) => `$${parameters.push(cell)}`)})`);
    returned.push(...(yield [sqlOf(`VALUES ${values}`), ...parameters]));
  }
  return returned;
}

export function numberIn(cell: unknown): number | undefined {
  return cell === null ? undefined : Number(cell);
}
