import { randomUUID } from "node:crypto";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import { pause } from "../../io/pacing/pause.ts";
import { MEGABYTE } from "../../io/text/quantities.ts";
import { sumOf } from "../../model/collections.ts";
import type { Target } from "../../model/target.ts";
import { MAX_INPUTS_PER_CREATE, MAX_JOBS_PER_CREATE } from "../../sites/site.ts";
import type { Call } from "../call/call.ts";
import { perSite, type SiteAddress } from "../call/site-client.ts";
import { transfer } from "../call/transfers.ts";
import { uploadBytesOf } from "../inputs/capture.ts";
import { crosses, type Link, linkTo, reserve } from "../inputs/links.ts";
import { jobOf, liveAttempt, needsPlace, type TaskRecord } from "../record/record.ts";
import type { Submission } from "../record/transitions/sending.ts";
import { createJobs, withdraw } from "./create.ts";
import { releaseJobs } from "./release.ts";
import { settleStops } from "./stop.ts";

interface SizedSubmission extends Submission {
  readonly target: Target;
  readonly bytes: number;
}

export interface SendOptions {
  readonly targets: readonly Target[];
  /** Each task is diverted from a full link once at most, so that full links cannot trade it. */
  readonly mayDivert: boolean;
  /** Hears of the tasks that a site did not take, and of any sites that they must not go to this time. */
  onUnplaced(records: readonly TaskRecord[], barred?: Readonly<Record<string, string>>): Promise<void>;
}

/** So that a batch is fed well within the ten minutes that A-REX waits, even over a slow link. */
const BYTES_PER_BATCH = 128 * MEGABYTE;
/** A batch of up to this is fed while the site makes the next one. */
const LIGHT_BATCH_BYTES = 8 * MEGABYTE;
const ADMISSION_POLL_SECONDS = 0.25;

/** Sends the tasks whose intent is stored, to all sites at once. */
export async function send(call: Call, records: readonly TaskRecord[], options: SendOptions): Promise<void> {
  const targets = new Map(options.targets.map((target) => [target.id, target]));
  const submissions = records.flatMap((record): SizedSubmission | [] => {
    const attempt = liveAttempt(record);
    const target = attempt?.phase === "creating" && targets.get(attempt.targetId ?? "");
    return attempt && target ? { record, attempt, target, bytes: uploadBytesOf(record, jobOf(record, attempt)) } : [];
  });
  await perSite(submissions, async (address, share) => {
    const link = linkTo(call, address.site);
    await transfer(call, uploadLane(address), () =>
      link ? sendOverLink(call, address, share, link, options) : sendAll(call, address, share, options),
    );
    return [];
  });
}

/** One lot at a time for each site, as jobs must not be created long before they can be fed. */
export function uploadLane({ endpoint }: SiteAddress): string {
  return `upload ${endpoint}`;
}

async function sendAll(
  call: Call,
  address: SiteAddress,
  share: readonly SizedSubmission[],
  options: SendOptions,
): Promise<void> {
  const results: TaskRecord[][] = [];
  let created: readonly TaskRecord[] = [];
  const feedCreated = async (): Promise<void> => {
    const due = created;
    created = [];
    results.push(await feed(call, due));
  };
  for (let sent = 0; sent < share.length; ) {
    // Once the site is given up, all the rest are taken back in a single write.
    const size = call.sites.avoided.has(address.site) ? share.length : batchSize(share, sent);
    const batch = share.slice(sent, sent + size);
    const create = async (): Promise<void> => {
      created = await createJobs(call, address, batch);
    };
    await mapInParallel([feedCreated, create], (step) => step());
    if (sumOf(batch, ({ bytes }) => bytes) > LIGHT_BATCH_BYTES) await feedCreated();
    sent += size;
  }
  await feedCreated();
  await settleStops(call, results.flat(), options.onUnplaced);
}

function batchSize(submissions: readonly SizedSubmission[], start: number): number {
  let [bytes, inputs] = [0, 0];
  const batch = submissions.slice(start, start + MAX_JOBS_PER_CREATE);
  const overflow = batch.findIndex((submission) => {
    bytes += submission.bytes;
    inputs += submission.record.job.inputs.length;
    return bytes > BYTES_PER_BATCH || inputs > MAX_INPUTS_PER_CREATE;
  });
  return overflow < 0 ? batch.length : Math.max(1, overflow);
}

async function feed(call: Call, created: readonly TaskRecord[]): Promise<TaskRecord[]> {
  return [...created.filter(needsPlace), ...(await releaseJobs(call, created, { resumed: false }))];
}

/** Jobs that the link has no room for go to their next target if they have one, and otherwise wait their turn. */
async function sendOverLink(
  call: Call,
  address: SiteAddress,
  share: readonly SizedSubmission[],
  link: Link,
  options: SendOptions,
): Promise<void> {
  const reservation = randomUUID();
  const uploads = share.filter(({ bytes }) => bytes > 0);
  const admitted = uploads.length > 0 ? await reserve(call, link, reservation, uploads.length) : 0;
  const hasOtherSite = ({ record }: Submission): boolean | undefined =>
    record.decision?.ranked.some(({ site }) => !crosses(link, site) && !call.sites.avoided.has(site));
  const diverted = new Set(options.mayDivert ? uploads.slice(admitted).filter(hasOtherSite) : []);
  const staying = uploads.filter((submission) => !diverted.has(submission));
  const reason = `the link ${link.name} is full`;

  const takeTurns = async (): Promise<void> => {
    const results: TaskRecord[][] = [];
    for (let sent = 0, room = admitted; sent < staying.length; ) {
      const size = Math.min(room, batchSize(staying, sent));
      if (size === 0) await pause(ADMISSION_POLL_SECONDS, call.signal);
      else results.push(await feed(call, await createJobs(call, address, staying.slice(sent, sent + size))));
      sent += size;
      room = await reserve(call, link, reservation, staying.length - sent);
    }
    await settleStops(call, results.flat(), options.onUnplaced);
  };
  const goElsewhere = async (): Promise<void> => {
    const barred = Object.fromEntries([address.site, ...link.sites].map((site) => [site, reason]));
    await options.onUnplaced(await withdraw(call, [...diverted], reason), barred);
  };
  const withoutUploads = share.filter(({ bytes }) => bytes === 0);
  await mapInParallel([takeTurns, goElsewhere, () => sendAll(call, address, withoutUploads, options)], (step) =>
    step(),
  );
}
