import type { Warn } from "../model/errors.ts";
import type { LoadedPolicy } from "../rank/catalogue.ts";
import { createScheduler, type SchedulerOptions } from "./create-scheduler.ts";
import type { Scheduler } from "./scheduler.ts";

export interface PoolOptions extends SchedulerOptions {
  /** Reads the policy as it is now. */
  load(spec: string): Promise<LoadedPolicy>;
  readonly warn: Warn;
}

export interface SchedulerPool {
  withScheduler<Result>(spec: string, use: (scheduler: Scheduler) => Promise<Result>): Promise<Result>;
  prepare(spec: string): Promise<void>;
  close(): Promise<void>;
}

export function createSchedulerPool(options: PoolOptions): SchedulerPool {
  return {
    async withScheduler(spec, use) {
      const scheduler = await createScheduler(await options.load(spec), options);
      try {
        return await use(scheduler);
      } finally {
        await scheduler.close();
      }
    },
    async prepare() {},
    async close() {},
  };
}
