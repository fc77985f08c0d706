// Completes a platform file with what the sites say, and with what can be measured.
import { maxOf } from "../model/collections.ts";
import { BrokerError, failureOf, type Warn } from "../model/errors.ts";
import type { Target } from "../model/target.ts";
import { STRICT_OPTIONS } from "../sites/ssh/connection.ts";
import { type LinkFigures, measureLink } from "../sites/ssh/measure.ts";
import type { Host, Link, Platform } from "./platform.ts";
import { type HostEntry, hostOf, type PlatformFile, pairKey, statedCores } from "./platform-file.ts";
import type { HostSite, Sites } from "./sites.ts";

export interface SurveyOptions {
  /** Of the largest trace. */
  readonly processes: number;
  /** Asks for the free cores even of hosts whose entries state them. */
  readonly discover?: boolean;
  readonly measure?: boolean;
  readonly warn: Warn;
  readonly signal?: AbortSignal;
}

export async function surveyPlatform(file: PlatformFile, sites: Sites, options: SurveyOptions): Promise<Platform> {
  const hosts = await Promise.all(file.hosts.map((entry) => surveyHost(entry, sites, options)));
  const usable = file.hosts.filter((_, index) => hosts[index]?.cores);
  const measured = options.measure ? await measureLinks(usable, sites, options) : [];
  const links = new Map([...file.links, ...measured].map((link) => [pairKey(link), link]));
  return { hosts, links: [...links.values()], flopsPerSecond: file.flopsPerSecond };
}

/** A site that does not answer offers nothing, and the others are still compared. */
async function surveyHost(entry: HostEntry, sites: Sites, options: SurveyOptions): Promise<Host> {
  const stated = options.discover ? undefined : statedCores(entry);
  if (stated !== undefined) {
    return { ...hostOf(entry, stated), onlyAlone: entry.site !== undefined && sites.locate(entry).kind === "arc" };
  }
  const site = sites.locate(entry);
  try {
    return await discoverHost(entry, site, sites, options.processes);
  } catch (error) {
    options.warn({ code: "host-left-out", message: `${entry.name} is left out: ${failureOf(error).message}` });
    return hostOf(entry, 0);
  }
}

async function discoverHost(entry: HostEntry, site: HostSite, sites: Sites, processes: number): Promise<Host> {
  const queues = (await sites.discover(site)).filter(
    ({ servingState = "production" }) => servingState === "production",
  );
  const widest = ({ limits, totalSlots = 0 }: Target): number =>
    Math.min(limits.maxSlotsPerJob ?? totalSlots, totalSlots);
  const free = (queue: Target): number => Math.min(queue.freeSlots ?? 0, widest(queue));
  const [queue] = queues.toSorted((one, other) => free(other) - free(one));
  if (!queue) throw new BrokerError("refused", "none of its queues takes jobs");

  const known = { speed: queue.speed, coresPerNode: queue.nodeTypes[0]?.cores || undefined, ...entry };
  const host = { ...hostOf(known, free(queue)), queue: queue.queue, onlyAlone: site.kind === "arc" };
  if (host.cores >= processes || maxOf(queues, widest) < processes) return host;
  const waitSeconds = entry.queueWaitSeconds ?? (await sites.expectedWaitSeconds(site, processes));
  if (waitSeconds === undefined) return host;
  return { ...host, afterQueuing: { ...hostOf(known, processes), queueWaitSeconds: waitSeconds, onlyAlone: true } };
}

/** One pair at a time, as measurements would disturb each other. */
async function measureLinks(entries: readonly HostEntry[], sites: Sites, options: SurveyOptions): Promise<Link[]> {
  const links: Link[] = [];
  for (const [index, one] of entries.entries()) {
    for (const other of entries.slice(index + 1)) {
      try {
        const figures = await measureBetween(sites.locate(one), sites.locate(other), options.signal);
        if (figures) links.push({ between: [one.name, other.name], ...figures, congestion: 1 });
      } catch (error) {
        const message = `cannot measure between ${one.name} and ${other.name}: ${failureOf(error).message}`;
        options.warn({ code: "link-not-measured", message });
      }
    }
  }
  return links;
}

/** Either host may be the one that can log in to the other. */
async function measureBetween(one: HostSite, other: HostSite, signal?: AbortSignal): Promise<LinkFigures | undefined> {
  const measure = async (from: HostSite, to: HostSite): Promise<LinkFigures | undefined> => {
    if (from.kind === "arc" || to.kind !== "ssh") return undefined;
    if (from.kind === "local") return measureLink(from.shell, await to.ssh.host.commandLine(), signal);
    const words = ["ssh", ...STRICT_OPTIONS, "-o", "ConnectTimeout=20", ...(await to.ssh.host.plainDestination())];
    return measureLink(from.ssh.host, words, signal);
  };
  if (one.kind !== other.kind) return (await measure(one, other)) ?? measure(other, one);
  return measure(one, other).catch((error) => {
    if (!(error instanceof BrokerError)) throw error;
    return measure(other, one);
  });
}
