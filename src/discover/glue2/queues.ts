import { groupBy, isDefined, sumOf } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import { formatDuration } from "../../model/format.ts";
import type { NodeType, QueueLimits } from "../../model/target.ts";
import { parseNetworkAddress, restUrl, submissionAddress } from "../addresses.ts";
import { looksLikeMinutes, type PublishedQueue } from "../cleaning/clean.ts";
import { type Fields, fieldsOf } from "../cleaning/fields.ts";
import { allowedVosOf } from "../cleaning/vos.ts";
import type { Entity } from "./entity.ts";
import { createGraph, type Graph, idOf } from "./graph.ts";
import { environmentsOf, nodeTypesOf, type Resources, resourcesOf, runtimeEnvironmentsOf } from "./resources.ts";

const MB_PER_GB = 1024;
const DEGREES_PER_HOUR = 15;
/** Each queue has its own list of node types and software, so their product bounds the work. */
const MAX_QUEUES_TIMES_RESOURCES = 2_000_000;

interface Service extends Resources {
  readonly service: Entity;
  readonly endpoint?: Entity;
  readonly address: Pick<PublishedQueue, "site" | "endpoint" | "lacksRest">;
  readonly queueCount: number;
  /** The rules for a queue that has none of its own. */
  readonly defaultRules: readonly string[];
}

/** The one reading of GLUE2, whichever way it was rendered. `source` is where the entities came from. */
export function readGlue2Queues(entities: readonly Entity[], source: string): PublishedQueue[] {
  const graph = createGraph(entities);
  return graph.services.flatMap((service) => {
    const contact = contactOf(service, graph, source);
    if (!contact) return [];
    const shares = graph.partsOf(service, "share");
    // A-REX publishes a share for each queue, and a twin of it for each VO.
    const queues = groupBy(shares, (share) => textOf(share, "MappingQueue") ?? textOf(share, "Name"));
    const resources = resourcesOf(service, graph);
    if (queues.size * (resources.environments.length + resources.applications.length) > MAX_QUEUES_TIMES_RESOURCES) {
      throw new BrokerError("limit-exceeded", `${contact.address.site} publishes too many queues and environments`);
    }
    // An endpoint's rules are the union of its queues', which says nothing about a queue that has none.
    const hasQueueRules = rulesOf(shares, "mappingPolicy", graph).length > 0;
    const defaultRules = hasQueueRules ? [] : rulesOf([contact.endpoint], "accessPolicy", graph);
    const common = { service, queueCount: queues.size, defaultRules, ...resources, ...contact };
    return [...queues].flatMap(([name, twins]) => (name === undefined ? [] : [readQueue(name, twins, common)]));
  });
}

function textOf(entity: Entity | undefined, name: string): string | undefined {
  return fieldsOf(entity?.attributes, new Set()).text(name);
}

function rulesOf(owners: readonly (Entity | undefined)[], kind: "mappingPolicy" | "accessPolicy", graph: Graph) {
  const policies = owners.flatMap((owner) => graph.partsOf(owner, kind));
  return policies.flatMap(({ attributes }) => fieldsOf(attributes, new Set()).texts("Rule"));
}

function contactOf(service: Entity, graph: Graph, source: string): Pick<Service, "endpoint" | "address"> | undefined {
  const endpoints = graph.partsOf(service, "endpoint");
  for (const endpoint of endpoints) {
    const isRest = textOf(endpoint, "InterfaceName")?.toLowerCase() === "org.nordugrid.arcrest";
    const address = isRest && submissionAddress(textOf(endpoint, "URL") ?? "", source);
    if (address) return { endpoint, address: { site: address.host, endpoint: restUrl(address) } };
  }
  const takesJobs = ({ attributes }: Entity) =>
    attributes.get("capability")?.some((name) => /\.job(exec|cre)/.test(name));
  const endpoint = endpoints.find(takesJobs) ?? endpoints[0];
  const hostInId = /^urn:ogf:ComputingService:([^:]+):arex$/.exec(idOf(service))?.[1];
  const host = parseNetworkAddress(textOf(endpoint, "URL") ?? hostInId ?? "")?.host;
  if (host === undefined) return undefined;
  return { endpoint, address: { site: host, endpoint: restUrl({ host }), lacksRest: endpoint !== undefined } };
}

function readQueue(name: string, twins: readonly Entity[], service: Service): PublishedQueue {
  const notes = new Set<string>();
  const read = (entity: Entity | undefined): Fields => fieldsOf(entity?.attributes, notes);
  const whole = twins.find((twin) => textOf(twin, "Name") === name);
  const [share, manager, endpoint] = [read(whole ?? twins[0]), read(service.manager), read(service.endpoint)];
  const environments = environmentsOf(twins, service, notes);
  const nodeTypes = nodeTypesOf(environments, service, notes);
  const rules = rulesOf(twins, "mappingPolicy", service.graph);
  const load = readLoad(whole ? [share] : twins.map(read));
  const networks = [service.manager, ...environments].flatMap((entity) => read(entity).texts("NetworkInfo"));
  if (twins.length > 1) notes.add(`merged the shares ${twins.map((twin) => read(twin).text("Name")).join(", ")}`);

  return {
    queue: share.text("MappingQueue") ?? share.text("Name") ?? name,
    ...service.address,
    notes,
    publishedAt: share.instant("CreationTime") ?? read(service.service).instant("CreationTime"),
    ...readEndpoint(endpoint),
    // A-REX calls every share "production", and tells the truth on its endpoint.
    servingState: strictestState([endpoint, share].map(({ text }) => text("ServingState")?.toLowerCase())),
    allowedVos: allowedVosOf(rules.length > 0 ? rules : service.defaultRules),
    ...load,
    totalSlots: totalSlotsOf(nodeTypes, load, manager, service.queueCount),
    nodeTypes,
    limits: { ...readLimits(share, notes), maxLifetimeSeconds: manager.positive("WorkingAreaLifeTime") },
    runtimeEnvironments: runtimeEnvironmentsOf(environments, service, notes),
    batchSystem: manager.text("ProductName")?.toLowerCase(),
    networks: networks.length > 0 ? [...new Set(networks)] : undefined,
    freeDiskMb: manager.amount("WorkingAreaFree", MB_PER_GB),
    totalDiskMb: manager.positive("WorkingAreaTotal", MB_PER_GB),
    cacheMb: manager.amount("CacheTotal", MB_PER_GB),
    utcOffsetHours: utcOffsetOf(service),
  };
}

