import { join } from "node:path";
import { download } from "../files/download.ts";
import { sweepSpool } from "../files/spool.ts";
import { mapInParallel } from "../io/parallel.ts";
import { pause } from "../io/pause.ts";
import { failureOf } from "../model/errors.ts";
import { HOUR } from "../model/time.ts";
import { type Call, type Services, withCall } from "../tasks/call.ts";
import type { Grid } from "../tasks/grid.ts";
import { label } from "../tasks/labels.ts";
import type { Claim, TaskRecord } from "../tasks/record.ts";
import type { Change } from "../tasks/repository.ts";
import { enrol, sweepClaims, takeTurn } from "../tasks/roster.ts";
import { runRound } from "./round.ts";
import type { AgentRun } from "./tracker.ts";

const OWNERS_AT_ONCE = 4;
const FETCHES_PER_ROUND = 500;
const FETCHES_AT_ONCE = 4;

/** What an agent remembers from round to round. */
interface Memory {
  readonly claim: () => Claim;
  readonly warned: Set<string>;
}

export async function runAgent(services: Services, run: AgentRun): Promise<void> {
  await services.claims.during(async (claim) => {
    const memory: Memory = { claim, warned: new Set() };
    try {
      await (run.once ? serveOwners(services, run, memory) : serveUntilAborted(services, run, memory));
    } catch (error) {
      if (!run.signal?.aborted) throw error;
    } finally {
      if (!run.once) await enrol(services, claim(), []);
    }
  });
}

async function serveUntilAborted(services: Services, run: AgentRun, memory: Memory): Promise<never> {
  const { intervalSeconds = services.settings.tracking.interval, signal } = run;
  // The first round throws, as a store that cannot be opened is a mistake in the settings.
  await serveOwners(services, run, memory);
  for (let quietUntil = services.now() + HOUR; ; ) {
    await pause(intervalSeconds, signal);
    if (services.now() > quietUntil) {
      memory.warned.clear();
      quietUntil = services.now() + HOUR;
    }
    await serveOwners(services, run, memory).catch((error) => warnOfFailure(services, memory, undefined, error));
  }
}

async function serveOwners(services: Services, run: AgentRun, memory: Memory): Promise<void> {
  const withTasks = new Set(await services.store.owners());
  const grids = await gridsOfOwners(services, memory, withTasks);
  const owners = [...grids.keys()];
  // One round by hand promises nothing. One from cron says how often it comes, and may miss a turn.
  const backBy = run.once && run.intervalSeconds ? services.now() + 2 * run.intervalSeconds : undefined;
  if (backBy || !run.once) await enrol(services, memory.claim(), owners, backBy);
  const serve = async ([owner, grid]: [string, Grid]): Promise<void> => {
    const caller = { owner, grid, signal: run.signal };
    await withCall(
      services,
      caller,
      { role: "watcher", intervalSeconds: run.intervalSeconds, warned: memory.warned },
      async (call) => {
        // A turn is two writes to the store, and most users of a service are idle.
        if (!withTasks.has(owner)) return sweepSpool(call);
        await takeTurn(services, owner, call.claim(), async () => {
          await runNextRound(call);
          if (run.outputDirectory !== undefined) await fetchOutputs(call, run.outputDirectory);
          await sweepSpool(call);
        });
      },
    ).catch((error) => warnOfFailure(services, memory, owner, error));
  };
  await mapInParallel(grids, serve, OWNERS_AT_ONCE);
  await sweepClaims(services);
}

/** The place reached is kept in the store, as the next round may be another process's. */
async function runNextRound(call: Call): Promise<void> {
  const key = `polled-to/${JSON.stringify(call.owner)}`;
  const [stored] = await call.store.documents(key);
  const after = typeof stored?.value === "string" ? stored.value : undefined;
  const next = await runRound(call, { after });
  if (next !== after) await call.store.putDocument(key, next, stored?.version ?? 0);
}

async function gridsOfOwners(
  services: Services,
  memory: Memory,
  withTasks: Iterable<string>,
): Promise<Map<string, Grid>> {
  const owners = new Set([...((await services.agentOwners?.()) ?? []), ...withTasks]);
  const grids = new Map<string, Grid>();
  for (const owner of [...owners].sort()) {
    const grid = await services.gridOf(owner).catch((error) => warnOfFailure(services, memory, owner, error));
    if (grid) grids.set(owner, grid);
  }
  return grids;
}

/** One owner's trouble, or one outage of the store, does not end the agent. Bugs and cancellation do. */
function warnOfFailure({ emit }: Services, { warned }: Memory, owner: string | undefined, error: unknown): void {
  const { message } = failureOf(error);
  const key = JSON.stringify([owner, message]);
  if (!warned.has(key)) emit({ type: "warning", owner, warning: { code: "round-failed", message } });
  warned.add(key);
}

/** Into a folder named after each task's ID. The jobs stay at their sites, so that `arcget` still works. */
async function fetchOutputs(call: Call, directory: string): Promise<void> {
  const { repository, owner } = call;
  const fetch = async (record: TaskRecord): Promise<Change[]> => {
    const fetchedTo = join(directory, record.id);
    try {
      await download(call, record, fetchedTo);
    } catch (error) {
      const { code, message } = failureOf(error);
      call.warn("fetch-failed", `cannot fetch outputs: ${message}`);
      if (code !== "not-found") return [];
    }
    return [[record, (current) => (current.version === record.version ? { ...current, fetchedTo } : undefined)]];
  };
  const finished = await repository.find({ owner, labels: [label("unfetched", owner)], limit: FETCHES_PER_ROUND });
  await repository.change((await mapInParallel(finished, fetch, FETCHES_AT_ONCE)).flat());
}
