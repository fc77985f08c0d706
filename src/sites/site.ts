import type { Readable } from "node:stream";
import type { Failure } from "../model/errors.ts";
import type { Job } from "../model/job.ts";
import type { JobStatus } from "../model/status.ts";
import type { Target } from "../model/target.ts";

export interface JobRequest {
  /** Prepared, and bound to one queue of this site. */
  readonly job: Job;
  /** Unique to the attempt, and made of letters, digits and hyphens. `find` looks for it. */
  readonly marker: string;
  /** The target that was chosen. Only a peer needs it, as its one endpoint stands for many sites. */
  readonly targetId?: string;
  /** That target, where it was discovered. The launcher fits the job to its batch system and its time limit. */
  readonly target?: Pick<Target, "batchSystem" | "limits">;
}

export interface CreatedJob {
  readonly uri: string;
  readonly delegationId?: string;
}

export interface SessionFile {
  /** Relative to the job's directory, with `/` between its parts and no `..` among them. */
  readonly path: string;
  readonly sizeBytes?: number;
}

/**
 * With a number, a site may leave out what comes before so many bytes at the file's end. A range is given exactly, as
 * far as the file goes. Only the launcher asks for one, and so never of a peer.
 */
export type FilePart = number | { readonly start: number; readonly bytes: number };

/**
 * `finished` is a job that has stopped after its program ran to a successful end, even if a kill came just too late.
 * `ended` is one that has stopped in any other way. `unknown` must be treated as `started`.
 */
export type LiveProgress = "not-started" | "started" | "finished" | "ended" | "unknown";

/** The URIs for which a bulk action failed. */
export type Failures = ReadonlyMap<string, Failure>;

/**
 * Somewhere that runs jobs, as one user sees it: A-REX, this machine, an SSH host or a peer broker.
 *
 * Submission has two phases so that no job runs twice. `create` makes jobs that cannot start; the caller stores
 * their URIs; only then does `release` let them go. A job whose URI was lost therefore never runs.
 *
 * Methods take any number of URIs, and split and pace their own requests. A failure of the whole site is a
 * `BrokerError` with the code `unreachable`, `refused`, `credentials`, `bad-reply` or `outcome-unknown`.
 */
export interface Site {
  /**
   * One result per request, in order. A single request to the site, so send at most `MAX_JOBS_PER_CREATE`.
   * A job that fails as `unreachable` may be taken later.
   */
  create(requests: readonly JobRequest[], signal?: AbortSignal): Promise<readonly (CreatedJob | Failure)[]>;
  /** Uploads the local inputs and lets the job start. Safe to repeat after an interruption, if `resumed` says so. */
  release(uri: string, job: Job, options?: { resumed?: boolean; signal?: AbortSignal }): Promise<void>;
  /** The jobs that carry these markers, by marker. `isKnown` spares it from examining jobs that we already track. */
  find(
    markers: readonly string[],
    isKnown: (uri: string) => boolean,
    signal?: AbortSignal,
  ): Promise<ReadonlyMap<string, CreatedJob>>;
  /** In lower case, for a target that was named and not queried. */
  batchSystem?(signal?: AbortSignal): Promise<string | undefined>;

  /** The URIs of all the user's jobs here. */
  list(signal?: AbortSignal): Promise<readonly string[]>;
  /** May lag by minutes. Jobs that the site does not know are left out. */
  status(uris: readonly string[], signal?: AbortSignal): Promise<ReadonlyMap<string, JobStatus>>;
  /** Those of the jobs that have surely not ended, where that costs much less to learn than their statuses. */
  unended?(uris: readonly string[], signal?: AbortSignal): Promise<readonly string[]>;
  /** From the freshest evidence that the site has, at the cost of requests for this job alone. */
  progress(uri: string, job: Job, signal?: AbortSignal): Promise<LiveProgress>;
  /** The description that the site holds, as xRSL in the server's dialect or as ADL. */
  description?(uri: string, signal?: AbortSignal): Promise<string>;

  /** Asks only: a job has stopped once `progress` says `ended` or `finished`. */
  kill(uris: readonly string[], signal?: AbortSignal): Promise<Failures>;
  clean(uris: readonly string[], signal?: AbortSignal): Promise<Failures>;
  /** Continues failed jobs where they stopped. */
  resume(uris: readonly string[], signal?: AbortSignal): Promise<Failures>;
  /** Gives the jobs' delegations the current credential, once per delegation. */
  renew(uris: readonly string[], signal?: AbortSignal): Promise<Failures>;

  /** With `within`, a site may leave out the files that are not in that folder. */
  files(uri: string, signal?: AbortSignal, within?: string): Promise<readonly SessionFile[]>;
  read(uri: string, path: string, signal?: AbortSignal, part?: FilePart): Promise<Readable>;
  /** Puts a file, whose content means nothing, in a running job's directory. The job sees it only if its node shares that. */
  touch?(uri: string, name: string, signal?: AbortSignal): Promise<void>;
  /** Whether the job is on a node from which nothing comes back before its end. */
  hidesFiles?(uri: string, signal?: AbortSignal): Promise<boolean>;
  /** The site's own log of the job. */
  log(uri: string, signal?: AbortSignal): Promise<Readable>;
  /** Finds out how fast the site fetched this job's remote inputs, for later decisions. Call it once for a job. */
  measureFetches?(uri: string, signal?: AbortSignal): Promise<void>;
  /** Which of these URLs the site has cached, with their sizes in bytes. */
  cached?(urls: readonly string[], signal?: AbortSignal): Promise<ReadonlyMap<string, number>>;
}

/** A-REX fails a job whose uploads are still missing after ten minutes, so create only what can be fed soon. */
export const MAX_JOBS_PER_CREATE = 100;
/** Each is named in the request, of which A-REX takes 5 MiB by default. */
export const MAX_INPUTS_PER_CREATE = 5_000;

/** The environment variable in which a job carries its marker. */
export const MARKER_VARIABLE = "ARCBROKER_ATTEMPT";

/** A relayed job carries the brokers that it has been through, so that the next one learns of them. */
export const PATH_VARIABLE = "ARCBROKER_PATH";

/** The environment is the one place that survives every way in which A-REX rewrites a description. */
export function marked({ job, marker }: JobRequest): Job {
  const others = job.environment.filter(([name]) => name !== MARKER_VARIABLE);
  return { ...job, environment: [[MARKER_VARIABLE, marker], ...others] };
}
