import { randomUUID } from "node:crypto";
import { uploadBytesOf } from "../files/inputs.ts";
import { crosses, type Link, linkTo, reserve } from "../files/links.ts";
import { mapInParallel } from "../io/parallel.ts";
import { pause } from "../io/pause.ts";
import { MEGABYTE } from "../io/quantities.ts";
import type { Target } from "../model/target.ts";
import type { DecideRequest } from "../pipeline/decide.ts";
import { assign, groupsOf } from "../pipeline/place.ts";
import { MAX_JOBS_PER_CREATE } from "../sites/site.ts";
import type { Call } from "../tasks/call.ts";
import { jobOf, liveAttempt, needsPlace, type TaskRecord } from "../tasks/record.ts";
import { perSite, type SiteAddress } from "../tasks/site-client.ts";
import { createJobs, type Submission, withdraw } from "./create.ts";
import { releaseJobs } from "./release.ts";
import { settleStops } from "./stop.ts";

interface SizedSubmission extends Submission {
  readonly target: Target;
  readonly bytes: number;
}

/** So that a batch is fed well within the ten minutes that A-REX waits, even over a slow link. */
const BYTES_PER_BATCH = 128 * MEGABYTE;
const ADMISSION_POLL_SECONDS = 0.25;
/** How long a caller waits for its kills to be confirmed. Those that take longer are left to the next round. */
const STOP_PATIENCE_SECONDS = 20;

/** Finds places for stored tasks and sends them there. */
export async function place(
  call: Call,
  records: readonly TaskRecord[],
  barred?: DecideRequest["barred"],
): Promise<void> {
  const assigned: (readonly TaskRecord[])[] = [];
  // One group after another, so that each counts the placements of those before.
  for (const group of groupsOf(records)) assigned.push((await assign(call, group, { barred })).records);
  await deliver(call, assigned.flat());
}

/** Sends the tasks whose intent is stored, to all sites at once. What a site does not take is placed again. */
export async function deliver(call: Call, records: readonly TaskRecord[]): Promise<void> {
  await perSite(await submissionsOf(call, records), async (address, submissions) => {
    const link = linkTo(call, address.site);
    await (link ? shipOverLink(call, address, submissions, link) : shipAll(call, address, submissions));
    return [];
  });
}

/** Goes on with tasks that a step has left stopping, or without a place. */
export async function followUp(call: Call, records: readonly TaskRecord[]): Promise<void> {
  const ours = (all: readonly TaskRecord[]): TaskRecord[] =>
    all.filter((record) => needsPlace(record) && record.claim?.holder === call.claim().holder);
  const patienceSeconds = Math.min(STOP_PATIENCE_SECONDS, call.intervalSeconds ?? STOP_PATIENCE_SECONDS);
  const steps = [
    () => place(call, ours(records)),
    () => settleStops(call, records, patienceSeconds, (stopped) => place(call, ours(stopped))),
  ];
  await mapInParallel(steps, (step) => step());
}

async function submissionsOf(call: Call, records: readonly TaskRecord[]): Promise<SizedSubmission[]> {
  const submissions: SizedSubmission[][] = [];
  for (const group of groupsOf(records.filter((record) => liveAttempt(record)?.phase === "creating"))) {
    const targets = new Map((await call.targets(group.brokering.selection)).map((target) => [target.id, target]));
    const submissionOf = (record: TaskRecord): SizedSubmission | [] => {
      const attempt = liveAttempt(record);
      const target = targets.get(attempt?.targetId ?? "");
      return attempt && target ? { record, attempt, target, bytes: uploadBytesOf(record, jobOf(record, attempt)) } : [];
    };
    submissions.push(group.records.flatMap(submissionOf));
  }
  return submissions.flat();
}

async function shipAll(call: Call, address: SiteAddress, submissions: readonly SizedSubmission[]): Promise<void> {
  const results: TaskRecord[][] = [];
  for (let sent = 0; sent < submissions.length; ) {
    // Once the site is given up, all the rest are taken back in a single write.
    const size = call.avoided.has(address.site) ? submissions.length : batchSize(submissions, sent);
    results.push(await shipBatch(call, address, submissions.slice(sent, sent + size)));
    sent += size;
  }
  await followUp(call, results.flat());
}

function batchSize(submissions: readonly SizedSubmission[], start: number): number {
  let bytes = 0;
  const batch = submissions.slice(start, start + MAX_JOBS_PER_CREATE);
  const overflow = batch.findIndex((submission) => {
    bytes += submission.bytes;
    return bytes > BYTES_PER_BATCH;
  });
  return overflow < 0 ? batch.length : Math.max(1, overflow);
}

async function shipBatch(call: Call, address: SiteAddress, batch: readonly SizedSubmission[]): Promise<TaskRecord[]> {
  const created = await createJobs(call, address, batch);
  return [...created.filter(needsPlace), ...(await releaseJobs(call, created, { resumed: false }))];
}

/** Jobs that the link has no room for go to their next target if they have one, and otherwise wait their turn. */
async function shipOverLink(
  call: Call,
  address: SiteAddress,
  submissions: readonly SizedSubmission[],
  link: Link,
): Promise<void> {
  const reservation = randomUUID();
  const transfers = submissions.filter(({ bytes }) => bytes > 0);
  const admitted = transfers.length > 0 ? await reserve(call, link, reservation, transfers.length) : 0;
  const diverted = new Set(transfers.slice(admitted).filter(({ record }) => divert(call, record, link)));
  const staying = transfers.filter((submission) => !diverted.has(submission));
  const reason = `the link ${link.name} is full`;

  const takeTurns = async (): Promise<void> => {
    const results: TaskRecord[][] = [];
    for (let sent = 0, room = admitted; sent < staying.length; ) {
      const size = Math.min(room, batchSize(staying, sent));
      if (size === 0) await pause(ADMISSION_POLL_SECONDS, call.signal);
      else results.push(await shipBatch(call, address, staying.slice(sent, sent + size)));
      sent += size;
      room = await reserve(call, link, reservation, staying.length - sent);
    }
    await followUp(call, results.flat());
  };
  const goElsewhere = async (): Promise<void> => {
    const sites = [address.site, ...link.sites];
    const barred = Object.fromEntries(sites.map((site) => [site, reason]));
    await place(call, await withdraw(call, [...diverted], reason), barred);
  };
  const withoutUploads = submissions.filter(({ bytes }) => bytes === 0);
  await mapInParallel([takeTurns, goElsewhere, () => shipAll(call, address, withoutUploads)], (step) => step());
}

/** Whether the task has another site to try. Each is diverted once at most, so that full links cannot trade it. */
function divert(call: Call, { id, decision }: TaskRecord, link: Link): boolean {
  const hasOther = decision?.ranked.some(({ site }) => !crosses(link, site) && !call.avoided.has(site));
  if (!hasOther || call.diverted.has(id)) return false;
  call.diverted.add(id);
  return true;
}
