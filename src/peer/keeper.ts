import { pause } from "../io/pacing/pause.ts";
import { chunksOf } from "../model/collections.ts";
import { type Failure, failureOf, type Warn } from "../model/errors.ts";
import type { Clock } from "../model/time.ts";
import type { Peer } from "./network.ts";
import { MAX_IDS_PER_MESSAGE, type MessageOf, REPLIES } from "./protocol/messages.ts";
import type { Feed } from "./provider/feed.ts";
import type { Detail } from "./settings.ts";

type JobNews = MessageOf<"notifyJob">["jobs"][number];

/** All that a server says to one peer unasked. A peer without a `url` is never called, and must ask. */
export interface Keeper {
  subscribe(detail: Detail, everySeconds: number): void;
  announce(news: JobNews): void;
  run(signal: AbortSignal): Promise<void>;
}

/** How often we look for something to send, which gathers a burst of changes into one message. */
const GLANCE_SECONDS = 0.25;

export function createKeeper(peer: Peer, feed: Feed, now: Clock, warn: Warn): Keeper {
  const { name, settings, connection, client, copy } = peer;
  const news = new Map<string, JobNews>();
  let subscription: { readonly detail: Detail; readonly everySeconds: number; dueAt: number } | undefined;
  let hasPulled = false;
  const heartbeatSeconds = (): number => connection.record().agreed?.terms.heartbeatSeconds ?? settings.heartbeat;

  function lose({ message }: Failure): void {
    const wasKnown = connection.record().retriedBy !== undefined;
    connection.troubled(message, now() + 2 * heartbeatSeconds());
    if (!wasKnown) warn({ code: "peer-silent", message: `no connection to ${name}: ${message}` });
    hasPulled = false;
  }

  async function complain({ code, message }: Failure): Promise<void> {
    // The heartbeat reports a peer that is gone.
    if (code === "unreachable") return;
    warn({ code: "peer-failed", message });
    if (code === "bad-reply" || code === "limit-exceeded") await client.notify("error", message);
  }

  async function pull(signal: AbortSignal): Promise<void> {
    const role = connection.current()?.terms.role;
    if (!role || role === "provider" || (hasPulled && copy.isFresh())) return;
    await copy.pull({ signal, listening: true });
    hasPulled = true;
  }

  async function push(signal: AbortSignal): Promise<void> {
    const due = subscription;
    if (!due || due.dueAt > now()) return;
    // If this fails, the consumer misses the push, and asks again.
    subscription = undefined;
    const terms = connection.current()?.terms;
    if (!terms || terms.role === "consumer") return;
    const dueAt = now() + due.everySeconds;
    await feed.push(due.detail, terms.gives, signal);
    subscription ??= { ...due, dueAt };
  }

  /** News that is lost only costs time, as the consumer also asks. */
  async function tell(signal: AbortSignal): Promise<void> {
    const all = [...news.values()];
    news.clear();
    for (const jobs of chunksOf(all, MAX_IDS_PER_MESSAGE)) {
      if (connection.current()) await client.send({ type: "notifyJob", jobs }, REPLIES.done, signal);
    }
  }

  return {
    subscribe(detail, everySeconds) {
      subscription = { detail, everySeconds, dueAt: now() + everySeconds };
    },
    announce(item) {
      if (settings.url) news.set(item.id, item);
    },
    async run(signal) {
      if (!settings.url) return;
      const beat = () => client.send({ type: "heartbeat" }, REPLIES.done, signal);
      const often = { pauseSeconds: () => GLANCE_SECONDS, onFailure: complain, signal };
      const pullPause = (hasFailed: boolean): number =>
        hasFailed ? settings.refresh : Math.min(1, settings.refresh / 2);
      await Promise.all([
        repeat(beat, { pauseSeconds: heartbeatSeconds, onFailure: lose, signal }),
        repeat(() => pull(signal), { ...often, pauseSeconds: pullPause }),
        repeat(() => push(signal), often),
        repeat(() => tell(signal), often),
      ]);
      await client.close("it is shutting down");
    },
  };
}

interface Repetition {
  pauseSeconds(hasFailed: boolean): number;
  onFailure(failure: Failure): unknown;
  readonly signal: AbortSignal;
}

/** Resolves when the signal aborts. Only a bug ends it sooner. */
export async function repeat(
  work: () => Promise<unknown>,
  { pauseSeconds, onFailure, signal }: Repetition,
): Promise<void> {
  try {
    for (;;) {
      const failure = await work().then(() => undefined, failureOf);
      if (failure) await onFailure(failure);
      await pause(pauseSeconds(failure !== undefined), signal);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
