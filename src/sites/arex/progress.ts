import { unlessMissing } from "../../io/disk/files.ts";
import { textAt } from "../../io/text/xml.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import type { LiveProgress } from "../site.ts";
import type { CondorEvents } from "./condor-events.ts";
import { readDiag } from "./reports.ts";
import type { RestApi } from "./rest.ts";
import { sessionPath } from "./session.ts";

type Streams = Pick<Job, "stdout" | "stderr">;

export async function readProgress(
  api: RestApi,
  condor: CondorEvents,
  id: string,
  job: Job,
  signal?: AbortSignal,
): Promise<LiveProgress> {
  const state = (await api.diagnose(id, "status", signal))?.trim();
  switch (state) {
    case "ACCEPTED":
    case "PENDING:ACCEPTED":
    case "PREPARING":
    case "PENDING:PREPARING":
      return "not-started";
    case "SUBMIT":
      return progressInBatchSystem(api, id, job, signal);
    case "INLRMS": {
      const events = await condor(id, signal);
      if (events) return events.hasStarted ? "started" : "not-started";
      return progressInBatchSystem(api, id, job, signal);
    }
    case "PENDING:INLRMS":
    case "FINISHING":
      return "started";
    case "FINISHED":
    case "DELETED":
      return (await ranToSuccess(api, id, signal)) ? "finished" : "ended";
    default:
      // Including CANCELING, which A-REX leaves only when the batch system has let go of the job.
      return "unknown";
  }
}

/** The job's wrapper creates its output streams as it starts it. Absent for a job that has none. */
export async function hasOpenedStreams(
  api: RestApi,
  id: string,
  { stdout, stderr }: Streams,
  signal?: AbortSignal,
): Promise<boolean | undefined> {
  const stream = [stdout, stderr].find((name) => name && name !== "/dev/null");
  if (!stream) return undefined;
  return (await unlessMissing(api.text(sessionPath(id, stream), { method: "HEAD", signal }))) !== undefined;
}

async function progressInBatchSystem(api: RestApi, id: string, job: Job, signal?: AbortSignal): Promise<LiveProgress> {
  // Where nodes do not share the session directory, the published state is all that shows a start.
  const published = (await api.bulk("status", [id], (entry) => textAt(entry, "state"), signal)).get(id);
  if (["RUNNING", "EXITINGLRMS", "EXECUTED"].includes(published ?? "")) return "started";
  const opened = await hasOpenedStreams(api, id, job, signal);
  if (opened === undefined) return "unknown";
  return opened ? "started" : "not-started";
}

async function ranToSuccess(api: RestApi, id: string, signal?: AbortSignal): Promise<boolean> {
  const { exitCode } = readDiag(await api.diagnose(id, "diag", signal));
  return exitCode === undefined ? !(await hasFailed(api, id, signal)) : exitCode === 0;
}

/** For a job that has ended. That it has no record of a failure means something only if the site still has the job. */
export async function hasFailed(api: RestApi, id: string, signal?: AbortSignal): Promise<boolean> {
  const failure = await api.diagnose(id, "failed", signal);
  if (failure) return true;
  if (failure === undefined && (await api.diagnose(id, "status", signal))) return false;
  throw new BrokerError("bad-reply", `${api.host} did not say how job ${id} ended`);
}
