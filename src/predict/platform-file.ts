import * as v from "valibot";
import { readTextFile } from "../io/disk/files.ts";
import { parseJson } from "../io/text/json.ts";
import { durationSchema } from "../io/text/quantities.ts";
import { didYouMean } from "../io/text/suggest.ts";
import { validate } from "../io/text/validate.ts";
import { BrokerError } from "../model/errors.ts";
import { CLUSTER_NETWORK, type Host, type Link, type Platform, SHARED_MEMORY } from "./platform.ts";

const MAX_FILE_BYTES = 16 * 1024 ** 2;
const MAX_HOSTS = 256;
const DEFAULT_SHARED_CONGESTION = 2;

const text = v.pipe(v.string(), v.nonEmpty("must not be empty"));
const atLeast = (least: number) => v.pipe(v.number(), v.finite(), v.minValue(least, `must be at least ${least}`));
const positive = v.pipe(v.number(), v.finite(), v.gtValue(0, "must be above 0"));
const count = (least: number) => v.pipe(atLeast(least), v.integer("must be a whole number"));

const hostSchema = v.strictObject({
  name: text,
  cores: v.optional(count(0)),
  nodes: v.optional(count(1)),
  coresPerNode: v.optional(count(1)),
  speed: v.optional(positive),
  latencyMs: v.optional(atLeast(0)),
  bandwidthMBps: v.optional(positive),
  queueWaitSeconds: v.optional(durationSchema),
  site: v.optional(text),
  startCommand: v.optional(text),
  program: v.optional(text),
  runtimeEnvironment: v.optional(text),
});

const linkSchema = v.strictObject({
  between: v.strictTuple([text, text], "must name two hosts"),
  latencyMs: atLeast(0),
  bandwidthMBps: positive,
  shared: v.optional(v.boolean()),
  congestion: v.optional(atLeast(1)),
});

const platformSchema = v.strictObject({
  hosts: v.pipe(
    v.array(hostSchema),
    v.nonEmpty("must name a host"),
    v.maxLength(MAX_HOSTS, `a platform may have at most ${MAX_HOSTS}`),
  ),
  links: v.optional(v.array(linkSchema), []),
  flopsPerSecond: v.optional(positive, 1e9),
  mpirun: v.optional(text),
});

/** A host as its file describes it, before discovery fills in the rest. */
export type HostEntry = v.InferOutput<typeof hostSchema>;

export interface PlatformFile {
  readonly hosts: readonly HostEntry[];
  readonly links: readonly Link[];
  readonly flopsPerSecond: number;
  /** The shell words that stand for `mpirun`. */
  readonly mpirun?: string;
}

export async function readPlatformFile(path: string): Promise<PlatformFile> {
  return checkPlatform(parseJson(await readTextFile(path, MAX_FILE_BYTES), path), path);
}

export function checkPlatform(document: unknown, file?: string): PlatformFile {
  const platform = validate(platformSchema, document, file);
  const refuse = (message: string, suggestion?: string): never => {
    throw new BrokerError("invalid-input", message, { location: { file }, suggestion });
  };

  const names = new Set<string>();
  for (const { name, cores = 0, nodes, coresPerNode } of platform.hosts) {
    if (names.has(name)) refuse(`two hosts are named ${name}`);
    names.add(name);
    if (nodes && coresPerNode && cores > nodes * coresPerNode) {
      refuse(`${name} has ${cores} free cores, but only ${nodes} × ${coresPerNode} in all`);
    }
  }

  const pairs = new Set<string>();
  const links = platform.links.map(({ shared, congestion, ...link }): Link => {
    const label = `the link between ${link.between.join(" and ")}`;
    const unknown = link.between.find((name) => !names.has(name));
    if (unknown !== undefined) refuse(`${label} names no host ${unknown}`, didYouMean(unknown, names));
    if (link.between[0] === link.between[1]) refuse(`${label} has one end`, "put those figures on the host");
    if (pairs.has(pairKey(link))) refuse(`${label} is listed twice`, "one entry covers both directions");
    pairs.add(pairKey(link));
    if (shared === false && (congestion ?? 1) > 1) refuse(`${label} is dedicated, so it cannot have congestion`);
    return { ...link, congestion: congestion ?? (shared ? DEFAULT_SHARED_CONGESTION : 1) };
  });
  return { ...platform, links };
}

export function pairKey({ between }: Pick<Link, "between">): string {
  return JSON.stringify(between.toSorted());
}

/** `undefined` where only discovery can tell. */
export function statedCores({ cores, nodes = 1, coresPerNode, site }: HostEntry): number | undefined {
  return cores ?? (coresPerNode && !site ? nodes * coresPerNode : undefined);
}

/** The platform, if its file leaves nothing to ask any site. */
export function statedPlatform({ hosts: entries, links, flopsPerSecond }: PlatformFile): Platform | undefined {
  const hosts = entries.flatMap((entry) => {
    const cores = statedCores(entry);
    return cores === undefined || entry.site ? [] : [hostOf(entry, cores)];
  });
  return hosts.length === entries.length ? { hosts, links, flopsPerSecond } : undefined;
}

/** Gives the entry its defaults. */
export function hostOf(entry: HostEntry, cores: number): Host {
  const { name, speed = 1, queueWaitSeconds = 0, nodes } = entry;
  const coresPerNode = entry.coresPerNode ?? Math.ceil(cores / (nodes ?? 1));
  const isCluster = nodes ? nodes > 1 : cores > coresPerNode;
  const usual = isCluster ? CLUSTER_NETWORK : SHARED_MEMORY;
  const { latencyMs = usual.latencyMs, bandwidthMBps = usual.bandwidthMBps } = entry;
  return {
    name,
    cores,
    coresPerNode: isCluster ? Math.max(1, coresPerNode) : undefined,
    speed,
    internal: { latencyMs, bandwidthMBps },
    queueWaitSeconds,
    onlyAlone: false,
  };
}
