import { posix } from "node:path";
import pLimit from "p-limit";
import { shellWord } from "../../io/text/shell.ts";
import { BrokerError, type Failure, failureOf } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import type { JobState } from "../../model/status.ts";
import { type Clock, systemClock } from "../../model/time.ts";
import { type Failures, type JobRequest, type LiveProgress, marked, type Site } from "../site.ts";
import { type Upload, uploadsOf } from "../transfers.ts";
import { byUri, jobIdOf } from "../uri.ts";
import { listFiles, openFile, sendFile, shareFile, workPath } from "./job-files.ts";
import { requireRunnable, writeProgram } from "./program.ts";
import { type Report, type ReportContext, readReports, writeNotes } from "./report.ts";
import { callRunner, type RunnerOptions } from "./runner.ts";

export interface ShellSiteOptions extends RunnerOptions {
  /** Such as `local://name`. */
  readonly endpoint: string;
  /** Asked whenever jobs are created. Without an answer, as for a site known only by URI, the last number stays. */
  readonly slots?: () => number | undefined;
  /** Given to every job, unless it sets them itself. */
  readonly variables?: () => Job["environment"];
  /** Put before a job's script, for the overriding functions to read. */
  readonly header?: (job: Job) => string;
  /** Inputs cross a network to get there, so those that jobs share are sent only once. */
  readonly isRemote?: boolean;
  readonly describeWait?: ReportContext["describeWait"];
  readonly now?: Clock;
}

const PARALLEL_RELEASES = 4;

const PROGRESS: Partial<Record<JobState, LiveProgress>> = {
  Preparing: "not-started",
  Queuing: "not-started",
  Hold: "not-started",
  Running: "started",
  Finished: "finished",
  Failed: "ended",
  Killed: "ended",
};

const REFUSALS = new Map<string, Failure>([
  ["running", { code: "conflict", message: "the job is still running" }],
  ["not-failed", { code: "conflict", message: "the job has not failed" }],
]);

/** A site that runs jobs as plain processes on a host, queued by job-runner.sh. A job's marker is its ID. */
export function createShellSite(options: ShellSiteOptions): Site {
  const { endpoint, host, variables = () => [], now = systemClock } = options;
  const uriOf = (id: string): string => `${endpoint}/${id}`;
  const limit = pLimit(PARALLEL_RELEASES);
  const unknownJob = (id: string): BrokerError => new BrokerError("not-found", `${host.name} has no job ${id}`);

  function creation(request: JobRequest, slots: number | undefined): string {
    const id = jobIdOf(uriOf(request.marker));
    const job = marked(request);
    requireRunnable(job, { name: host.name, slots }, now());
    const script = writeProgram({ ...job, environment: [...variables(), ...job.environment] });
    const program = `${options.header?.(job) ?? ""}${script}`;
    const limits = `${job.cores ?? 1} ${Math.ceil(job.wallSeconds ?? 0)}`;
    const call = `create ${id} ${limits} ${shellWord(writeNotes(job, now()))} ${shellWord(program)}`;
    return job.dryRun ? `${call}; finish ${id} dry-run - || exit` : call;
  }

  async function reports(ids: readonly string[], signal?: AbortSignal): Promise<Map<string, Report>> {
    const lines = await callRunner(options, ["dispatch", ...ids.map((id) => `report ${id}`), "explain_waits"], {
      signal,
    });
    return readReports(lines, { host: host.name, now: now(), describeWait: options.describeWait });
  }

  async function reportOf(id: string, signal?: AbortSignal): Promise<Report> {
    const report = (await reports([id], signal)).get(id);
    if (!report) throw unknownJob(id);
    return report;
  }

  async function act(action: string, uris: readonly string[], signal?: AbortSignal): Promise<Failures> {
    const calls = uris.map((uri) => `${action} ${jobIdOf(uri)}`);
    const lines = await callRunner(
      options,
      ["dispatch", ...calls, "dispatch", ...(action === "clean" ? ["sweep"] : []), "echo done"],
      { signal },
    );
    const refusals = new Map(lines.map((line) => [line.split(" ")[0], line.split(" ")[1]]));
    return byUri(uris, (id) => {
      // A site whose folder is gone says nothing at all.
      const refusal = lines.length > 0 ? refusals.get(id) : "unknown";
      return refusal ? (REFUSALS.get(refusal) ?? failureOf(unknownJob(id))) : undefined;
    });
  }

  const listIds = (signal?: AbortSignal): Promise<string[]> => callRunner(options, ["list"], { signal });

  return {
    async create(requests, signal) {
      const slots = options.slots?.();
      const calls = [`resize ${slots ?? ""}`];
      const results = requests.map((request) => {
        try {
          calls.push(creation(request, slots));
          return { uri: uriOf(request.marker) };
        } catch (error) {
          return failureOf(error);
        }
      });
      await callRunner(options, calls, { signal, creating: true }).catch((error) => {
        const wasCutOff = error instanceof BrokerError && error.code === "unreachable";
        throw wasCutOff ? new BrokerError("outcome-unknown", error.message, { cause: error }) : error;
      });
      return results;
    },
    release: (uri, job, { resumed, signal } = {}) =>
      limit(async () => {
        const id = jobIdOf(uri);
        if (resumed && (await reportOf(id, signal)).status.state !== "Preparing") return;
        for (const upload of uploadsWithModes(job)) {
          await (upload.digest && options.isRemote ? shareFile : sendFile)(options, id, upload, signal);
        }
        if ((await act("release", [uri], signal)).size > 0) throw unknownJob(id);
      }),
    async find(markers, _isKnown, signal) {
      const ids = new Set(await listIds(signal));
      return new Map(markers.filter((marker) => ids.has(marker)).map((marker) => [marker, { uri: uriOf(marker) }]));
    },

    list: async (signal) => (await listIds(signal)).map(uriOf),
    async status(uris, signal) {
      const byId = await reports(uris.map(jobIdOf), signal);
      return byUri(uris, (id) => byId.get(id)?.status);
    },
    async progress(uri, _job, signal) {
      const [report] = (await reports([jobIdOf(uri)], signal)).values();
      return PROGRESS[report?.status.state ?? "Undefined"] ?? "unknown";
    },

    kill: (uris, signal) => act("stop", uris, signal),
    clean: (uris, signal) => act("clean", uris, signal),
    resume: (uris, signal) => act("restart", uris, signal),
    renew: async () => new Map(),

    files: async (uri, signal) => listFiles(options, await reportOf(jobIdOf(uri), signal), signal),
    read: async (uri, path, signal, part) => openFile(options, jobIdOf(uri), workPath(path), signal, part),
    touch: async (uri, name, signal) => sendFile(options, jobIdOf(uri), { name, path: name, text: "\n" }, signal),
    log: async (uri, signal) => openFile(options, jobIdOf(uri), "log", signal),
  };
}

/** As in ARC, the program itself need not be marked executable. */
function uploadsWithModes(job: Job): Upload[] {
  const program = posix.normalize(job.executable ?? "");
  return uploadsOf(job).map((upload) =>
    posix.normalize(upload.name) === program ? { ...upload, executable: true } : upload,
  );
}
