import type { Cache } from "../../io/disk/cache.ts";
import { hasCode } from "../../model/errors.ts";
import type { JobStatus } from "../../model/status.ts";
import { HOUR } from "../../model/time.ts";
import type { RestApi } from "./rest.ts";
import { sessionPath } from "./session.ts";

// HTCondor writes each job's events to the file `log` in its session directory, as they happen. That is all that shows
// a start before A-REX next publishes, and all that tells a held job from a running one.

export interface CondorState {
  readonly hasStarted: boolean;
  /** The job works on a copy of its folder, which comes back only at its end. */
  readonly isOnCopy: boolean;
  readonly hold?: Pick<JobStatus, "errors" | "cause" | "blame">;
}

/** For a job that is in the batch system. Absent where that is not HTCondor. */
export type CondorEvents = (id: string, signal?: AbortSignal) => Promise<CondorState | undefined>;

const REMEMBERED_SECONDS = 6 * HOUR;
const MAX_LOG_BYTES = 4 * 1024 * 1024;
/** As HTCondor's manual numbers them. */
const [SUBMITTED, EXECUTING, ABORTED, HELD, RELEASED, TRANSFERRING] = ["000", "001", "009", "012", "013", "040"];
const EVENT = /^(\d{3}) \(\d+\.\d+\.\d+\) .*\n((?:\t.*\n)*)/gm;
const FOR_MEMORY = /Code 34 |memory limit/i;
const FOR_TIME = /Code 4[67] /;
/** Which passes by itself. */
const FOR_SPOOLING = /Code 16 /;

export function createCondorEvents(api: RestApi, endpoint: string, cache: Cache): CondorEvents {
  const key = `is-condor ${endpoint}`;
  let isCondor: boolean | undefined;
  let firstAnswer: Promise<unknown> | undefined;
  const learn = async (fact: boolean): Promise<void> => {
    if (isCondor === true || isCondor === fact) return;
    isCondor = fact;
    await cache.set(key, fact, REMEMBERED_SECONDS * 1000);
  };
  const read: CondorEvents = async (id, signal) => {
    isCondor ??= await cache.get<boolean>(key);
    if (isCondor === false) return undefined;
    const log = await api
      .send(sessionPath(id, "log"), { signal })
      .then((reply) => reply.text(MAX_LOG_BYTES))
      .catch((error) => (hasCode(error, "not-found", "limit-exceeded") ? undefined : Promise.reject(error)));
    const state = readCondorEvents(log);
    if (state) await learn(true);
    // A-REX removes the file once the job has ended.
    else if (!isCondor && (await api.diagnose(id, "status", signal))?.trim() === "INLRMS") {
      // A job may have written over HTCondor's file, which must not mislead later commands too.
      if (log === undefined) await learn(false);
      isCondor ??= false;
    }
    return state;
  };
  // The first answer mostly tells the batch system, which spares other sites the requests for the other jobs.
  return (id, signal) => {
    if (firstAnswer) return firstAnswer.then(() => read(id, signal));
    const state = read(id, signal);
    firstAnswer = state.catch(() => undefined);
    return state;
  };
}

export function readCondorEvents(log = ""): CondorState | undefined {
  const events = [...log.matchAll(EVENT)].map(([, kind, details = ""]) => ({ kind, details }));
  if (!log.startsWith(`${SUBMITTED} (`) || events.length === 0) return undefined;
  const has = (wanted: string): boolean => events.some(({ kind }) => kind === wanted);
  const state = { hasStarted: has(EXECUTING), isOnCopy: has(TRANSFERRING) };
  const last = events.findLast(({ kind }) => kind === HELD || kind === RELEASED || kind === ABORTED);
  if (last?.kind !== HELD || FOR_SPOOLING.test(last.details)) return state;
  const errors = [`HTCondor holds the job: ${last.details.trim().split("\n")[0]}`];
  const cause = (FOR_MEMORY.test(last.details) && "memory") || (FOR_TIME.test(last.details) && "time") || undefined;
  // A-REX has HTCondor remove a job that would start a second time.
  const blame = state.hasStarted ? (cause && "job") || "site" : undefined;
  return { ...state, hold: { errors, cause, blame } };
}
