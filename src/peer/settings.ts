import * as v from "valibot";
import { isLoopback } from "../io/net/loopback.ts";
import { durationSchema, MEGABYTE, sizeSchema } from "../io/text/quantities.ts";
import { DAY, MINUTE } from "../model/time.ts";

export const ROLES = ["consumer", "provider", "peer"] as const;
export const DETAILS = ["detailed", "summary"] as const;
export const UNLIMITED = Number.MAX_SAFE_INTEGER;
export const MAX_ROUNDS = 20;

export const brokerNameSchema = v.pipe(
  v.string(),
  v.regex(/^[a-z0-9][a-z0-9.-]{0,62}$/, "a broker's name is up to 63 lower-case letters, digits, dots and hyphens"),
);

/** Longer ones would overflow a timer. */
export const periodSchema = v.pipe(v.number(), v.minValue(0.1), v.maxValue(DAY));

const period = v.pipe(durationSchema, periodSchema);
const count = (least: number, most: number) => v.pipe(v.number(), v.integer(), v.minValue(least), v.maxValue(most));
const path = v.pipe(v.string(), v.nonEmpty());

const url = v.pipe(
  v.string(),
  v.check(isSafeAddress, "expected https://HOST:PORT with no path, or http:// for a loopback address"),
  v.transform((text) => new URL(text).origin),
);

function isSafeAddress(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname, origin, href } = new URL(text);
  return href === `${origin}/` && (protocol === "https:" || (protocol === "http:" && isLoopback(hostname)));
}

const limits = (defaults: { jobs: number; inputSize: number; wallTime?: number }) =>
  v.pipe(
    v.strictObject({
      jobs: v.optional(count(1, 1_000_000), defaults.jobs),
      inputSize: v.optional(sizeSchema, defaults.inputSize),
      wallTime: v.optional(durationSchema),
    }),
    v.transform(({ jobs, inputSize, wallTime = defaults.wallTime ?? UNLIMITED }) => ({
      jobs,
      inputBytes: inputSize,
      wallSeconds: wallTime,
    })),
  );

const peer = v.pipe(
  v.strictObject({
    /** What the other broker may be to this one. */
    role: v.picklist(ROLES),
    url: v.optional(url),
    caFile: v.optional(path),
    tokenFile: v.optional(path),
    publicKey: v.optional(path),

    rounds: v.optional(count(1, MAX_ROUNDS), 4),
    heartbeat: v.optional(period, 30),
    minHeartbeat: v.optional(period),
    maxHeartbeat: v.optional(period),
    missedHeartbeats: v.optional(count(2, 1000), 3),

    quota: v.optional(limits({ jobs: 100, inputSize: 1024 * MEGABYTE }), {}),
    lendCredentials: v.optional(v.boolean(), false),

    need: v.optional(limits({ jobs: 1, inputSize: MEGABYTE, wallTime: MINUTE }), {}),
    updates: v.optional(v.picklist(["pull", "push"]), "pull"),
    detail: v.optional(v.picklist(DETAILS), "detailed"),
    refresh: v.optional(period, 30),
    default: v.optional(v.boolean(), true),
    passOn: v.optional(v.boolean(), true),
  }),
  v.transform(({ minHeartbeat, maxHeartbeat, ...rest }) => ({
    ...rest,
    minHeartbeat: minHeartbeat ?? Math.min(5, rest.heartbeat),
    maxHeartbeat: maxHeartbeat ?? Math.max(10 * MINUTE, rest.heartbeat),
  })),
  v.check(({ role, url }) => role === "consumer" || url !== undefined, "a provider or peer needs a url"),
  v.check(({ tokenFile, publicKey }) => Boolean(tokenFile ?? publicKey), "give a tokenFile, a publicKey, or both"),
  v.check(
    ({ minHeartbeat, heartbeat, maxHeartbeat }) => minHeartbeat <= heartbeat && heartbeat <= maxHeartbeat,
    "heartbeat (30 s unless given) must lie between minHeartbeat and maxHeartbeat",
  ),
);

const peering = v.strictObject({
  /** As the other brokers list this one. */
  name: brokerNameSchema,
  keyFile: v.optional(path),
  /** What consumers may use. The defaults of client.conf are never offered unasked. */
  sites: v.optional(v.array(v.string()), []),
  registries: v.optional(v.array(v.string()), []),
  policy: v.optional(path),
});

export const peerSettingsEntries = {
  peering: v.optional(peering),
  peers: v.optional(v.record(brokerNameSchema, peer), {}),
};

export type Role = (typeof ROLES)[number];
export type Detail = (typeof DETAILS)[number];
export type OwnSettings = v.InferOutput<typeof peering>;
export type PeerSettings = v.InferOutput<typeof peer>;
export type PeeringSettings = v.InferOutput<v.ObjectSchema<typeof peerSettingsEntries, undefined>>;
