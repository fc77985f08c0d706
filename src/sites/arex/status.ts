import { elementsAt, textAt, type XmlElement } from "../../io/text/xml.ts";
import { BrokerError, hasCode } from "../../model/errors.ts";
import { hasEnded, type JobState, type JobStatus } from "../../model/status.ts";
import { type Clock, type EpochSeconds, MINUTE } from "../../model/time.ts";
import type { CondorEvents, CondorState } from "./condor-events.ts";
import { type LoggedEnd, readJobLog } from "./job-log.ts";
import { hasFailed, hasOpenedStreams } from "./progress.ts";
import { type Activity, type JobDetails, readActivity, readDiag } from "./reports.ts";
import { BULK_TIMEOUT_SECONDS, entryFailure, type RestApi } from "./rest.ts";
import { EVERY_STATE, generalState, isCancellation, listedState, mergeStates, withVerdict } from "./states.ts";

/** While a job's states stay the same, its document only counts up the time used. */
const REREAD_SECONDS = 5 * MINUTE;
/** How many jobs one call examines singly, where that only adds to what the bulk requests say. */
const MAX_START_PROBES = 12;
const MAX_REPORTS = 100;
/** From here on, an exit code stands for a signal. */
const SIGNALLED = 128;

interface Seen extends Activity {
  readonly live: string | undefined;
  readonly readAt: EpochSeconds;
  /** From the job's own files, which are current. */
  ending?: JobDetails;
  logged?: LoggedEnd;
  hold?: CondorState["hold"];
  streams?: JobDetails;
  hasStarted?: boolean;
}

/** By ID. Absent for a job that the site does not know. */
type Activities = ReadonlyMap<string, Activity | undefined>;

export interface StatusReader {
  read(ids: readonly string[], signal?: AbortSignal): Promise<Map<string, JobStatus>>;
  /** From the list of jobs alone. */
  unended(ids: readonly string[], signal?: AbortSignal): Promise<Set<string>>;
  forget(ids: readonly string[]): void;
}

/** The current state of all the user's jobs, by ID, in one request. */
export async function liveStates(api: RestApi, signal?: AbortSignal): Promise<Map<string, string>> {
  const list = await api.xml(`jobs?state=${EVERY_STATE}`, { timeoutSeconds: BULK_TIMEOUT_SECONDS, signal });
  return new Map(elementsAt(list, "job").map((job) => [textAt(job, "id") ?? "", textAt(job, "state") ?? "None"]));
}

/** The same for one job, at a cost that does not grow with the user's other jobs. */
async function liveStateOfOne(
  api: RestApi,
  id: string,
  published?: Promise<Activities>,
  signal?: AbortSignal,
): Promise<Map<string, string>> {
  const internal = (await api.diagnose(id, "status", signal))?.trim();
  if (internal === undefined) return new Map();
  if (internal === "") throw new BrokerError("bad-reply", `${api.host} sent no state of job ${id}`);
  // A success is final, so one that has been published needs no second opinion.
  if (internal !== "FINISHED" || (await published)?.get(id)?.published === "FINISHED") {
    return new Map([[id, listedState(internal)]]);
  }
  try {
    return new Map([[id, (await hasFailed(api, id, signal)) ? "FAILED" : "FINISHED"]]);
  } catch (error) {
    // It may have been cleaned away between the requests.
    if (hasCode(error, "bad-reply") && (await api.diagnose(id, "status", signal)) === undefined) return new Map();
    throw error;
  }
}

