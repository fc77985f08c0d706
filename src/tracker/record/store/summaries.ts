import type { SqlValue } from "../../../io/disk/sqlite.ts";
import type { Standing } from "../../../model/campaign.ts";
import type { TaskState } from "../../../model/task.ts";
import { isFinal } from "../../../model/task.ts";
import { searchTermsOf, storable, wordsOf } from "../summary.ts";
import { parseUnlessDamaged } from "./json.ts";
import { dropRuns, runTallyOf, selectRuns } from "./runs.ts";
import { createBinder, type Dialect, numberIn, type Row, type Statement, type Transaction, withRows } from "./sql.ts";
import type { Cohort, IndexedTask, Summaries, SummaryFilter, Tally } from "./store.ts";

export const summaryTables = ({ keyType }: Dialect): string[] => [
  `CREATE TABLE arcbroker_summaries (
    task ${keyType} PRIMARY KEY, owner TEXT NOT NULL, campaign TEXT NOT NULL, state TEXT NOT NULL, site TEXT, cause TEXT,
    created_at BIGINT NOT NULL, started_at BIGINT, ended_at BIGINT, cleaned_at BIGINT,
    words TEXT NOT NULL, body TEXT NOT NULL
  )`,
  // A tally needs no sorting. It, a count and the choice of a page all read this index alone.
  `CREATE INDEX arcbroker_tally ON arcbroker_summaries
    (owner, campaign, state, site, cause, ended_at, created_at, started_at, cleaned_at, task)`,
  "CREATE INDEX arcbroker_cleaned ON arcbroker_summaries (cleaned_at) WHERE cleaned_at IS NOT NULL",
];

const NOT_RETIRED = "(standing IS NULL OR standing <> 'retired')";

export function* putSummaries(tasks: readonly IndexedTask[]): Transaction<void> {
  const rows: SqlValue[][] = [];
  for (const { id, owner, summary } of tasks) {
    if (!summary) continue;
    const { campaign, state, site = null, cause = null, standing = null, createdAt, startedAt, endedAt } = summary;
    const times = [createdAt, startedAt, endedAt].map((time) => (time === undefined ? null : Math.floor(time)));
    rows.push([id, owner, campaign, state, site, cause, standing, ...times, wordsOf(summary), JSON.stringify(summary)]);
  }
  yield* withRows(
    rows,
    (values) => `INSERT INTO arcbroker_summaries AS stored
       (task, owner, campaign, state, site, cause, standing, created_at, started_at, ended_at, words, body) ${values}
     ON CONFLICT (task) DO UPDATE SET state = excluded.state, site = excluded.site, cause = excluded.cause,
       started_at = excluded.started_at, ended_at = excluded.ended_at, words = excluded.words, body = excluded.body,
       cleaned_at = NULL, standing = CASE
         WHEN stored.standing = 'retired' OR (stored.standing = 'outdated' AND excluded.state = 'finished')
         THEN stored.standing ELSE excluded.standing END
     WHERE stored.body <> excluded.body OR stored.cleaned_at IS NOT NULL`,
  );
}

/** A task that is forgotten by force will never be seen to end, and counts as cancelled. */
export function markCleaned(dialect: Dialect, ids: readonly string[]): Statement {
  return [
    `UPDATE arcbroker_summaries SET cleaned_at = ${dialect.now}, ended_at = coalesce(ended_at, ${dialect.now}),
       state = CASE WHEN ended_at IS NULL THEN 'cancelled' ELSE state END, standing = nullif(nullif(standing, 'stopping'), 'on-hold')
     WHERE task IN (SELECT value FROM ${dialect.stringsOf("$1")})`,
    JSON.stringify(ids),
  ];
}

interface Access {
  read(statementOf: (dialect: Dialect) => Statement): Promise<readonly Row[]>;
  write(transactionOf: (dialect: Dialect) => Transaction<void>): Promise<void>;
  shrink(): Promise<void>;
}

