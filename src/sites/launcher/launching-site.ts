import { readBytes, unlessMissing } from "../../io/disk/files.ts";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import { hasCode } from "../../model/errors.ts";
import type { JobStatus } from "../../model/status.ts";
import type { Site } from "../site.ts";
import {
  FAULT_FILE,
  FAULT_STATUS,
  KEPT_FOLDER,
  type LaunchOptions,
  launched,
  NO_RUNTIME,
  OWN_FOLDER,
} from "./launcher.ts";

const MAX_FAULT_BYTES = 64 * 1024;
const FAULTS_AT_ONCE = 4;

export interface LaunchingOptions extends LaunchOptions {
  /** Hears of a job that found no container runtime. */
  onNoRuntime?(status: JobStatus): Promise<void>;
}

/** A site that takes any job, by way of the launcher, and shows nothing of that in the job's files. */
export function withLauncher(site: Site, options: LaunchingOptions = {}): Site {
  /** A program may exit with the launcher's status too, so only the file tells whose fault it was. */
  async function explained(uri: string, status: JobStatus, signal?: AbortSignal): Promise<JobStatus> {
    const file = await unlessMissing(site.read(uri, FAULT_FILE, signal));
    const fault = file && (await readBytes(file, MAX_FAULT_BYTES, FAULT_FILE).catch(() => "")).toString().trim();
    if (!fault) return status;
    if (fault === NO_RUNTIME) await options.onNoRuntime?.(status);
    return { ...status, blame: "site", exitCode: undefined, errors: [fault] };
  }

  return {
    ...site,
    create: (requests, signal) =>
      site.create(
        requests.map((request) => ({ ...request, job: launched(request.job, options) })),
        signal,
      ),
    release: (uri, job, releaseOptions) => site.release(uri, launched(job, options), releaseOptions),
    async status(uris, signal) {
      const statuses = await site.status(uris, signal);
      const suspect = [...statuses].filter(
        ([, { state, exitCode }]) => state === "Failed" && exitCode === FAULT_STATUS,
      );
      if (suspect.length === 0) return statuses;
      const explain = async ([uri, status]: [string, JobStatus]) =>
        [uri, await explained(uri, status, signal)] as const;
      return new Map([...statuses, ...(await mapInParallel(suspect, explain, FAULTS_AT_ONCE))]);
    },
    async files(uri, signal, within) {
      const shown = (await site.files(uri, signal, within)).flatMap((file) => {
        if (file.path.startsWith(KEPT_FOLDER)) return { ...file, path: file.path.slice(KEPT_FOLDER.length) };
        return file.path.startsWith(OWN_FOLDER) ? [] : file;
      });
      return [...new Map(shown.map((file) => [file.path, file])).values()];
    },
    read: (uri, path, ...rest) =>
      site.read(uri, path, ...rest).catch(async (error) => {
        const kept = hasCode(error, "not-found") && (await unlessMissing(site.read(uri, KEPT_FOLDER + path, ...rest)));
        return kept || Promise.reject(error);
      }),
  };
}
