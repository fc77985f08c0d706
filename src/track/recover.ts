import { inputProblemsOf } from "../files/inputs.ts";
import { chunksOf } from "../model/collections.ts";
import { MAX_JOBS_PER_CREATE } from "../sites/site.ts";
import { settleCreations } from "../submit/create.ts";
import { removeLeftovers } from "../submit/leftovers.ts";
import { releaseJobs } from "../submit/release.ts";
import { followUp, place } from "../submit/send.ts";
import { pursueStops } from "../submit/stop.ts";
import type { Session } from "../tasks/call.ts";
import { label } from "../tasks/labels.ts";
import { isInTransit, liveAttempt, needsPlace, type TaskRecord } from "../tasks/record.ts";
import { updatedBy } from "../tasks/refs.ts";
import type { Change } from "../tasks/repository.ts";
import { perSite } from "../tasks/site-client.ts";
import { reportTroubles } from "./poll.ts";

/**
 * Finishes whatever an earlier call began for this owner and could not end, because it was killed or a site was
 * silent. Where there is nothing, it costs one indexed query.
 */
export async function recover(session: Session): Promise<void> {
  const { ledger, owner } = session;
  for await (const page of ledger.pages({ owner, labels: [label("unsettled", owner)] })) {
    const isAlive = await session.leases.liveness();
    const unclaimed = page.filter(({ claim }) => !isAlive(claim));
    const due = unclaimed.filter((record) => isDue(session, record, record.retryAt));
    await continueTransit(session, await takeOver(session, due.filter(isInTransit)));
    await continueStops(session, due);

    const untidy = unclaimed.filter((record) => record.leftovers && isDue(session, record, record.tidyAt));
    await removeLeftovers(session, untidy);
  }
}

/** Long pauses spare a user's commands the wait for a dead site. A watcher keeps nobody waiting. */
function isDue({ now, role, settings }: Session, { updatedAt }: TaskRecord, dueAt = 0): boolean {
  return now() >= (role === "watcher" ? Math.min(dueAt, updatedAt + settings.tracking.retryPause) : dueAt);
}

/** Leaves alone the tasks whose inputs only another machine can read. */
async function takeOver(session: Session, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const problems = await inputProblemsOf(session, records);
  const within = records.filter(({ id }) => problems.get(id)?.isFinal !== false);
  const claim = (seen: TaskRecord): Change => [
    seen,
    (record) => (record.version === seen.version ? { ...record, claim: session.claim() } : undefined),
  ];
  return session.ledger.change(within.map(claim));
}

async function continueTransit(session: Session, records: readonly TaskRecord[]): Promise<void> {
  const parcels = records.flatMap((record) => {
    const attempt = liveAttempt(record);
    return attempt ? { record, attempt } : [];
  });
  const results = await perSite(parcels, async (address, group) => {
    const creating = group.filter(({ attempt }) => attempt.phase === "creating");
    const settled = creating.length > 0 ? await settleCreations(session, address, creating) : [];
    const current = updatedBy(
      group.map(({ record }) => record),
      settled,
    );
    const released: TaskRecord[] = [];
    for (const batch of chunksOf(current, MAX_JOBS_PER_CREATE)) {
      released.push(...(await releaseJobs(session, batch, { resumed: true })));
    }
    return updatedBy(current, released);
  });
  reportTroubles(session, results);
  await followUp(session, [...records.filter(needsPlace), ...results]);
}

/** Looks once at those of the tasks that are being stopped, sends on the ones that have, and gives those that changed. */
export async function continueStops(session: Session, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const changed = await pursueStops(
    session,
    records.filter(({ stop }) => stop),
  );
  await place(
    session,
    changed.filter((record) => needsPlace(record) && record.claim),
  );
  return changed;
}
