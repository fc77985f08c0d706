import type { SoftwareRequirement } from "./software.ts";
import type { EpochSeconds } from "./time.ts";

/** A file on the submitting machine, which we upload. */
interface LocalSource {
  readonly kind: "local";
  readonly path: string;
  /** ARC's URL options, which a description may set on any source. They do not affect an upload. */
  readonly options?: Readonly<Record<string, string>>;
}

/** A local source as a site is given it. No stored job has these fields. */
export interface SentSource extends LocalSource {
  /** The SHA-256 of a file that other jobs have too. */
  readonly digest?: string;
  /** The content, for a file that is on no disk. */
  readonly text?: string;
}

/** A file that the site transfers by itself. */
export interface RemoteFile {
  readonly kind: "remote";
  readonly url: string;
  /** ARC's URL options, such as `cache` and `threads`. */
  readonly options?: Readonly<Record<string, string>>;
  readonly replicas?: readonly string[];
  readonly delegationId?: string;
}

/** An output of another job, which this one therefore waits for. */
export interface ParentOutput {
  readonly kind: "parent";
  /** The name of a job in the same batch, or the ID of an earlier task. A campaign, or a pattern of names, gathers from all its tasks. */
  readonly parent: string;
  readonly file: string;
}

export interface InputFile {
  /** Relative to the job's directory at the site. */
  readonly name: string;
  readonly source: LocalSource | RemoteFile | ParentOutput;
  readonly executable?: boolean;
  readonly sizeBytes?: number;
  /** As its storage listed it, by which a change to a remote file is noticed. */
  readonly modifiedAt?: EpochSeconds;
  /** Set on submission, where the source is a folder or a pattern: the folder of the job in which its files appear. */
  readonly unpackTo?: string;
}

export interface OutputFile {
  /** A file, a folder, or a pattern such as `plots/*.png`. */
  readonly name: string;
  /** Without one, the site keeps the file for download. */
  readonly destination?: RemoteFile;
  /** A run that does not write it has still finished. */
  readonly optional?: boolean;
}

export interface Notification {
  readonly email: string;
  readonly states: readonly string[];
}

/** A stretch of one of a job's arguments. */
export interface Span {
  readonly argument: number;
  readonly start: number;
  readonly end: number;
}

/** The benchmark whose score is a processor's clock rate in MHz. */
export const CLOCK_RATE = "clock rate";

export const CHECKPOINT_SIGNALS = ["TERM", "INT", "HUP", "QUIT", "USR1", "USR2", "XCPU"] as const;

/** The exit code by which a job with a checkpoint asks to be continued, as in HTCondor. */
export const TO_BE_CONTINUED = 85;

/** What a user asks for, whatever language it was written in. Plain JSON; an absent field is no requirement. */
export interface Job {
  readonly name?: string;
  readonly executable?: string;
  readonly arguments: readonly string[];
  readonly environment: readonly (readonly [name: string, value: string])[];
  /** Arguments and environment arrive as written. Otherwise an ARC site expands `$NAME` in arguments. */
  readonly literal?: boolean;
  /** What an ARC site expands in spite of `literal`: the job file's own text, where that stands beside a table's cells. */
  readonly expanded?: readonly Span[];
  /** The image to run in: a relative or `file:` path here, an absolute path on the node, a URL or a `docker://` name. */
  readonly container?: string;
  readonly stdin?: string;
  readonly stdout?: string;
  readonly stderr?: string;
  readonly logDirectory?: string;
  readonly inputs: readonly InputFile[];
  readonly outputs: readonly OutputFile[];

  readonly wallSeconds?: number;
  /** Summed over all cores. */
  readonly cpuSeconds?: number;
  readonly cpuSecondsPerCore?: number;
  /** The machine that the times were measured on. */
  readonly benchmark?: { readonly name: string; readonly score: number };
  /** Per core. */
  readonly memoryMb?: number;
  readonly virtualMemoryMb?: number;
  readonly diskMb?: number;
  readonly cacheMb?: number;
  readonly cores?: number;
  readonly coresPerNode?: number;
  /** On each node. */
  readonly gpus?: number;
  readonly exclusive?: boolean;
  readonly architecture?: string;
  readonly network?: string;
  readonly nodeAccess?: "inbound" | "outbound" | "both";
  readonly runtimeEnvironments: readonly SoftwareRequirement[];
  readonly middleware: readonly SoftwareRequirement[];
  readonly operatingSystems: readonly SoftwareRequirement[];
  readonly queue?: string;
  readonly excludedQueues?: readonly string[];

  /** How long the site keeps the results. */
  readonly lifetimeSeconds?: number;
  readonly notBefore?: EpochSeconds;
  readonly reruns?: number;
  readonly priority?: number;
  readonly dryRun?: boolean;
  readonly notifications?: readonly Notification[];
  readonly accountingUrls?: readonly string[];
  readonly credentialServers?: readonly string[];
  readonly accessControl?: string;
  readonly delegationId?: string;
  /** Attributes that ARC carries along without acting on them. */
  readonly otherAttributes?: Readonly<Record<string, string>>;

  /** Expressions that a target must all satisfy. */
  readonly requirements?: readonly string[];
  /** An expression that scores a target; higher is better. */
  readonly rank?: string;
  readonly deadline?: EpochSeconds;
  readonly taskType?: string;
  /** What a run-time estimator reads; a job array sets them for each member. */
  readonly parameters?: Readonly<Record<string, string>>;
  /** A file in the job's directory in which the job writes its fraction done. */
  readonly progressFile?: string;
  /** Never moved once placed. */
  readonly pinned?: boolean;
  /** Jobs that must finish first, named as in `ParentOutput`. */
  readonly after?: readonly string[];

  /** The files, folders or patterns that carry the job's state from one segment to the next. */
  readonly checkpoint?: readonly string[];
  /** Tells the job's processes that their segment is over. */
  readonly checkpointSignal?: (typeof CHECKPOINT_SIGNALS)[number];
  /** How long they are then waited for. */
  readonly checkpointGraceSeconds?: number;
  readonly maxSegments?: number;
  /** A job that is killed for its time or its memory runs again with twice as much, up to these. */
  readonly maxWallSeconds?: number;
  readonly maxMemoryMb?: number;

  /** Complete descriptions to try, in order, if no target takes this one. */
  readonly alternatives?: readonly Job[];
}

export function createJob(fields: Partial<Job> = {}): Job {
  return {
    arguments: [],
    environment: [],
    inputs: [],
    outputs: [],
    runtimeEnvironments: [],
    middleware: [],
    operatingSystems: [],
    ...fields,
  };
}

/** How long the job says that it may run: its wall time, or else its CPU time on each core. */
export function requestedSecondsOf({ wallSeconds, cpuSecondsPerCore, cpuSeconds, cores = 1 }: Job): number | undefined {
  return wallSeconds ?? cpuSecondsPerCore ?? (cpuSeconds && cpuSeconds / cores);
}

/** A-REX passes a variable's value through `echo`. */
export function survivesAsVariable(value: string): boolean {
  return !/[\\\n\r]/.test(value);
}
