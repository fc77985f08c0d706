import { isWebAddress } from "../../io/net/download.ts";
import { didYouMean } from "../../io/text/suggest.ts";
import { BrokerError, type Failure, failureOf, hasCode } from "../../model/errors.ts";
import type { Clock } from "../../model/time.ts";
import { BUNDLE_FILE, type Bundle } from "./bundle.ts";
import { parsePayload } from "./envelope.ts";
import { type Authorities, acceptBundle, checkWait, fetchBundle, verifyFetched } from "./receive.ts";
import { type ChannelStore, hasChannelStore, type Subscription, withChannelStore } from "./store.ts";

export interface Channel extends Subscription {
  /** The pinned one, or else the newest. */
  readonly bundle: Bundle;
  /** Those that we keep, newest first. */
  readonly versions: readonly number[];
}

export interface FetchOptions extends Authorities {
  readonly home: string;
  readonly now: Clock;
  readonly timeoutSeconds?: number;
  readonly signal?: AbortSignal;
}

const DEFAULT_TIMEOUT_SECONDS = 30;
const DEFAULT_DEADLINE_SECONDS = 1;

/** Subscribing again changes the address or the deadline, and keeps the bundles and the guard against replays. */
export async function subscribe(
  { address, key, deadlineSeconds }: { address: string; key: string; deadlineSeconds?: number },
  { home, now, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS, ...fetching }: FetchOptions,
): Promise<Channel> {
  const url = bundleAddress(address);
  if (deadlineSeconds !== undefined) checkWait(deadlineSeconds);
  const text = await fetchBundle(url, timeoutSeconds, fetching);
  const verified = verifyFetched(text, { url, key });
  const { vo } = verified.bundle;
  return withChannelStore(home, (store) =>
    store.transaction(() => {
      const before = store.subscription(vo);
      if (before && !isFollowedBy(before, text)) {
        throw new BrokerError("conflict", `you already subscribe to ${vo}, under another key`, {
          suggestion: `if the VO has told you of a new one, run arcbroker policy unsubscribe ${vo} first`,
        });
      }
      const deadline = deadlineSeconds ?? before?.deadlineSeconds ?? DEFAULT_DEADLINE_SECONDS;
      acceptBundle(store, { vo, ...before, url, key, deadlineSeconds: deadline, checkedAt: now() }, verified, now());
      return channelIn(store, vo);
    }),
  );
}

function bundleAddress(address: string): string {
  if (!isWebAddress(address))
    throw new BrokerError("invalid-input", `${address} is not an http:// or https:// address`);
  const url = new URL(address);
  if (!url.pathname.endsWith(".json")) url.pathname = `${url.pathname.replace(/\/$/, "")}/${BUNDLE_FILE}`;
  return url.href;
}

function isFollowedBy(subscription: Subscription, text: string): boolean {
  try {
    verifyFetched(text, subscription);
    return true;
  } catch (error) {
    if (error instanceof BrokerError) return false;
    throw error;
  }
}

/** Fetches the channel's bundle now. Whatever fails, the bundles that we have stay as they are. */
export function updateChannel(vo: string, options: FetchOptions): Promise<Channel> {
  const { home, now, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = options;
  return withSubscription(home, vo, async (store, { url }) => {
    const [newestBefore] = store.versions(vo);
    const startMs = performance.now();
    try {
      const text = await fetchBundle(url, timeoutSeconds, options);
      store.transaction(() => {
        const subscription = subscriptionIn(store, vo);
        acceptBundle(store, subscription, verifyFetched(text, subscription), now());
      });
    } catch (error) {
      options.signal?.throwIfAborted();
      // Another process has taken a newer bundle since we asked, so ours was overtaken, not replayed.
      if (store.versions(vo)[0] !== newestBefore) return channelIn(store, vo);
      const wasSilent = hasCode(error, "unreachable") && performance.now() - startMs >= (timeoutSeconds * 1000) / 2;
      store.transaction(() => store.save({ ...subscriptionIn(store, vo), checkedAt: now(), wasSilent }));
      throw error;
    }
    return channelIn(store, vo);
  });
}

/** Updates one channel, or without a name all of them. One that fails does not stop the others. */
export async function updateChannels(
  vo: string | undefined,
  options: FetchOptions,
): Promise<{ channels: Channel[]; failures: (Failure & { vo: string })[] }> {
  const wanted = vo === undefined ? await listChannels(options.home) : [await readChannel(options.home, vo)];
  const results = await Promise.all(
    wanted.map(({ vo }) => updateChannel(vo, options).catch((error) => ({ vo, ...failureOf(error) }))),
  );
  return {
    channels: results.filter((result) => "bundle" in result),
    failures: results.filter((result) => "code" in result),
  };
}

export function unsubscribe(home: string, vo: string): Promise<void> {
  return withSubscription(home, vo, (store) => store.transaction(() => store.remove(vo)));
}

/** `current` is the version in use, `previous` the one before it, and `none` follows the VO's updates again. */
export function pinChannel(
  home: string,
  vo: string,
  wanted: number | "current" | "previous" | "none",
): Promise<Channel> {
  return withSubscription(home, vo, (store) =>
    store.transaction(() => {
      const { bundle, versions, ...subscription } = channelIn(store, vo);
      const named = {
        current: bundle.version,
        previous: versions.find((kept) => kept < bundle.version),
        none: undefined,
      };
      const pinnedVersion = typeof wanted === "number" ? wanted : named[wanted];
      if (wanted !== "none" && !versions.some((kept) => kept === pinnedVersion)) {
        const which = wanted === "previous" ? `before ${bundle.version}` : wanted;
        throw new BrokerError("not-found", `we hold no version ${which} of ${vo}, only ${versions.join(", ")}`);
      }
      store.save({ ...subscription, pinnedVersion });
      return channelIn(store, vo);
    }),
  );
}

/** Without using the network. */
export async function listChannels(home: string): Promise<Channel[]> {
  if (!hasChannelStore(home)) return [];
  return withChannelStore(home, (store) =>
    store.transaction(() => store.subscriptions().map(({ vo }) => channelIn(store, vo))),
  );
}

/** Without using the network. */
export function readChannel(home: string, vo: string): Promise<Channel> {
  return withSubscription(home, vo, (store) => channelIn(store, vo));
}

async function withSubscription<Result>(
  home: string,
  vo: string,
  use: (store: ChannelStore, subscription: Subscription) => Result | Promise<Result>,
): Promise<Result> {
  if (!hasChannelStore(home)) throw notSubscribed(vo, []);
  return withChannelStore(home, (store) => use(store, subscriptionIn(store, vo)));
}

function subscriptionIn(store: ChannelStore, vo: string): Subscription {
  const subscription = store.subscription(vo);
  if (subscription) return subscription;
  throw notSubscribed(vo, store.subscriptions());
}

function notSubscribed(vo: string, others: readonly Subscription[]): BrokerError {
  const names = others.map((other) => other.vo);
  return new BrokerError("not-found", `you do not subscribe to a VO named ${vo}`, {
    suggestion: didYouMean(vo, names) ?? "run arcbroker policy subscribe URL KEY",
  });
}

function channelIn(store: ChannelStore, vo: string): Channel {
  const subscription = subscriptionIn(store, vo);
  const versions = store.versions(vo);
  const payload = store.payload(vo, subscription.pinnedVersion ?? versions[0] ?? 0);
  // Only if another process has unsubscribed between these reads.
  if (payload === undefined) throw notSubscribed(vo, []);
  return { ...subscription, bundle: parsePayload(payload), versions };
}
