import { didYouMean } from "../../io/text/suggest.ts";
import { BrokerError, failureOf, type Warn } from "../../model/errors.ts";
import { formatDuration } from "../../model/format.ts";
import { type Clock, MINUTE } from "../../model/time.ts";
import type { ParameterValues } from "../policy.ts";
import { type Bundle, type BundledPolicy, type BundledTaskType, isSameName } from "./bundle.ts";
import type { Authorities } from "./receive.ts";
import { type Channel, listChannels, readChannel, updateChannel } from "./subscriptions.ts";

export interface SubscribedPolicy {
  /** `vo/name`. */
  readonly name: string;
  readonly source: string;
  /** The VO's values, which a user's own arguments override. */
  readonly parameters: ParameterValues;
  /** Of the bundle. */
  readonly version: number;
  readonly isDefault: boolean;
}

export interface SubscriberContext extends Authorities {
  readonly home: string;
  readonly now: Clock;
  readonly warn: Warn;
  readonly signal?: AbortSignal;
  /** A check for updates stands for this long, but never into a process that started after it. 0 by default. */
  readonly recheckSeconds?: number;
}

/** So that a server which is down costs one deadline in this time, not one per submission. */
const PAUSE_AFTER_SILENCE_SECONDS = 2 * MINUTE;

/** A VO's policy, or without a name its default, from the newest bundle that can be had within a short deadline. */
export async function subscribedPolicy(
  vo: string,
  name: string | undefined,
  context: SubscriberContext,
): Promise<SubscribedPolicy> {
  const { bundle } = await refreshed(await readChannel(context.home, vo), context);
  const wanted = name || bundle.default;
  const policy = bundle.policies.find((policy) => isSameName(policy.name, wanted ?? ""));
  if (policy) return describePolicy(policy, bundle);
  const names = bundle.policies.map((policy) => policy.name);
  const missing = wanted ? `policy named ${wanted}` : "default policy";
  throw new BrokerError("not-found", `version ${bundle.version} of ${bundle.vo} has no ${missing}`, {
    suggestion: didYouMean(wanted ?? "", names) ?? `it has ${names.join(", ") || "only task types"}`,
  });
}

/** Of every subscription, without using the network. */
export async function subscribedPolicies(home: string): Promise<SubscribedPolicy[]> {
  const channels = await listChannels(home);
  return channels.flatMap(({ bundle }) => bundle.policies.map((policy) => describePolicy(policy, bundle)));
}

/** Of every subscription, without using the network. A `script` is the source text. */
export async function subscribedTaskTypes(home: string): Promise<{ vo: string; type: BundledTaskType }[]> {
  const channels = await listChannels(home);
  return channels.flatMap(({ vo, bundle }) => bundle.taskTypes.map((type) => ({ vo, type })));
}

/** Looks for updates of every subscription at once, each within its deadline. Failures are warnings. */
export async function refreshChannels(context: SubscriberContext): Promise<void> {
  await Promise.all((await listChannels(context.home)).map((channel) => refreshed(channel, context)));
}

async function refreshed(channel: Channel, context: SubscriberContext): Promise<Channel> {
  const { vo, bundle, checkedAt, wasSilent, pinnedVersion, deadlineSeconds } = channel;
  if (pinnedVersion !== undefined) return channel;
  const { now, warn, recheckSeconds = 0 } = context;
  const standsForSeconds = wasSilent ? PAUSE_AFTER_SILENCE_SECONDS : Math.min(recheckSeconds, process.uptime());
  const sinceCheck = now() - checkedAt;
  const isDue = sinceCheck < 0 || sinceCheck >= standsForSeconds;
  try {
    if (isDue) return await updateChannel(vo, { ...context, timeoutSeconds: deadlineSeconds });
  } catch (error) {
    const message = `${failureOf(error).message}; going on with version ${bundle.version} of ${vo}`;
    warn({ code: "channel-not-updated", message });
  }
  if (bundle.expiresAt <= now()) {
    const age = formatDuration(now() - bundle.expiresAt);
    warn({ code: "channel-expired", message: `version ${bundle.version} of ${vo} expired ${age} ago; tell its admin` });
  }
  return channel;
}

function describePolicy({ name, script, parameters }: BundledPolicy, bundle: Bundle): SubscribedPolicy {
  const { vo, version } = bundle;
  return { name: `${vo}/${name}`, source: script, parameters, version, isDefault: name === bundle.default };
}
