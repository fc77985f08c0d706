import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { now, outage } from "./service.ts";

export interface Polled<Data> {
  /** The latest that came, which after a change of key may still be that of the key before. */
  readonly data?: Data;
  readonly loadedAt?: number;
  /** Why `data` is not up to date, if it is not. */
  readonly error?: Error;
}

export const REST_MS = 2000;
/** For what has to be asked of the sites. */
export const LONG_REST_MS = 15_000;
/** With the rest before it, this tells of a silence within ten seconds. */
export const PATIENCE_MS = 5000;

const wakings = signal(0);

/** Has every view load its data again at once. */
export function refreshAll(): void {
  wakings.value++;
}

document.addEventListener("visibilitychange", refreshAll);

/** Loads at once, again after each rest, and whenever `key` changes in value. A hidden tab loads nothing. */
export function usePolled<Data>(
  load: (signal: AbortSignal) => Promise<Data>,
  key: unknown = "",
  restMs = REST_MS,
): Polled<Data> {
  const [polled, setPolled] = useState<Polled<Data>>({});
  useEffect(() => {
    const stop = new AbortController();
    // An outage is told once for all views, and must leave no trace in them when it ends.
    const fail = (error: Error): void =>
      setPolled((before) => ({ ...before, error: outage.value ? undefined : error }));
    let timer: number | undefined;
    async function round(): Promise<void> {
      timer = window.setTimeout(fail, PATIENCE_MS, new Error("the answer is slow to come"));
      const outcome = await load(stop.signal).then(
        (data) => ({ data }),
        (error: Error) => error,
      );
      if (stop.signal.aborted) return;
      clearTimeout(timer);
      if (outcome instanceof Error) fail(outcome);
      else setPolled({ ...outcome, loadedAt: now() });
      timer = window.setTimeout(round, restMs);
    }
    if (!document.hidden) void round();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [JSON.stringify(key), restMs, wakings.value]);
  return polled;
}
