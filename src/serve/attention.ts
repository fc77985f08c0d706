import { pause } from "../io/pacing/pause.ts";
import { failureOf } from "../model/errors.ts";
import { idsOf } from "../model/task.ts";
import { HOUR } from "../model/time.ts";
import { withoutRepeats } from "../model/warnings.ts";
import type { ServiceContext } from "./context.ts";

/** Asks the sites between the agent's rounds, as often as `--wait` does, for an owner whose engine or page is looking. */
export interface Attention {
  /** Hears of each request. */
  notice(owner: string, operation: string): void;
  stopped(): Promise<void>;
}

interface Watch {
  sinceMs: number;
  askedMs: number;
  done?: Promise<void>;
}

const LOOKING = ["tesGet", "tesList", "campaigns", "progress", "summaries"];
/** New work makes a long wait a short one again. */
const SUBMITTING = ["tesCreate", "submit", "resubmit", "rerun"];
const LAPSE_MS = 30_000;
const PAUSE_PER_SECOND_WATCHED = 0.02;
const TASKS_PER_LOOK = 1000;

export function createAttention(
  context: Pick<ServiceContext, "broker" | "configuration" | "closing" | "warn">,
): Attention {
  const { broker, closing: signal } = context;
  const { waitInterval, interval } = context.configuration.settings.tracking;
  const warn = withoutRepeats(context.warn, HOUR);
  const watches = new Map<string, Watch>();

  async function look(owner: string): Promise<void> {
    const refs = idsOf(await broker.summaries({ owner, signal, states: ["queued", "running"], limit: TASKS_PER_LOOK }));
    if (refs.length > 0) await broker.tasks({ owner, signal, refs, refresh: true });
  }

  async function follow(owner: string, watch: Watch): Promise<void> {
    let lookedMs = Number.NEGATIVE_INFINITY;
    while (!signal.aborted && performance.now() - watch.askedMs < LAPSE_MS) {
      const relaxedMs = Math.min(interval * 1000, PAUSE_PER_SECOND_WATCHED * (performance.now() - watch.sinceMs));
      if (performance.now() - lookedMs >= relaxedMs) {
        await look(owner).catch(
          (error) => signal.aborted || warn({ code: "round-failed", message: failureOf(error).message }),
        );
        lookedMs = performance.now();
      }
      await pause(waitInterval, signal).catch(() => {});
    }
    watches.delete(owner);
  }

  return {
    notice(owner, operation) {
      const now = performance.now();
      const watch = watches.get(owner) ?? { sinceMs: now, askedMs: now };
      if (SUBMITTING.includes(operation)) watch.sinceMs = now;
      if (!LOOKING.includes(operation) || waitInterval >= interval) return;
      watch.askedMs = now;
      watches.set(owner, watch);
      watch.done ??= follow(owner, watch);
    },
    stopped: async () => void (await Promise.all([...watches.values()].map(({ done }) => done))),
  };
}