function readEndpoint({ text, texts, instant }: Fields): Partial<PublishedQueue> {
  const downtime = { start: instant("DowntimeStart"), end: instant("DowntimeEnd") };
  const authorities = texts("TrustedCA");
  const middleware = text("ImplementationName");
  return {
    health: text("HealthState")?.toLowerCase(),
    downtime: downtime.start || downtime.end ? downtime : undefined,
    trustedAuthorities: authorities.length > 0 ? authorities : undefined,
    middleware: middleware === undefined ? undefined : { name: middleware, version: text("ImplementationVersion") },
  };
}

function strictestState(states: readonly (string | undefined)[]): string | undefined {
  return ["closed", "draining", "queueing"].find((state) => states.includes(state)) ?? states.find(isDefined);
}

type Load = Pick<PublishedQueue, "freeSlots" | "runningJobs" | "waitingJobs" | "preparingJobs">;

/** Where no share stands for the whole queue, each VO's has its own jobs, but all have the same slots. */
function readLoad(shares: readonly Fields[]): Load {
  const combined = (name: string, combine: (a: number, b: number) => number): number | undefined => {
    const values = shares.map(({ amount }) => amount(name)).filter(isDefined);
    return values.length > 0 ? values.reduce((a, b) => combine(a, b)) : undefined;
  };
  const add = (a: number, b: number): number => a + b;
  return {
    freeSlots: combined("FreeSlots", Math.max),
    runningJobs: combined("RunningJobs", add),
    waitingJobs: combined("WaitingJobs", add),
    preparingJobs: combined("PreLRMSWaitingJobs", add),
  };
}

/** GLUE2 has a total only for the cluster. A queue's own nodes give a closer one, if they can hold its load. */
function totalSlotsOf(nodeTypes: readonly NodeType[], load: Load, manager: Fields, queueCount: number) {
  const cluster = manager.positive("TotalSlots") ?? manager.positive("TotalLogicalCPUs");
  const isCounted = nodeTypes.length > 0 && nodeTypes.every(({ nodes, cores }) => nodes && cores);
  const own = sumOf(nodeTypes, ({ nodes = 0, cores = 0 }) => nodes * cores);
  if (!isCounted || own < (load.freeSlots ?? 0) + (load.runningJobs ?? 0)) return cluster;
  return cluster === undefined || (queueCount > 1 && own < cluster) ? own : cluster;
}

function readLimits({ amount, positive }: Fields, notes: Set<string>): QueueLimits {
  const maxWallSeconds = positive("MaxWallTime");
  if (maxWallSeconds && looksLikeMinutes(maxWallSeconds)) {
    const reading = `read MaxWallTime ${maxWallSeconds} as seconds (${formatDuration(maxWallSeconds)}), as GLUE2 has it`;
    notes.add(`${reading}; if the site means minutes, set its maxWallTime in the settings`);
  }
  return {
    maxWallSeconds,
    minWallSeconds: amount("MinWallTime") || undefined,
    defaultWallSeconds: amount("DefaultWallTime") || undefined,
    maxCpuSeconds: positive("MaxCPUTime"),
    minCpuSeconds: amount("MinCPUTime") || undefined,
    maxTotalCpuSeconds: positive("MaxTotalCPUTime"),
    maxMemoryMb: positive("MaxMainMemory"),
    maxVirtualMemoryMb: positive("MaxVirtualMemory"),
    maxDiskMb: positive("MaxDiskSpace", MB_PER_GB),
    maxSlotsPerJob: positive("MaxSlotsPerJob"),
    maxTotalJobs: positive("MaxTotalJobs"),
    maxRunningJobs: positive("MaxRunningJobs"),
    maxWaitingJobs: positive("MaxWaitingJobs"),
    maxUserRunningJobs: positive("MaxUserRunningJobs"),
  };
}

/** Solar time, which is what a policy that seeks the night wants. */
function utcOffsetOf({ service, graph }: Service): number | undefined {
  const longitude = [service, graph.ownerOf(service)]
    .flatMap((owner) => graph.partsOf(owner, "location"))
    .map((location) => Number(textOf(location, "Longitude")))
    // Exactly 0 is a form left blank.
    .find((degrees) => degrees !== 0 && Math.abs(degrees) <= 180);
  return longitude === undefined ? undefined : Math.round(longitude / DEGREES_PER_HOUR);
}
