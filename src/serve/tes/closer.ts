import pLimit, { type LimitFunction } from "p-limit";
import { pause } from "../../io/pacing/pause.ts";
import { byId, chunksOf, groupBy } from "../../model/collections.ts";
import { messageOf } from "../../model/errors.ts";
import { idsOf, isFinal, type Task } from "../../model/task.ts";
import { DAY, HOUR } from "../../model/time.ts";
import { withoutRepeats } from "../../model/warnings.ts";
import type { ServiceContext } from "../context.ts";
import { endingOf } from "./ending.ts";
import type { Ledger } from "./ledger.ts";

/** Ends each TES task after the broker has ended its own. It stores nothing before that, so a crash loses only time. */
export interface Closer {
  /** For a task that may have ended before the ledger had it. */
  notice(task: Task): void;
  /** Resolves once the service is closing. */
  run(): Promise<void>;
}

const TASKS_AT_ONCE = 4;
const TASKS_PER_LOOK = 500;
const KEPT_SECONDS = 30 * DAY;

export function createCloser(ledger: Ledger, context: ServiceContext): Closer {
  const { broker, accounts, configuration, closing: signal, now } = context;
  const warn = withoutRepeats(context.warn, HOUR);
  const underWay = new Map<string, Promise<void>>();
  const tries = new Map<string, number>();
  /** By owner, so that one's slow site holds up nobody else. */
  const turns = new Map<string, LimitFunction>();

  function report(error: unknown): void {
    if (!signal.aborted) warn({ code: "fetch-failed", message: `TES outputs must wait: ${messageOf(error)}` });
  }

  async function close(owner: string, id: string): Promise<void> {
    const [task] = await broker.tasks({ owner, signal, refs: [id] });
    const entry = ledger.entry(id);
    // Its owner may have sent it again meanwhile.
    if (!entry || (task && !isFinal(task.state))) return;
    const count = (tries.get(id) ?? 0) + 1;
    tries.set(id, count);
    const ending = await endingOf(task, entry, count, context);
    tries.delete(id);
    ledger.end(id, ending.state, ending.entry, now());
    // No engine cleans, and the job's files would fill the site's disk and the owner's quota.
    if (ending.state === "COMPLETE") await broker.clean([id], { owner, signal });
  }

  function begin(owner: string, id: string): void {
    const heading = signal.aborted ? undefined : ledger.heading(owner, id);
    if (!heading || heading.state || underWay.has(id)) return;
    const inTurn = turns.get(owner) ?? pLimit(TASKS_AT_ONCE);
    turns.set(owner, inTurn);
    const closing = inTurn(close, owner, id).catch(report);
    underWay.set(
      id,
      closing.finally(() => underWay.delete(id)),
    );
  }

  function notice({ owner, id, state }: Task): void {
    if (isFinal(state)) begin(owner, id);
  }

  /** Finds the ends that no event has told of: those before a restart, and those that another process saw. */
  async function look(): Promise<void> {
    ledger.forget(now() - KEPT_SECONDS);
    // This makes their credentials known, before any of them has called.
    await accounts.owners();
    for (const [owner, open] of groupBy(ledger.open(), (heading) => heading.owner)) {
      for (const refs of chunksOf(idsOf(open), TASKS_PER_LOOK)) {
        const tasks = byId(await broker.tasks({ owner, signal, refs }));
        for (const id of refs) if (isFinal(tasks.get(id)?.state ?? "failed")) begin(owner, id);
      }
    }
  }

  return {
    notice,
    async run() {
      const stopListening = broker.subscribe((event) => event.type === "task" && notice(event.task));
      while (!signal.aborted) {
        await look().catch(report);
        await pause(configuration.settings.tracking.interval, signal).catch(() => {});
      }
      stopListening();
      await Promise.all(underWay.values());
    },
  };
}
