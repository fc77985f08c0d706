import type { Pool, PoolClient } from "pg";
import { BrokerError, messageOf } from "../../model/errors.ts";
import type { Dialect, Row, SqlDatabase, Statement, Transaction } from "./sql.ts";

const POSTGRES: Dialect = {
  objectsOf: (parameter) => `jsonb_array_elements(${parameter}::jsonb)`,
  stringsOf: (parameter) => `jsonb_array_elements_text(${parameter}::jsonb)`,
  keyType: 'TEXT COLLATE "C"',
  serialKeyType: "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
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

export async function connectPostgres(url: string): Promise<SqlDatabase> {
  const { default: pg } = await import("pg");
  const name = withoutSecrets(url);
  const pool = new pg.Pool({ connectionString: url, max: 4, connectionTimeoutMillis: 30_000, keepAlive: true });
  // A broken connection fails the query that uses it; as an event, it would also end the process.
  pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
  const fail = (cause: unknown): never => {
    if (cause instanceof BrokerError) throw cause;
    throw new BrokerError("store-failed", `${name}: ${messageOf(cause)}`, { cause });
  };
  return {
    name,
    dialect: POSTGRES,
    read: (statement) => run(pool, statement).catch(fail),
    write: (transaction) => transact(pool, transaction).catch(fail),
    close: () => pool.end(),
  };
}

async function transact<Result>(pool: Pool, transaction: Transaction<Result>): Promise<Result> {
  const client = await pool.connect();
  let committed = false;
  try {
    await client.query(BEGIN);
    let step = transaction.next();
    while (!step.done) step = transaction.next(await run(client, step.value));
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

function withoutSecrets(url: string): string {
  if (!URL.canParse(url)) return "the PostgreSQL store";
  const { protocol, host, pathname } = new URL(url);
  return `${protocol}//${host}${pathname}`;
}

function ignore(): void {}