/** Remembers each job's document, so that polling fetches only the states of jobs that have not changed. */
export function createStatusReader(api: RestApi, condor: CondorEvents, now: Clock): StatusReader {
  const memory = new Map<string, Seen>();

  async function readLive(ids: readonly string[], published?: Promise<Activities>, signal?: AbortSignal) {
    const [only] = ids.length === 1 ? ids : [];
    const live = only ? await liveStateOfOne(api, only, published, signal) : await liveStates(api, signal);
    for (const id of only ? ids : memory.keys()) if (!live.has(id)) memory.delete(id);
    return live;
  }

  async function recall(ids: readonly string[], live: Map<string, string>, signal?: AbortSignal) {
    const same = ids.flatMap((id) => {
      const seen = memory.get(id);
      return seen?.live && seen.live === live.get(id) && now() - seen.readAt < REREAD_SECONDS ? [{ id, seen }] : [];
    });
    const mayDiffer = same.filter(({ seen }) => !isEndPublished(seen)).map(({ id }) => id);
    const published = await api.bulk("status", mayDiffer, (entry) => textAt(entry, "state"), signal);
    const unchanged = same.filter(({ id, seen }) => (published.get(id) ?? seen.published) === seen.published);
    return new Map(unchanged.map(({ id, seen }) => [id, seen]));
  }

  function activityIn(entry: XmlElement): Activity | undefined {
    const failure = entryFailure(entry, api.host);
    if (failure && failure.code !== "not-found") throw new BrokerError("bad-reply", failure.message);
    return failure ? undefined : readActivity(entry);
  }

  return {
    async read(ids, signal) {
      if (ids.length === 0) return new Map();
      // The documents of jobs that are new to us are needed whatever their states, and are asked for beside those.
      const unseen = ids.filter((id) => !memory.has(id));
      const reading = api.bulk("info", unseen, activityIn, signal);
      const [live, first] = await Promise.all([readLive(ids, reading, signal), reading]);
      const jobs = await recall(ids, live, signal);
      const changed = ids.filter((id) => !jobs.has(id));
      const later = await api.bulk(
        "info",
        changed.filter((id) => !first.has(id)),
        activityIn,
        signal,
      );
      for (const id of changed) {
        const activity = first.get(id) ?? later.get(id);
        if (!activity) continue;
        const seen = { live: live.get(id), readAt: now(), ...activity };
        jobs.set(id, seen);
        memory.set(id, seen);
      }
      await Promise.all([readEndings(api, jobs, signal), probeBatchSystem(api, condor, jobs, signal)]);
      return new Map([...jobs].map(([id, seen]) => [id, statusOf(seen)]));
    },
    async unended(ids, signal) {
      const live = await readLive(ids, undefined, signal);
      const isUnended = (state: JobState): boolean => state !== "Undefined" && !hasEnded(state);
      return new Set(ids.filter((id) => isUnended(generalState(live.get(id) ?? "None"))));
    },
    forget(ids) {
      for (const id of ids) memory.delete(id);
    },
  };
}

/** False too where the document tells of an earlier end, after which the job was resumed. */
function isEndPublished({ live, published }: Seen): boolean {
  return hasEnded(generalState(published)) && [published, "WIPED"].includes(mergeStates(live, published));
}

function stateOf({ live, published, hasStarted, hold }: Seen): string {
  if (hold) return "HELD";
  return hasStarted ? "RUNNING" : mergeStates(live, published);
}

function statusOf(seen: Seen): JobStatus {
  const { published, details, ending } = seen;
  const rawState = stateOf(seen);
  const state = generalState(rawState);
  const isCurrent = hasEnded(state) ? isEndPublished(seen) : !hasEnded(generalState(published));
  const waitingPosition = state === "Queuing" ? details.waitingPosition : undefined;
  // The document of a job that has failed again may still be that of its first failure.
  const isOfThisEnd = isCurrent && (ending?.endedAt ?? 0) <= (details.endedAt ?? Number.POSITIVE_INFINITY);
  const known = { ...(isOfThisEnd ? details : lastingOf(details)), waitingPosition, ...ending, ...seen.hold };
  return withVerdict({ state, rawState, ...known }, seen.logged?.killedFor);
}

/** A document from the other side of the job's end, or of its restart, has figures that no longer hold. */
function lastingOf(details: JobDetails): JobDetails {
  const { errors, exitCode, endedAt, usedWallSeconds, usedCpuSeconds, usedMemoryMb, ...lasting } = details;
  return lasting;
}