export function createSummaries({ read, write, shrink }: Access): Summaries {
  return {
    async tallies(owner, campaign) {
      const sql = `SELECT campaign, state, site, cause, standing, count(*) AS tasks, min(created_at) AS created,
          max(ended_at) AS ended
        FROM arcbroker_summaries WHERE owner = $1 ${campaign === undefined ? "" : "AND campaign = $2"}
        GROUP BY campaign, state, site, cause, standing`;
      const named = campaign === undefined ? [] : [storable(campaign)];
      return (await read(() => [sql, owner, ...named])).map(tallyOf);
    },
    async cohorts(owner, campaign, stepSeconds) {
      const step = "CAST($3 AS BIGINT)";
      const sql = `SELECT state, created_at / ${step} AS created, started_at / ${step} AS started,
          ended_at / ${step} AS ended, count(*) AS tasks
        FROM arcbroker_summaries WHERE owner = $1 AND campaign = $2 AND ${NOT_RETIRED} GROUP BY 1, 2, 3, 4`;
      return (await read(() => [sql, owner, storable(campaign), stepSeconds])).map(cohortOf);
    },
    runs: async (owner, campaign, fates) =>
      (await read((dialect) => selectRuns(dialect, owner, campaign, fates))).map(runTallyOf),
    async ids(filter) {
      return (await read((dialect) => select(dialect, "task", filter))).map(({ task }) => String(task));
    },
    async count(filter) {
      const columns = "state, count(*) AS tasks, count(cleaned_at) AS cleaned";
      const rows = await read((dialect) => select(dialect, columns, filter, "GROUP BY state"));
      return rows.map((row) => ({
        state: row.state as TaskState,
        tasks: Number(row.tasks),
        cleaned: Number(row.cleaned),
      }));
    },
    async find(filter) {
      const rows = await read((dialect) => {
        const [chosen, ...parameters] = select(dialect, "task", filter);
        const sql = `SELECT state, standing, cleaned_at, body FROM arcbroker_summaries WHERE task IN (${chosen}) ${orderOf(filter)}`;
        return [sql, ...parameters];
      });
      return rows.flatMap(({ body, state, standing, cleaned_at }) => {
        const summary = parseUnlessDamaged(body);
        if (!summary) return [];
        const { standing: _, ...facts } = summary;
        const cleaned = cleaned_at !== null && {
          isCleaned: true,
          ...(!isFinal(facts.state) && { isUnconfirmed: true }),
        };
        return { ...facts, state, ...(standing !== null && { standing }), ...cleaned };
      });
    },
    mark: (ids, standing) =>
      write(function* (dialect) {
        const { parameters, bind, anyOf } = createBinder(dialect);
        yield [
          `UPDATE arcbroker_summaries SET standing = ${bind(standing ?? null)} WHERE task ${anyOf(ids)} AND ${NOT_RETIRED}`,
          ...parameters,
        ];
      }),
    async drop(owner, campaign) {
      await write(function* () {
        const sql = "DELETE FROM arcbroker_summaries WHERE owner = $1 AND campaign = $2 AND cleaned_at IS NOT NULL";
        yield [sql, owner, storable(campaign)];
        yield dropRuns(owner, storable(campaign));
      });
      await shrink();
    },
    // A rerun would take the row of a forgotten task for a new one.
    async forget(ageSeconds) {
      const isOld = ({ now }: Dialect): string => `cleaned_at < ${now} - CAST($1 AS BIGINT)`;
      const campaigns = await read((dialect) => [
        `SELECT DISTINCT owner, campaign FROM arcbroker_summaries WHERE ${isOld(dialect)}`,
        ageSeconds,
      ]);
      if (campaigns.length === 0) return;
      await write(function* (dialect) {
        for (const { owner, campaign } of campaigns) {
          const ofCampaign = "FROM arcbroker_summaries WHERE owner = $2 AND campaign = $3";
          const isInUse = `EXISTS (SELECT 1 ${ofCampaign} AND (cleaned_at IS NULL OR NOT ${isOld(dialect)}))`;
          yield [`DELETE ${ofCampaign} AND NOT ${isInUse}`, ageSeconds, String(owner), String(campaign)];
          yield dropRuns(String(owner), String(campaign));
        }
      });
      await shrink();
    },
  };
}

function tallyOf({ campaign, state, site, cause, standing, tasks, created, ended }: Row): Tally {
  return {
    campaign: String(campaign),
    state: state as TaskState,
    site: site === null ? undefined : String(site),
    cause: cause === null ? undefined : String(cause),
    tasks: Number(tasks),
    firstCreatedAt: Number(created),
    lastEndedAt: numberIn(ended),
    standing: standing === null ? undefined : (standing as Standing),
  };
}

function cohortOf({ state, created, started, ended, tasks }: Row): Cohort {
  const steps = { created: Number(created), started: numberIn(started), ended: numberIn(ended) };
  return { state: state as TaskState, ...steps, tasks: Number(tasks) };
}

function orderOf({ newestFirst }: SummaryFilter): string {
  return `ORDER BY task ${newestFirst ? "DESC" : "ASC"}`;
}

function select(dialect: Dialect, columns: string, filter: SummaryFilter, ending = orderOf(filter)): Statement {
  const { parameters, bind, anyOf } = createBinder(dialect);
  const { owner, ids, campaigns, states, site, cause, after, offset = 0, limit = Number.MAX_SAFE_INTEGER } = filter;
  const terms = searchTermsOf(filter.search);
  const contains = (term: string): string => `words LIKE ${bind(`%${term.replace(/[!%_]/g, "!$&")}%`)} ESCAPE '!'`;
  const conditions = [
    // Given IDs, SQLite must be kept from the index, in which it would read all the owner's tasks.
    `${ids ? "owner || ''" : "owner"} = ${bind(owner)}`,
    ids && `task ${anyOf(ids)}`,
    campaigns && `campaign ${anyOf(campaigns.map(storable))}`,
    states && `state ${anyOf(states)}`,
    site !== undefined && `site = ${bind(storable(site))}`,
    cause !== undefined && `cause = ${bind(storable(cause))}`,
    terms.length > 0 && `(${terms.map(contains).join(" AND ")} OR task = ${bind(terms.join(" "))})`,
    filter.retired === "only" ? "standing = 'retired'" : !filter.retired && !ids && NOT_RETIRED,
    filter.withoutCleaned && "cleaned_at IS NULL",
    after !== undefined && `task > ${bind(after)}`,
  ];
  return [
    `SELECT ${columns} FROM arcbroker_summaries WHERE ${conditions.filter(Boolean).join(" AND ")}
     ${ending}
     LIMIT CAST(${bind(limit)} AS BIGINT) OFFSET CAST(${bind(offset)} AS BIGINT)`,
    ...parameters,
  ];
}
