import { randomInt } from "node:crypto";
import pLimit from "p-limit";
import { keepRecent } from "../../model/collections.ts";
import { BrokerError, type Warn } from "../../model/errors.ts";
import type { LoadedPolicy } from "../../policy/catalogue.ts";
import { createScheduler, type SchedulerOptions } from "../host/create-scheduler.ts";
import type { Scheduler } from "../scheduler.ts";
import { BorrowedScheduler } from "./borrowed-scheduler.ts";
import { PolicyVersions, type Version } from "./versions.ts";

export interface PoolOptions extends SchedulerOptions {
  /** Reads the policy as it is now. */
  load(spec: string): Promise<LoadedPolicy>;
  readonly warn: Warn;
  /** How many sandboxes there may be at once. */
  readonly size?: number;
  /** How long a script that was just read counts as the newest version. */
  readonly reuseSeconds?: number;
}

export interface SchedulerPool {
  /** Lends a scheduler that knows nothing yet, running the newest version of the policy that works. */
  withScheduler<Result>(spec: string, use: (scheduler: Scheduler) => Promise<Result>): Promise<Result>;
  /** Starts a sandbox while the caller does something else. Any fault is left for `withScheduler` to report. */
  prepare(spec: string): Promise<void>;
  close(): Promise<void>;
}

interface Idle {
  readonly key: string;
  readonly scheduler: Scheduler;
  readonly expiry: NodeJS.Timeout;
}

/** A sandbox never gives back the memory that a large batch took, until it is closed. */
const IDLE_MS = 5 * 60_000;
/** Users may vary a policy's arguments without end, so only the latest are remembered. */
const MAX_SPECS = 100;

export function createSchedulerPool({ load, warn, size = 8, reuseSeconds, ...options }: PoolOptions): SchedulerPool {
  const schedulerOptions = { ...options, seed: options.seed ?? (() => randomInt(2 ** 32)) };
  const inTurn = pLimit(size);
  const versionsBySpec = new Map<string, PolicyVersions>();
  const preparing = new Map<string, Promise<void>>();
  /** Least recently used first. */
  const idle: Idle[] = [];
  let isClosed = false;

  function versionsOf(spec: string): PolicyVersions {
    const versions = versionsBySpec.get(spec) ?? new PolicyVersions(() => load(spec), warn, reuseSeconds);
    keepRecent(versionsBySpec, spec, versions, MAX_SPECS);
    return versions;
  }

  function takeIdle(at: number): Scheduler | undefined {
    const [taken] = at < 0 ? [] : idle.splice(at, 1);
    clearTimeout(taken?.expiry);
    return taken?.scheduler;
  }

  async function acquire({ key, policy }: Version): Promise<Scheduler> {
    if (isClosed) throw new BrokerError("conflict", "the broker has been closed");
    const reused = takeIdle(idle.findLastIndex((candidate) => candidate.key === key));
    if (reused) return reused;
    if (idle.length + inTurn.activeCount > size) await takeIdle(0)?.close();
    return createScheduler(policy, schedulerOptions);
  }

  async function release({ key }: Version, scheduler: Scheduler): Promise<void> {
    if (isClosed) return scheduler.close();
    scheduler.reset();
    const expire = () => takeIdle(idle.findIndex((candidate) => candidate.scheduler === scheduler))?.close();
    idle.push({ key, scheduler, expiry: setTimeout(expire, IDLE_MS).unref() });
  }

  function lend<Result>(spec: string, use: (scheduler: Scheduler) => Promise<Result>): Promise<Result> {
    return inTurn(async () => {
      const borrowed = await BorrowedScheduler.open(versionsOf(spec), { acquire, release });
      try {
        return await use(borrowed);
      } finally {
        await borrowed.close();
      }
    });
  }

  return {
    async withScheduler(spec, use) {
      // Its failure is this call's too, so that a script which hangs as it loads is waited for only once.
      await preparing.get(spec);
      return lend(spec, use);
    },

    prepare(spec) {
      // A busy pool has nothing to start early, and each caller would wait its turn twice.
      if (inTurn.activeCount >= size) return Promise.resolve();
      const preparation = preparing.get(spec) ?? lend(spec, async () => {}).finally(() => preparing.delete(spec));
      preparing.set(spec, preparation);
      return preparation.catch(() => {});
    },

    async close() {
      isClosed = true;
      await Promise.allSettled([...preparing.values(), ...[...idle].map(() => takeIdle(0)?.close())]);
    },
  };
}
