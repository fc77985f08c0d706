import pLimit from "p-limit";
import { pause } from "../../io/pacing/pause.ts";
import { BrokerError, failureOf, type Warn } from "../../model/errors.ts";
import type { AgentOptions } from "../../model/task.ts";
import { HOUR } from "../../model/time.ts";
import { withoutRepeats } from "../../model/warnings.ts";
import type { Manner } from "../call/call.ts";
import { type Call, type Services, warnerOf, withCall } from "../call/call.ts";
import { enrol, sweepClaims, takeTurn } from "../call/roster.ts";
import { createTransferQueue, transferUnlessBusy } from "../call/transfers.ts";
import { sweepSpool } from "../inputs/spool.ts";
import type { Caller } from "../record/context.ts";
import type { Grid } from "../record/grid.ts";
import type { Claim } from "../record/record.ts";
import { fetchFinished } from "../results/agent-fetch.ts";
import type { ResultFolders } from "../results/folders.ts";
import { runRound } from "./round.ts";

const OWNERS_AT_ONCE = 16;
const REPEAT_WARNING_SECONDS = HOUR;
const CURSORS = { polled: "polled-to/", held: "held-to/" } as const;

/** Whose tasks an agent looks after. */
export interface Clients {
  /** Asked on every round. The owners for whom it gives nothing are left alone. */
  gridOf(owner: string): Promise<Grid | undefined>;
  /** Whom the agent announces itself for even before they have a task. */
  owners(): Promise<readonly string[]>;
}

export interface AgentRun extends Omit<AgentOptions, "outputDirectory"> {
  /** Where finished tasks' outputs go, if anywhere. */
  readonly folders?: ResultFolders;
}

/** What the agent keeps for one owner from round to round. */
type Rounds = Manner & Required<Pick<Manner, "warn" | "transfers">>;

export function runRounds(services: Services, clients: Clients, options: AgentRun): Promise<void> {
  return services.claims.during(async ({ claim }) => {
    const agent = new Agent(services, clients, options, claim);
    try {
      await (options.once ? agent.runOnce() : agent.runUntilAborted());
    } catch (error) {
      if (!options.signal?.aborted) throw error;
    } finally {
      if (!options.once) await enrol(services, claim(), []);
    }
  });
}

/** Gives each owner rounds of their own, so that one owner's slow sites hold up nobody else. */
class Agent {
  private readonly inTurn = pLimit(OWNERS_AT_ONCE);
  private readonly roundsByOwner = new Map<string, Rounds>();
  private readonly underWay = new Map<string, Promise<void>>();
  private readonly stopping = new AbortController();
  private readonly signal: AbortSignal;
  private readonly intervalSeconds: number;
  private readonly warn: Warn;

  constructor(
    private readonly services: Services,
    private readonly clients: Clients,
    private readonly options: AgentRun,
    private readonly claim: () => Claim,
  ) {
    this.signal = AbortSignal.any([this.stopping.signal, ...(options.signal ? [options.signal] : [])]);
    this.intervalSeconds = options.intervalSeconds ?? services.settings.tracking.interval;
    this.warn = withoutRepeats(warnerOf(services), REPEAT_WARNING_SECONDS);
  }

  async runOnce(): Promise<void> {
    await this.startRounds().finally(() => this.finish());
    this.stopping.signal.throwIfAborted();
  }

  async runUntilAborted(): Promise<void> {
    try {
      // The first time throws, as a store that cannot be opened is a mistake in the settings.
      await this.startRounds();
      for (;;) {
        await this.awaitNextRounds();
        await this.startRounds().catch((error) => this.report(this.warn, error));
      }
    } finally {
      await this.finish();
    }
  }

  /** For each owner whose last round has ended. */
  private async startRounds(): Promise<void> {
    const { services, clients, options } = this;
    const withTasks = new Set(await services.repository.owners());
    const grids = new Map<string, Grid>();
    for (const owner of [...new Set([...(await clients.owners()), ...withTasks])].sort()) {
      const grid = await clients.gridOf(owner).catch((error) => this.report(this.roundsOf(owner).warn, error));
      if (grid) grids.set(owner, grid);
    }
    // One round by hand promises nothing. One from cron says how often it comes, and may miss a turn.
    const backBy = options.once && options.intervalSeconds ? services.now() + 2 * options.intervalSeconds : undefined;
    if (backBy || !options.once) await enrol(services, this.claim(), [...grids.keys()], backBy);
    await sweepClaims(services);
    for (const [owner, grid] of grids) this.startRound(owner, grid, withTasks.has(owner));
  }

