import { storable } from "../summary.ts";
import { createBinder, type Dialect, numberIn, type Row, type Statement, type Transaction, withRows } from "./sql.ts";
import type { IndexedTask, RunFate, RunTally } from "./store.ts";

const ALIKE = "fate, site, pack, cores, asked_seconds, asked_memory";
const USED = "wall, cpu, memory";

export const runTables = ({ keyType }: Dialect): string[] => [
  `CREATE TABLE arcbroker_runs (
    task ${keyType} NOT NULL, marker ${keyType} NOT NULL, owner TEXT NOT NULL, campaign TEXT NOT NULL,
    fate TEXT NOT NULL, site TEXT NOT NULL, pack TEXT, cores DOUBLE PRECISION NOT NULL,
    asked_seconds DOUBLE PRECISION, asked_memory DOUBLE PRECISION,
    wall DOUBLE PRECISION, cpu DOUBLE PRECISION, memory DOUBLE PRECISION, PRIMARY KEY (task, marker)
  )`,
  // A tally reads this index alone, and needs no sorting.
  `CREATE INDEX arcbroker_run_tally ON arcbroker_runs (owner, campaign, ${ALIKE}, ${USED})`,
];

/** A site may give a run's figures late, and blame for it may shift. */
export function* putRuns(tasks: readonly IndexedTask[]): Transaction<void> {
  const rows = tasks.flatMap(({ id, owner, runs = [] }) =>
    runs.map(({ marker, campaign, fate, site, pack, cores, askedSeconds, askedMemoryMb, ...used }) =>
      [
        ...[id, marker, owner, campaign, fate, storable(site), pack, cores, askedSeconds, askedMemoryMb],
        ...[used.wallSeconds, used.cpuSeconds, used.memoryMb],
      ].map((cell) => cell ?? null),
    ),
  );
  yield* withRows(
    rows,
    (values) => `INSERT INTO arcbroker_runs (task, marker, owner, campaign, ${ALIKE}, ${USED}) ${values}
      ON CONFLICT (task, marker) DO UPDATE SET
        fate = excluded.fate, wall = excluded.wall, cpu = excluded.cpu, memory = excluded.memory`,
  );
}

export function selectRuns(dialect: Dialect, owner: string, campaign: string, fates?: readonly RunFate[]): Statement {
  const { parameters, bind, anyOf } = createBinder(dialect);
  return [
    `SELECT ${ALIKE}, count(*) AS runs, count(wall) AS measured, sum(wall) AS wall, max(wall) AS longest,
       sum(cpu) AS cpu, max(memory) AS memory
     FROM arcbroker_runs WHERE owner = ${bind(owner)} AND campaign = ${bind(storable(campaign))}
       ${fates ? `AND fate ${anyOf(fates)}` : ""}
     GROUP BY ${ALIKE}`,
    ...parameters,
  ];
}

export function runTallyOf(row: Row): RunTally {
  return {
    fate: row.fate as RunFate,
    site: String(row.site),
    pack: row.pack === null ? undefined : String(row.pack),
    cores: Number(row.cores),
    askedSeconds: numberIn(row.asked_seconds),
    askedMemoryMb: numberIn(row.asked_memory),
    runs: Number(row.runs),
    measured: Number(row.measured),
    wallSeconds: numberIn(row.wall),
    longestSeconds: numberIn(row.longest),
    cpuSeconds: numberIn(row.cpu),
    memoryMb: numberIn(row.memory),
  };
}

/** For a campaign that has no summaries left. */
export function dropRuns(owner: string, campaign: string): Statement {
  const ofCampaign = "WHERE owner = $1 AND campaign = $2";
  return [
    `DELETE FROM arcbroker_runs ${ofCampaign} AND NOT EXISTS (SELECT 1 FROM arcbroker_summaries ${ofCampaign})`,
    owner,
    campaign,
  ];
}
