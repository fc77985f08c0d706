import { withSnapshots } from "../files/inputs.ts";
import { bindJob } from "../match/bind.ts";
import type { Failure } from "../model/errors.ts";
import type { Job } from "../model/job.ts";
import type { Target } from "../model/target.ts";
import type { CreatedJob } from "../sites/site.ts";
import type { Session } from "../tasks/call.ts";
import {
  type AttemptRecord,
  jobOf,
  type TaskRecord,
  whileLive,
  withExcluded,
  withLastAttempt,
  withLeftover,
} from "../tasks/record.ts";
import type { Change } from "../tasks/repository.ts";
import { askSite, type SiteAddress } from "../tasks/site-client.ts";
import { findByMarkers } from "./leftovers.ts";

/** A task with the attempt that is to be made, or was cut short. */
export interface Parcel {
  readonly record: TaskRecord;
  readonly attempt: AttemptRecord;
}

const LOST_REPLIES_BORNE = 3;

/**
 * Makes the jobs at their site in one request and stores their URIs. Each task comes back either with a URI, ready
 * to be released, or without the attempt and in need of a place again.
 */
export async function createJobs(
  session: Session,
  address: SiteAddress,
  parcels: readonly (Parcel & { readonly target: Target })[],
): Promise<TaskRecord[]> {
  const avoidedBecause = session.avoided.get(address.site);
  if (avoidedBecause !== undefined) return withdraw(session, parcels, avoidedBecause);
  const requests = parcels.map(({ record, attempt, target }) => ({
    marker: attempt.marker,
    targetId: target.id,
    job: bindJob(jobToSend(session, { record, attempt }), target),
  }));
  const { value, failure } = await askSite(session, address, (site) => site.create(requests, session.signal));
  if (failure?.code === "outcome-unknown" || failure?.code === "bad-reply") {
    return afterLostReply(session, address, parcels, failure);
  }
  if (failure) {
    avoid(session, address, failure);
    return withdraw(session, parcels, failure.message);
  }
  return session.ledger.change(
    parcels.map((parcel, index) => {
      const result = value[index];
      if (!result) return abandoned(session, parcel);
      return "uri" in result ? created(parcel, result) : refused(session, parcel, result);
    }),
  );
}

export function jobToSend(session: Session, { record, attempt }: Parcel): Job {
  return withSnapshots(session, record, jobOf(record, attempt));
}

function avoid(session: Session, { site }: SiteAddress, { message }: Failure): void {
  session.avoided.set(site, message);
  session.warn("site-failed", `no jobs were sent to ${site}: ${message}`);
}

async function afterLostReply(
  session: Session,
  address: SiteAddress,
  parcels: readonly Parcel[],
  failure: Failure,
): Promise<TaskRecord[]> {
  const records = await settleCreations(session, address, parcels);
  const wasInVain = records.every(({ attempts }) => attempts.at(-1)?.phase !== "releasing");
  const losses = wasInVain ? (session.lostReplies.get(address.site) ?? 0) + 1 : 0;
  session.lostReplies.set(address.site, losses);
  if (losses >= LOST_REPLIES_BORNE) avoid(session, address, failure);
  return records;
}

/**
 * For attempts whose reply never came: adopts the jobs that the site did make, and gives up the other attempts.
 * That is safe even if the site is silent or still at work on the request, since nobody will release those jobs.
 */
export async function settleCreations(
  session: Session,
  address: SiteAddress,
  parcels: readonly Parcel[],
): Promise<TaskRecord[]> {
  const markers = parcels.map(({ attempt }) => attempt.marker);
  const found = await findByMarkers(session, address, markers);
  return session.ledger.change(
    parcels.map((parcel) => {
      const job = found?.get(parcel.attempt.marker);
      return job ? created(parcel, job) : abandoned(session, parcel);
    }),
  );
}

/** Takes back attempts of which the site has made nothing. */
export function withdraw(session: Session, parcels: readonly Parcel[], reason: string): Promise<TaskRecord[]> {
  return session.ledger.change(parcels.map((parcel) => whileCreating(parcel, (record) => withdrawn(record, reason))));
}

function created(parcel: Parcel, job: CreatedJob): Change {
  return whileCreating(parcel, (record) => withLastAttempt(record, { ...job, phase: "releasing" }));
}

function refused(session: Session, parcel: Parcel, { code, message }: Failure): Change {
  const { targetId, site } = parcel.attempt;
  if (code === "unreachable") {
    session.avoided.set(site, message);
    return whileCreating(parcel, (record) => withdrawn(record, message));
  }
  session.warn("job-refused", `a job was refused: ${message}`);
  return whileCreating(parcel, (record) => withExcluded(withdrawn(record, message), targetId ?? site, message));
}

function abandoned(session: Session, parcel: Parcel): Change {
  const reason = `no answer came from ${parcel.attempt.site}`;
  return whileCreating(parcel, (record) => withLeftover(withdrawn(record, reason), parcel.attempt, session.now()));
}

function withdrawn(record: TaskRecord, reason: string): TaskRecord {
  return { ...record, attempts: record.attempts.slice(0, -1), state: "submitting", reason };
}

function whileCreating({ record, attempt }: Parcel, transition: (record: TaskRecord) => TaskRecord): Change {
  const isOurs = (current: TaskRecord): boolean => current.claim?.holder === record.claim?.holder;
  return [
    record,
    whileLive(attempt, (current, { phase }) =>
      phase === "creating" && isOurs(current) ? transition(current) : undefined,
    ),
  ];
}