  private async awaitNextRounds(): Promise<void> {
    const { dueOwners } = this.options;
    const stepSeconds = dueOwners ? this.services.settings.tracking.waitInterval : this.intervalSeconds;
    for (let left = this.intervalSeconds; left > 0; left -= stepSeconds) {
      await pause(Math.min(left, stepSeconds), this.signal);
      for (const owner of (left > stepSeconds && dueOwners?.()) || []) {
        const grid = await this.clients.gridOf(owner).catch((error) => this.report(this.roundsOf(owner).warn, error));
        if (grid) this.startRound(owner, grid, true);
      }
    }
  }

  private startRound(owner: string, grid: Grid, hasTasks: boolean): void {
    if (this.underWay.has(owner)) return;
    const round = this.inTurn(() => this.serve({ owner, grid, signal: this.signal }, hasTasks))
      .catch((error) => this.report(this.roundsOf(owner).warn, error))
      .finally(() => this.underWay.delete(owner));
    this.underWay.set(owner, round);
  }

  private async serve(caller: Caller, hasTasks: boolean): Promise<void> {
    const rounds = this.roundsOf(caller.owner);
    const { folders } = this.options;
    const round = async (call: Call): Promise<void> => {
      await sweepSpool(call);
      // Taking turns with other agents costs two writes, and most users of a service are idle.
      if (!hasTasks) return;
      await takeTurn(call, call.owner, call.claim(), async () => {
        await runNextRound(call);
        if (folders) await this.fetch(caller, rounds, folders);
      });
    };
    await withCall(this.services, caller, round, rounds);
    rounds.transfers.check();
  }

  /** In a call of its own, so that a request which the round lost does not count the site out for fetching too. */
  private fetch(caller: Caller, rounds: Rounds, folders: ResultFolders): Promise<void> {
    const work = (call: Call): Promise<void> => transferUnlessBusy(call, "fetch", () => fetchFinished(call, folders));
    return withCall(this.services, caller, work, rounds);
  }

  private roundsOf(owner: string): Rounds {
    const rounds = this.roundsByOwner.get(owner) ?? {
      isWatching: true,
      patienceSeconds: this.intervalSeconds,
      warn: withoutRepeats(warnerOf(this.services, owner), REPEAT_WARNING_SECONDS),
      transfers: createTransferQueue(),
    };
    this.roundsByOwner.set(owner, rounds);
    return rounds;
  }

  private async finish(): Promise<void> {
    await Promise.all(this.underWay.values());
    for (const { transfers, warn } of this.roundsByOwner.values()) {
      await transfers
        .drain()
        .then(transfers.check)
        .catch((error) => this.report(warn, error));
    }
  }

  /** One owner's trouble does not end the agent, nor does an outage of the store if more rounds follow. Bugs do. */
  private report(warn: Warn, error: unknown): void {
    const isFatal = !(error instanceof BrokerError) || (this.options.once && error.code === "store-failed");
    if (isFatal) this.stopping.abort(error);
    else warn({ code: "round-failed", message: failureOf(error).message });
  }
}

/** The cursor is kept in the store, as the next round may be another process's. */
async function runNextRound(call: Call): Promise<void> {
  const read = async (prefix: string) => {
    const key = prefix + JSON.stringify(call.owner);
    const [{ value, version } = { value: undefined, version: 0 }] = await call.repository.documents(key);
    const after = typeof value === "string" ? value : undefined;
    return { after, write: (next?: string) => next === after || call.repository.putDocument(key, next, version) };
  };
  const [polled, held] = [await read(CURSORS.polled), await read(CURSORS.held)];
  const next = await runRound(call, { polled: polled.after, held: held.after });
  await polled.write(next.polled);
  await held.write(next.held);
}
