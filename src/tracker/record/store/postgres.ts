import type { Pool, PoolClient } from "pg";
import { chunksOf } from "../../../model/collections.ts";
import { BrokerError, formatProblem, messageOf } from "../../../model/errors.ts";
import { nameOfDatabase, waysToConnect } from "./postgres-url.ts";
import {
  type Bulk,
  createBinder,
  type Dialect,
  type Row,
  type SqlDatabase,
  type Statement,
  type Transaction,
} from "./sql.ts";

const POSTGRES: Dialect = {
  stringsOf: (parameter) => `jsonb_array_elements_text(${parameter}::jsonb)`,
  keyType: 'TEXT COLLATE "C"',
  serialKeyType: "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
  keyOnly: "",
  now: "extract(epoch FROM now())",
  findSchema: "SELECT 1 FROM pg_tables WHERE tablename = 'arcbroker_schema' AND schemaname = current_schema()",
};

/** Any number will do, as long as every arcbroker uses the same. */
const WRITE_LOCK = 0x61726362;

/**
 * Writers take turns, as they do in SQLite. Writes come in batches, so this costs little, and it rules out deadlocks
 * between batches. The server drops a client that stalls while it is its turn.
 */
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL idle_in_transaction_session_timeout = '30s';
  SELECT pg_advisory_xact_lock(${WRITE_LOCK})`;

const ROWS_PER_STATEMENT = 250;

const ABOUT_SERVER = "SELECT current_setting('server_encoding') AS encoding, pg_is_in_recovery() AS standby";

export async function connectPostgres(url: string): Promise<SqlDatabase> {
  const name = nameOfDatabase(url);
  const fail = (cause: unknown): never => {
    if (cause instanceof BrokerError) throw cause;
    throw new BrokerError("store-failed", `${name}: ${messageOf(cause)}`, { cause });
  };
  const pool = await openPool(url).catch(fail);
  return {
    name,
    dialect: POSTGRES,
    read: (statement) => run(pool, statement).catch(fail),
    write: (transaction) => transact(pool, transaction).catch(fail),
    close: () => pool.end(),
  };
}

/** To the first server that answers and can be written to. */
async function openPool(url: string): Promise<Pool> {
  const { default: pg } = await import("pg");
  const ways = waysToConnect(url, process.env);
  const hasOthers = new Set(ways.map(({ connectionString }) => connectionString)).size > 1;
  const complaints = new Set<string>();
  for (const way of ways) {
    const pool = new pg.Pool({ ...way, max: 4, keepAlive: true });
    // A broken connection fails the query that uses it; as an event, it would also end the process.
    pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
    try {
      const [{ encoding, standby } = {}] = await run(pool, [ABOUT_SERVER]);
      requireUnicode(String(encoding));
      if (!(standby && hasOthers)) return pool;
      complaints.add("the server is a standby");
    } catch (error) {
      complaints.add(
        error instanceof BrokerError
          ? formatProblem(error)
          : messageOf(error instanceof AggregateError ? error.errors[0] : error),
      );
    }
    await pool.end();
  }
  throw new Error([...complaints].join("; "));
}

function requireUnicode(encoding: string): void {
  if (encoding === "UTF8" || encoding === "SQL_ASCII") return;
  throw new BrokerError("store-failed", `the database is in ${encoding}, which cannot hold every job's text`, {
    suggestion: "make one with createdb --encoding UTF8 --template template0",
  });
}

async function transact<Result>(pool: Pool, transaction: Transaction<Result>): Promise<Result> {
  const client = await pool.connect();
  let committed = false;
  try {
    await client.query(BEGIN);
    let step = transaction.next();
    while (!step.done)
      step = transaction.next(await ("rows" in step.value ? runBulk(client, step.value) : run(client, step.value)));
    await client.query("COMMIT");
    committed = true;
    return step.value;
  } finally {
    // Closing the connection rolls back, whatever state it is in.
    client.release(!committed);
  }
}

async function run(client: Pool | PoolClient, [sql, ...parameters]: Statement): Promise<Row[]> {
  return (await client.query(sql, parameters)).rows;
}

async function runBulk(client: PoolClient, { rows, sqlOf }: Bulk): Promise<Row[]> {
  for (const chunk of chunksOf(rows, ROWS_PER_STATEMENT)) {
    const { parameters, bind } = createBinder(POSTGRES);
    await run(client, [sqlOf(`VALUES ${chunk.map((row) => `(${row.map(bind)})`)}`), ...parameters]);
  }
  return [];
}

function ignore(): void {}
