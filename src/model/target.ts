import type { Software } from "./software.ts";
import type { EpochSeconds } from "./time.ts";

/** One kind of worker node. */
export interface NodeType {
  readonly nodes?: number;
  readonly cores?: number;
  /** Of the whole node. */
  readonly memoryMb?: number;
  readonly architecture?: string;
  readonly operatingSystem?: Software;
  readonly cpuModel?: string;
  readonly cpuMhz?: number;
  readonly inbound?: boolean;
  readonly outbound?: boolean;
  /** Scores by lower-case benchmark name. */
  readonly benchmarks?: Readonly<Record<string, number>>;
}

export interface QueueLimits {
  readonly maxWallSeconds?: number;
  readonly minWallSeconds?: number;
  readonly defaultWallSeconds?: number;
  /** Per core. */
  readonly maxCpuSeconds?: number;
  readonly minCpuSeconds?: number;
  readonly maxTotalCpuSeconds?: number;
  /** Per core. */
  readonly maxMemoryMb?: number;
  readonly maxVirtualMemoryMb?: number;
  readonly maxDiskMb?: number;
  readonly maxSlotsPerJob?: number;
  readonly maxTotalJobs?: number;
  readonly maxRunningJobs?: number;
  readonly maxWaitingJobs?: number;
  readonly maxUserRunningJobs?: number;
  readonly maxLifetimeSeconds?: number;
}

export const LIMIT_NAMES = [
  "maxWallSeconds",
  "minWallSeconds",
  "defaultWallSeconds",
  "maxCpuSeconds",
  "minCpuSeconds",
  "maxTotalCpuSeconds",
  "maxMemoryMb",
  "maxVirtualMemoryMb",
  "maxDiskMb",
  "maxSlotsPerJob",
  "maxTotalJobs",
  "maxRunningJobs",
  "maxWaitingJobs",
  "maxUserRunningJobs",
  "maxLifetimeSeconds",
] as const satisfies readonly (keyof QueueLimits)[];

/** One monitor reading. */
export interface Figure {
  readonly value: number;
  /** From the data's own timestamp, not from when we fetched it. */
  readonly measuredAt: EpochSeconds;
  readonly source: string;
}

/** The figures that shipped code reads. A monitor may add others, under names that its settings choose. */
export type KnownFigure =
  | "nodesUp"
  | "nodesDown"
  | "cores"
  /** The last minute's load average divided by the number of cores. */
  | "loadPerCore"
  | "cpuIdleFraction"
  | "freeMemoryMb"
  | "totalMemoryMb"
  /** Traffic in and out of the site's nodes. */
  | "networkMbps"
  /** From us to the site. */
  | "bandwidthMbps"
  | "latencyMs"
  /** At which the site fetches remote inputs. */
  | "fetchMbps"
  /** 1 when every check passes, 0 when one is critical. */
  | "health";

export type Figures = { readonly [name in KnownFigure]?: Figure } & Readonly<Record<string, Figure | undefined>>;

export type Load = Pick<Target, "totalSlots" | "freeSlots" | "runningJobs" | "waitingJobs" | "preparingJobs">;

/** One physical queue, cleaned of what sites publish by mistake. Plain JSON; an absent field is unknown. */
export interface Target {
  /** `site/queue`. */
  readonly id: string;
  /** The host name of an ARC site; the configured name of any other. */
  readonly site: string;
  readonly queue: string;
  /** Where jobs go: `https://host:443/arex`, `local://name`, `ssh://name` or `peer://name`. */
  readonly endpoint: string;
  /** For a peer's offer: the brokers that a job would pass, ending with the one that has the resource. */
  readonly via?: readonly string[];
  /** For a peer's summary: the queues that it adds up. */
  readonly parts?: readonly (Load & { readonly id: string })[];

  /** The address that this description came from. */
  readonly source: string;
  /** When the site measured its load: it includes none of our later jobs. */
  readonly publishedAt: EpochSeconds;
  readonly fetchedAt: EpochSeconds;
  /** What cleaning dropped or changed, with the raw values. */
  readonly notes?: readonly string[];

  /** Lower case: `ok`, `warning`, `critical`, or whatever else the site says. */
  readonly health?: string;
  /** Lower case: `production`, `queueing`, `draining` or `closed`. */
  readonly servingState?: string;
  readonly downtime?: { readonly start?: EpochSeconds; readonly end?: EpochSeconds };
  readonly trustedAuthorities?: readonly string[];
  /** Absent where the site names none, which admits anyone. */
  readonly allowedVos?: readonly string[];

  readonly totalSlots?: number;
  readonly freeSlots?: number;
  readonly runningJobs?: number;
  /** In the batch system, other people's included. */
  readonly waitingJobs?: number;
  /** Accepted by the site and not yet in its batch system. */
  readonly preparingJobs?: number;

  /** Of one core, relative to a reference core: a job's time is its reference time divided by this. */
  readonly speed?: number;
  readonly nodeTypes: readonly NodeType[];
  readonly limits: QueueLimits;
  readonly runtimeEnvironments: readonly Software[];
  readonly middleware?: Software;
  readonly batchSystem?: string;
  readonly networks?: readonly string[];
  readonly freeDiskMb?: number;
  readonly totalDiskMb?: number;
  readonly cacheMb?: number;
  /** The most that a job can have on one node. */
  readonly gpus?: number;
  /** The runtime environment by which a job asks for them. `{gpus}` in its argument stands for their number. */
  readonly gpuEnvironment?: { readonly name: string; readonly argument?: string };
  /** False where a job has found no container runtime. */
  readonly containers?: boolean;

  readonly utcOffsetHours?: number;
  /** The user's fixed preference for the site, from 1 to 99. */
  readonly priority?: number;
  readonly figures: Figures;
}

type TargetIdentity = Pick<Target, "site" | "queue" | "endpoint" | "source" | "fetchedAt">;

export function createTarget(fields: TargetIdentity & Partial<Target>): Target {
  return {
    id: `${fields.site}/${fields.queue}`,
    nodeTypes: [],
    limits: {},
    runtimeEnvironments: [],
    figures: {},
    ...fields,
    publishedAt: fields.publishedAt ?? fields.fetchedAt,
  };
}

/** Whether a job that is sent there must expect to queue, going by what the site has published. */
export function isFull({ freeSlots, waitingJobs = 0 }: Load): boolean {
  return freeSlots === 0 || waitingJobs > 0;
}
