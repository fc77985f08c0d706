import { canonicalArchitecture } from "../model/architecture.ts";
import { formatSoftware } from "../model/software.ts";
import { type KnownFigure, LIMIT_NAMES, type NodeType, type QueueLimits, type Target } from "../model/target.ts";
import { MINUTE } from "../model/time.ts";

export type ValueType = "number" | "text" | "condition";

/** A list is text that equals whatever one of its members equals. `undefined` is unknown. */
export type Value = number | string | boolean | readonly string[] | undefined;

export type Read = (target: Target, node: NodeType) => Value;

export interface Variable {
  readonly type: ValueType;
  readonly read: Read;
  /** Follows the load or a monitor, so a requirement that fails on it may hold later. */
  readonly changes?: boolean;
  /** Applied to the text that it is compared with. */
  readonly normalise?: (text: string) => string;
}

const text = (read: Read): Variable => ({ type: "text", read });
const amount = (read: Read): Variable => ({ type: "number", read });
const reading = (read: Read): Variable => ({ type: "number", read, changes: true });
const limit = (name: keyof QueueLimits): Variable => amount(({ limits }) => limits[name]);

export function figure(name: string): Variable {
  return reading(({ figures }) => figures[name]?.value);
}

const FIGURES: readonly KnownFigure[] = [
  "nodesUp",
  "nodesDown",
  "cores",
  "loadPerCore",
  "cpuIdleFraction",
  "freeMemoryMb",
  "totalMemoryMb",
  "networkMbps",
  "bandwidthMbps",
  "latencyMs",
  "fetchMbps",
  "health",
];

const FIELDS = {
  site: text(({ site }) => site),
  queue: text(({ queue }) => queue),
  endpoint: text(({ endpoint }) => endpoint),
  batchSystem: text(({ batchSystem }) => batchSystem),
  middleware: text(({ middleware }) => middleware && formatSoftware(middleware)),
  runtimeEnvironments: text(({ runtimeEnvironments }) => runtimeEnvironments.map(formatSoftware)),
  networks: text(({ networks }) => networks),
  allowedVos: text(({ allowedVos }) => allowedVos),
  totalSlots: amount(({ totalSlots }) => totalSlots),
  freeSlots: reading(({ freeSlots }) => freeSlots),
  runningJobs: reading(({ runningJobs }) => runningJobs),
  waitingJobs: reading(({ waitingJobs }) => waitingJobs),
  preparingJobs: reading(({ preparingJobs }) => preparingJobs),
  freeDiskMb: reading(({ freeDiskMb }) => freeDiskMb),
  totalDiskMb: amount(({ totalDiskMb }) => totalDiskMb),
  cacheMb: amount(({ cacheMb }) => cacheMb),
  gpus: amount(({ gpus = 0 }) => gpus),
  containers: { type: "condition", read: ({ containers = true }) => containers },
  speed: amount(({ speed }) => speed),
  priority: amount(({ priority }) => priority),
  utcOffsetHours: amount(({ utcOffsetHours }) => utcOffsetHours),
  architecture: {
    ...text((_, { architecture }) => architecture && canonicalArchitecture(architecture)),
    normalise: canonicalArchitecture,
  },
  cpuModel: text((_, { cpuModel }) => cpuModel),
  cpuMhz: amount((_, { cpuMhz }) => cpuMhz),
  nodeCores: amount((_, { cores }) => cores),
  nodeMemoryMb: amount((_, { memoryMb }) => memoryMb),
  inbound: { type: "condition", read: (_, { inbound }) => inbound },
  outbound: { type: "condition", read: (_, { outbound }) => outbound },
} satisfies Record<string, Variable>;

/** GridWay describes one typical node, and calls a slot a node. */
const GRIDWAY_NAMES = {
  HOSTNAME: FIELDS.site,
  ARCH: FIELDS.architecture,
  OS_NAME: text((_, { operatingSystem }) =>
    operatingSystem?.family ? [operatingSystem.name, operatingSystem.family] : operatingSystem?.name,
  ),
  OS_VERSION: text((_, { operatingSystem }) => operatingSystem?.version),
  CPU_MODEL: FIELDS.cpuModel,
  CPU_MHZ: FIELDS.cpuMhz,
  CPU_FREE: reading(({ figures }) => figures.cpuIdleFraction && 100 * figures.cpuIdleFraction.value),
  CPU_SMP: FIELDS.nodeCores,
  NODECOUNT: FIELDS.totalSlots,
  SIZE_MEM_MB: FIELDS.nodeMemoryMb,
  FREE_MEM_MB: reading(
    ({ figures: { freeMemoryMb, nodesUp } }) => freeMemoryMb && freeMemoryMb.value / (nodesUp?.value || 1),
  ),
  SIZE_DISK_MB: FIELDS.totalDiskMb,
  FREE_DISK_MB: FIELDS.freeDiskMb,
  LRMS_TYPE: FIELDS.batchSystem,
  QUEUE_NAME: FIELDS.queue,
  QUEUE_NODECOUNT: FIELDS.totalSlots,
  QUEUE_FREENODECOUNT: FIELDS.freeSlots,
  QUEUE_MAXTIME: amount(({ limits: { maxWallSeconds } }) => maxWallSeconds && maxWallSeconds / MINUTE),
};

const VARIABLES: Readonly<Record<string, Variable>> = {
  ...FIELDS,
  ...Object.fromEntries(LIMIT_NAMES.map((name) => [name, limit(name)])),
  ...Object.fromEntries(FIGURES.map((name) => [name, figure(name)])),
  BANDWIDTH: figure("bandwidthMbps"),
  ...GRIDWAY_NAMES,
};

export const VARIABLE_NAMES: readonly string[] = Object.keys(VARIABLES);

const BY_LOWER_CASE_NAME = new Map(Object.entries(VARIABLES).map(([name, variable]) => [name.toLowerCase(), variable]));

export function variableNamed(name: string): Variable | undefined {
  return BY_LOWER_CASE_NAME.get(name.toLowerCase());
}

export function benchmark(name: string): Variable {
  const key = name.toLowerCase();
  return amount((_, { benchmarks = {} }) => (Object.hasOwn(benchmarks, key) ? benchmarks[key] : undefined));
}