/** A failed job may have been resumed and have failed again, with no change in either of its states. */
async function readEndings(api: RestApi, jobs: Map<string, Seen>, signal?: AbortSignal): Promise<void> {
  const isUntold = (seen: Seen): boolean => !seen.ending && !isEndPublished(seen);
  const failed = [...jobs].filter(([, { live }]) => live === "FAILED" || live === "KILLED");
  const told = failed.filter(([, seen]) => !isUntold(seen) && seen.published !== "KILLED");
  const isUnexplained = ([, { details, ending }]: [string, Seen]): boolean => !ending && !isOwnExit(details);
  const due = [...failed.filter(([, seen]) => isUntold(seen)), ...told.filter(isUnexplained)];
  const welcome = [
    ...told.filter((job) => !isUnexplained(job)).slice(0, MAX_REPORTS),
    ...[...jobs].filter(([, seen]) => seen.live === "FINISHED" && isUntold(seen)).slice(0, MAX_REPORTS),
  ];
  const read = ([id, seen]: [string, Seen]): Promise<void> => readEnding(api, id, seen, signal);
  await Promise.all([
    ...due.map((job) => read(job).catch(onSlip(() => read(job)))),
    ...welcome.map((job) => read(job).catch(onSlip())),
  ]);
}

/** Among so many requests one is likely to fail at a shaky site, which must not cost the news of all the other jobs. */
function onSlip(instead?: () => Promise<void>): (error: unknown) => Promise<void> | undefined {
  return (error) => (hasCode(error, "bad-reply", "unreachable") ? instead?.() : Promise.reject(error));
}

async function readEnding(api: RestApi, id: string, seen: Seen, signal?: AbortSignal): Promise<void> {
  const [diag, reasons] = await Promise.all([
    api.diagnose(id, "diag", signal),
    seen.live === "FINISHED" ? undefined : api.diagnose(id, "failed", signal),
  ]);
  const details = { ...readDiag(diag), ...(reasons && { errors: reasons.split("\n").filter(Boolean) }) };
  const needsLog = reasons && !isOwnExit(details) && !isCancellation(reasons);
  const logged = needsLog ? readJobLog(await api.diagnose(id, "errors", signal)) : undefined;
  const isOfEarlierRun = (details.endedAt ?? 0) < (logged?.resumedAt ?? 0);
  seen.ending = isOfEarlierRun ? { errors: details.errors, endedAt: logged?.finishedAt } : details;
  seen.logged = logged;
}

function isOwnExit({ exitCode = 0, errors = [] }: JobDetails): boolean {
  return exitCode > 0 && exitCode < SIGNALLED && errors.every((error) => error.includes(`(${exitCode})`));
}

/** Looks for the starts and holds that A-REX has yet to publish, or has no word for. */
async function probeBatchSystem(api: RestApi, condor: CondorEvents, jobs: Map<string, Seen>, signal?: AbortSignal) {
  const inBatchSystem = [...jobs].filter(([, { live }]) => live === "RUNNING");
  const odd = inBatchSystem.filter(([, { published, hold }]) => hold || published === "OTHER" || published === "HELD");
  const waiting = inBatchSystem.filter(([, seen]) => generalState(stateOf(seen)) === "Queuing");
  const probe = async ([id, seen]: [string, Seen]): Promise<void> => {
    const isWaiting = generalState(stateOf(seen)) === "Queuing";
    const opened = async () => isWaiting && hasOpenedStreams(api, id, await streamsOf(api, id, seen, signal), signal);
    const [events, hasOpened] = await Promise.all([condor(id, signal), opened()]);
    seen.hasStarted = events?.hasStarted || hasOpened;
    seen.hold = events?.hold;
  };
  await Promise.all([...odd, ...waiting.slice(0, MAX_START_PROBES)].map((job) => probe(job).catch(onSlip())));
}

/** A job's first document does not name its streams yet. */
async function streamsOf(api: RestApi, id: string, seen: Seen, signal?: AbortSignal): Promise<JobDetails> {
  if (seen.details.queue) return seen.details;
  seen.streams ??= streamsIn(await api.diagnose(id, "description", signal));
  return seen.streams;
}

function streamsIn(description = ""): JobDetails {
  return { stdout: /<(?:\w+:)?Output>([^<&]+)</.exec(description)?.[1] };
}
