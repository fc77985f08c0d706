import type { Lookup } from "../../credentials/lookup.ts";
import { createWebClient } from "../../credentials/web-client.ts";
import { download } from "../../io/net/download.ts";
import { BrokerError, formatProblem } from "../../model/errors.ts";
import { formatDuration } from "../../model/format.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { MAX_BUNDLE_BYTES } from "./bundle.ts";
import { type VerifiedBundle, verifyBundle } from "./envelope.ts";
import type { ChannelStore, Subscription } from "./store.ts";

const MAX_WAIT_SECONDS = 3600;

export function checkWait(seconds: number): void {
  if (seconds > 0 && seconds <= MAX_WAIT_SECONDS) return;
  throw new BrokerError("invalid-input", "the wait for a bundle must be above 0 and at most an hour");
}

/** Says where the grid's authorities are. */
export type Authorities = Partial<Pick<Lookup, "environment" | "clientConf">>;

export async function fetchBundle(
  url: string,
  seconds: number,
  { environment = process.env, clientConf, signal }: Authorities & { readonly signal?: AbortSignal },
): Promise<string> {
  checkWait(seconds);
  const deadline = AbortSignal.timeout(Math.ceil(seconds * 1000));
  try {
    const bytes = await download(url, {
      maxBytes: MAX_BUNDLE_BYTES,
      timeoutSeconds: seconds,
      client: createWebClient({ environment, clientConf }, seconds),
      // A proxy's older copy would look like a replay.
      headers: { "cache-control": "no-cache" },
      signal: AbortSignal.any(signal ? [deadline, signal] : [deadline]),
    });
    return bytes.toString();
  } catch (error) {
    signal?.throwIfAborted();
    if (deadline.aborted) throw new BrokerError("unreachable", `${url} did not answer in ${seconds} s`);
    throw error;
  }
}

/** Verifies a fetched bundle, naming its address in any refusal. */
export function verifyFetched(text: string, { url, key }: Pick<Subscription, "url" | "key">): VerifiedBundle {
  try {
    return verifyBundle(text, key);
  } catch (cause) {
    if (!(cause instanceof BrokerError)) throw cause;
    throw refusal(url, formatProblem(cause));
  }
}

/**
 * Stores a bundle, and trusts its key from now on, unless it is a replay or has expired. Call it in the transaction
 * that read `subscription`, so that of two processes the slower cannot undo the other's update.
 */
export function acceptBundle(
  store: ChannelStore,
  subscription: Subscription,
  { bundle, payload, key }: VerifiedBundle,
  now: EpochSeconds,
): void {
  const { vo, url } = subscription;
  const { version, expiresAt } = bundle;
  const [newest = 0] = store.versions(vo);
  if (bundle.vo !== vo) throw refusal(url, `it is of ${bundle.vo}, not ${vo}`);
  if (version < newest) throw refusal(url, `it is version ${version}, a replay, as we have version ${newest}`);
  if (version === newest && payload !== store.payload(vo, newest)) {
    throw refusal(url, `it differs from the version ${version} that we have`);
  }
  if (expiresAt <= now) throw refusal(url, `version ${version} expired ${formatDuration(now - expiresAt)} ago`);
  if (version > newest) store.addBundle(subscription, version, payload);
  store.save({ ...subscription, key, checkedAt: now, wasSilent: false });
}

function refusal(url: string, reason: string): BrokerError {
  return new BrokerError("refused", `refused the bundle at ${url}: ${reason}`);
}
