import { isDefined } from "../model/collections.ts";
import { parseSoftware, type Software } from "../model/software.ts";
import type { NodeType, QueueLimits } from "../model/target.ts";
import { MINUTE } from "../model/time.ts";
import { parseNetworkAddress, restUrl } from "./addresses.ts";
import type { PublishedQueue } from "./cleaning/clean.ts";
import { type Fields, fieldsOf } from "./cleaning/fields.ts";
import { allowedVosOf } from "./cleaning/vos.ts";
import { type LdapEntry, objectClassesOf, parentsOf } from "./ldap/entry.ts";

/** Reads the NorduGrid schema, in which a queue lies below its cluster and inherits what it does not state. */
export function readNordugridQueues(entries: readonly LdapEntry[]): PublishedQueue[] {
  const isA = (entry: LdapEntry, kind: string) => objectClassesOf(entry).includes(`nordugrid-${kind}`);
  const relevant = entries.filter((entry) => isA(entry, "cluster") || isA(entry, "queue"));
  const parents = parentsOf(relevant);
  return relevant
    .filter((entry) => isA(entry, "queue"))
    .map((queue) => readQueue(queue, parents.get(queue)))
    .filter(isDefined);
}

function readQueue(queueEntry: LdapEntry, clusterEntry: LdapEntry | undefined): PublishedQueue | undefined {
  const notes = new Set<string>();
  const queue = fieldsOf(queueEntry.attributes, notes, "nordugrid-queue-");
  const cluster = fieldsOf(clusterEntry?.attributes, notes, "nordugrid-cluster-");
  const name = queue.text("name");
  const clusterName = cluster.text("name") ?? /nordugrid-cluster-name=([^,]+)/i.exec(queueEntry.dn)?.[1];
  const host = parseNetworkAddress(clusterName ?? "")?.host;
  if (name === undefined || host === undefined) return undefined;
  if (!clusterEntry) notes.add("the entry of its cluster is missing");

  const nodeType = readNodeType(queue, cluster);
  const authorities = cluster.texts("trustedca");
  return {
    site: host,
    queue: name,
    // The schema names only the GridFTP interface.
    endpoint: restUrl({ host }),
    notes,
    publishedAt: fieldsOf(queueEntry.attributes, notes).instant("Mds-validfrom"),
    ...readStatus(queue.text("status"), notes),
    trustedAuthorities: authorities.length > 0 ? authorities : undefined,
    allowedVos: allowedVosOf(inherited("acl", queue, cluster)),
    ...readLoad(queue, cluster),
    nodeTypes: Object.values(nodeType).some(isDefined) ? [nodeType] : [],
    limits: { ...readLimits(queue, cluster), maxVirtualMemoryMb: nodeType.memoryMb },
    runtimeEnvironments: inherited("runtimeenvironment", queue, cluster).map(parseSoftware),
    middleware: cluster.texts("middleware").map(parseSoftware)[0],
    batchSystem: cluster.text("lrms-type")?.toLowerCase(),
    freeDiskMb: cluster.amount("sessiondir-free"),
    totalDiskMb: cluster.positive("sessiondir-total"),
    cacheMb: cluster.amount("cache-total"),
  };
}

function inherited(name: string, queue: Fields, cluster: Fields): string[] {
  const own = queue.texts(name);
  return own.length > 0 ? own : cluster.texts(name);
}

function readStatus(status: string | undefined, notes: Set<string>): Pick<PublishedQueue, "health" | "servingState"> {
  if (status === undefined) return {};
  if (/^active/i.test(status)) return { health: "ok", servingState: "production" };
  notes.add(`its status is "${status}"`);
  if (/does not accept new jobs/i.test(status)) return { health: "ok", servingState: "draining" };
  if (/^degraded/i.test(status)) return { health: "warning" };
  return { health: /^inactive/i.test(status) ? "critical" : "other" };
}

function readLoad(queue: Fields, cluster: Fields): Partial<PublishedQueue> {
  const clusterSlots = cluster.positive("totalcpus");
  const totalSlots = queue.positive("totalcpus") ?? clusterSlots;
  const runningJobs = queue.amount("running");
  const [grid, local] = [queue.amount("gridqueued"), queue.amount("localqueued")];
  // The schema has no free slots. A-REX works them out like this for GLUE2; other queues may have taken some.
  const unused = [spare(totalSlots, runningJobs), spare(clusterSlots, cluster.amount("usedcpus"))].filter(isDefined);
  return {
    totalSlots,
    freeSlots: unused.length > 0 ? Math.min(...unused) : undefined,
    runningJobs,
    waitingJobs: grid === undefined || local === undefined ? queue.amount("queued") : grid + local,
    preparingJobs: queue.amount("prelrmsqueued"),
  };
}

function spare(total: number | undefined, used: number | undefined): number | undefined {
  return total === undefined || used === undefined ? undefined : Math.max(0, total - used);
}

function readLimits({ amount, positive }: Fields, cluster: Fields): QueueLimits {
  return {
    maxWallSeconds: positive("maxwalltime", MINUTE),
    minWallSeconds: amount("minwalltime", MINUTE) || undefined,
    defaultWallSeconds: amount("defaultwalltime", MINUTE) || undefined,
    maxCpuSeconds: positive("maxcputime", MINUTE),
    minCpuSeconds: amount("mincputime", MINUTE) || undefined,
    maxTotalCpuSeconds: positive("maxtotalcputime", MINUTE),
    maxRunningJobs: positive("maxrunning"),
    maxWaitingJobs: positive("maxqueuable"),
    maxUserRunningJobs: positive("maxuserrun"),
    maxLifetimeSeconds: cluster.positive("sessiondir-lifetime", MINUTE),
  };
}

function readNodeType(queue: Fields, cluster: Fields): NodeType {
  const values = (name: string): string[] => inherited(name, queue, cluster);
  const cpu = splitAtSign(values("nodecpu")[0] ?? "");
  const scores = values("benchmark")
    .map(splitAtSign)
    .flatMap(({ name, value }) => (name && value ? [[name.toLowerCase(), value] as const] : []));
  const access = values("nodeaccess").map((direction) => direction.toLowerCase());
  return {
    memoryMb: queue.positive("nodememory") ?? cluster.positive("nodememory"),
    architecture: values("architecture")[0],
    operatingSystem: readOperatingSystem(values("opsys")),
    cpuModel: cpu.name || undefined,
    cpuMhz: cpu.value,
    inbound: access.length > 0 ? access.includes("inbound") : undefined,
    outbound: access.length > 0 ? access.includes("outbound") : undefined,
    benchmarks: scores.length > 0 ? Object.fromEntries(scores) : undefined,
  };
}

/** Reads `specint2000 @ 1200` and `Xeon @ 2.40GHz @ 2400 MHz`. */
function splitAtSign(text: string): { name: string; value?: number } {
  const [, name = text, number, unit] = /^(.*)@ *(\d{1,9}(?:\.\d+)?) *([MG]Hz)?$/i.exec(text) ?? [];
  return { name: name.trim(), value: Number(number) * (unit?.toLowerCase() === "ghz" ? 1000 : 1) || undefined };
}

/** Sites write `debian-12`, or `debian` and `12`, or a system followed by its libraries. */
function readOperatingSystem([first, second]: readonly string[]): Software | undefined {
  if (first === undefined) return undefined;
  return second !== undefined && /^\d/.test(second) ? { name: first, version: second } : parseSoftware(first);
}
