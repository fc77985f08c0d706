import { randomUUID } from "node:crypto";
import { uploadBytesOf } from "../files/inputs.ts";
import { crosses, type Link, linkTo, reserve } from "../files/links.ts";
import { mapInParallel } from "../io/parallel.ts";
import { pause } from "../io/pause.ts";
import { MEGABYTE } from "../io/quantities.ts";
import type { Target } from "../model/target.ts";
import type { Question } from "../pipeline/decide.ts";
import { assign, groupsOf } from "../pipeline/place.ts";
import { MAX_JOBS_PER_CREATE } from "../sites/site.ts";
import type { Session } from "../tasks/call.ts";
import { jobOf, liveAttempt, needsPlace, type TaskRecord } from "../tasks/record.ts";
import { perSite, type SiteAddress } from "../tasks/site-client.ts";
import { createJobs, type Parcel, withdraw } from "./create.ts";
import { releaseJobs } from "./release.ts";
import { settleStops } from "./stop.ts";

interface Shipment extends Parcel {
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
  session: Session,
  records: readonly TaskRecord[],
  barred?: Question["barred"],
): Promise<void> {
  const assigned: (readonly TaskRecord[])[] = [];
  // One group after another, so that each counts the placements of those before.
  for (const group of groupsOf(records)) assigned.push((await assign(session, group, { barred })).records);
  await deliver(session, assigned.flat());
}

/** Sends the tasks whose intent is stored, to all sites at once. What a site does not take is placed again. */
export async function deliver(session: Session, records: readonly TaskRecord[]): Promise<void> {
  await perSite(await shipmentsOf(session, records), async (address, shipments) => {
    const link = linkTo(session, address.site);
    await (link ? shipOverLink(session, address, shipments, link) : shipAll(session, address, shipments));
    return [];
  });
}

/** Goes on with tasks that a step has left stopping, or without a place. */
export async function followUp(session: Session, records: readonly TaskRecord[]): Promise<void> {
  const ours = (all: readonly TaskRecord[]): TaskRecord[] =>
    all.filter((record) => needsPlace(record) && record.claim?.holder === session.claim().holder);
  const patienceSeconds = Math.min(STOP_PATIENCE_SECONDS, session.intervalSeconds ?? STOP_PATIENCE_SECONDS);
  const steps = [
    () => place(session, ours(records)),
    () => settleStops(session, records, patienceSeconds, (stopped) => place(session, ours(stopped))),
  ];
  await mapInParallel(steps, (step) => step());
}

async function shipmentsOf(session: Session, records: readonly TaskRecord[]): Promise<Shipment[]> {
  const shipments: Shipment[][] = [];
  for (const group of groupsOf(records.filter((record) => liveAttempt(record)?.phase === "creating"))) {
    const targets = new Map((await session.targets(group.brokering.selection)).map((target) => [target.id, target]));
    const shipmentOf = (record: TaskRecord): Shipment | [] => {
      const attempt = liveAttempt(record);
      const target = targets.get(attempt?.targetId ?? "");
      return attempt && target ? { record, attempt, target, bytes: uploadBytesOf(record, jobOf(record, attempt)) } : [];
    };
    shipments.push(group.records.flatMap(shipmentOf));
  }
  return shipments.flat();
}

async function shipAll(session: Session, address: SiteAddress, shipments: readonly Shipment[]): Promise<void> {
  const results: TaskRecord[][] = [];
  for (let sent = 0; sent < shipments.length; ) {
    // Once the site is given up, all the rest are taken back in a single write.
    const size = session.avoided.has(address.site) ? shipments.length : batchSize(shipments, sent);
    results.push(await shipBatch(session, address, shipments.slice(sent, sent + size)));
    sent += size;
  }
  await followUp(session, results.flat());
}

function batchSize(shipments: readonly Shipment[], start: number): number {
  let bytes = 0;
  const batch = shipments.slice(start, start + MAX_JOBS_PER_CREATE);
  const overflow = batch.findIndex((shipment) => {
    bytes += shipment.bytes;
    return bytes > BYTES_PER_BATCH;
  });
  return overflow < 0 ? batch.length : Math.max(1, overflow);
}

async function shipBatch(session: Session, address: SiteAddress, batch: readonly Shipment[]): Promise<TaskRecord[]> {
  const created = await createJobs(session, address, batch);
  return [...created.filter(needsPlace), ...(await releaseJobs(session, created, { resumed: false }))];
}

/** Jobs that the link has no room for go to their next target if they have one, and otherwise wait their turn. */
async function shipOverLink(
  session: Session,
  address: SiteAddress,
  shipments: readonly Shipment[],
  link: Link,
): Promise<void> {
  const reservation = randomUUID();
  const transfers = shipments.filter(({ bytes }) => bytes > 0);
  const admitted = transfers.length > 0 ? await reserve(session, link, reservation, transfers.length) : 0;
  const diverted = new Set(transfers.slice(admitted).filter(({ record }) => divert(session, record, link)));
  const staying = transfers.filter((shipment) => !diverted.has(shipment));
  const reason = `the link ${link.name} is full`;

  const takeTurns = async (): Promise<void> => {
    const results: TaskRecord[][] = [];
    for (let sent = 0, room = admitted; sent < staying.length; ) {
      const size = Math.min(room, batchSize(staying, sent));
      if (size === 0) await pause(ADMISSION_POLL_SECONDS, session.signal);
      else results.push(await shipBatch(session, address, staying.slice(sent, sent + size)));
      sent += size;
      room = await reserve(session, link, reservation, staying.length - sent);
    }
    await followUp(session, results.flat());
  };
  const goElsewhere = async (): Promise<void> => {
    const sites = [address.site, ...link.sites];
    const barred = Object.fromEntries(sites.map((site) => [site, reason]));
    await place(session, await withdraw(session, [...diverted], reason), barred);
  };
  const withoutUploads = shipments.filter(({ bytes }) => bytes === 0);
  await mapInParallel([takeTurns, goElsewhere, () => shipAll(session, address, withoutUploads)], (step) => step());
}

/** Whether the task has another site to try. Each is diverted once at most, so that full links cannot trade it. */
function divert(session: Session, { id, decision }: TaskRecord, link: Link): boolean {
  const hasOther = decision?.ranked.some(({ site }) => !crosses(link, site) && !session.avoided.has(site));
  if (!hasOther || session.diverted.has(id)) return false;
  session.diverted.add(id);
  return true;
}
