import { chunksOf } from "../../model/collections.ts";
import { MAX_JOBS_PER_CREATE } from "../../sites/site.ts";
import type { Call } from "../call/call.ts";
import { updatedBy } from "../call/refs.ts";
import { perSite, type SiteAddress } from "../call/site-client.ts";
import { transfer } from "../call/transfers.ts";
import { reportTroubles } from "../call/troubles.ts";
import { inputProblemsOf } from "../inputs/capture.ts";
import { settleCreations } from "../placing/create.ts";
import { removeLeftovers } from "../placing/leftovers.ts";
import { placeAgain } from "../placing/place.ts";
import { releaseJobs } from "../placing/release.ts";
import { uploadLane } from "../placing/send.ts";
import { pursueStops, settleStops } from "../placing/stop.ts";
import { label } from "../record/labels.ts";
import { isInTransit, liveAttempt, needsPlace, type TaskRecord } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import type { Submission } from "../record/transitions/sending.ts";

/**
 * Finishes whatever an earlier call began for this owner and could not end, because it was killed or a site was
 * silent. Where there is nothing, it costs one indexed query.
 */
export async function recover(call: Call): Promise<void> {
  const { repository, owner } = call;
  for await (const page of repository.pages({ owner, labels: [label("unsettled", owner)] })) {
    const isAlive = await call.claims.liveness();
    const unclaimed = page.filter(({ claim }) => !isAlive(claim));
    const due = unclaimed.filter((record) => isDue(call, record, record.stop?.retryAt ?? record.delay?.until));
    await continueTransit(call, await takeOver(call, due.filter(isInTransit)));
    await continueStops(call, due);

    const untidy = unclaimed.filter((record) => record.leftovers && isDue(call, record, record.tidyAt));
    await removeLeftovers(call, untidy);
  }
}

/**
 * Long pauses spare a user's commands the wait for a dead site. A watcher keeps nobody waiting, and so tries
 * sooner, unless the site has answered that it has no such job.
 */
function isDue({ now, manner, settings }: Call, record: TaskRecord, dueAt = 0): boolean {
  const isEager = manner.isWatching && !liveAttempt(record)?.isDenied;
  return now() >= (isEager ? Math.min(dueAt, record.updatedAt + settings.tracking.retryPause) : dueAt);
}

/** Leaves alone the tasks whose inputs only another machine can read. */
async function takeOver(call: Call, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const problems = inputProblemsOf(call, records);
  for (const { isFinal, message } of problems.values()) {
    if (!isFinal) call.warn("inputs-elsewhere", `a task cannot be sent from here: ${message}`);
  }
  const within = records.filter(({ id }) => problems.get(id)?.isFinal !== false);
  const claim = (seen: TaskRecord): Change => [
    seen,
    (record) => (record.version === seen.version ? { ...record, claim: call.claim() } : undefined),
  ];
  return call.repository.change(within.map(claim));
}

async function continueTransit(call: Call, records: readonly TaskRecord[]): Promise<void> {
  const submissions = records.flatMap((record) => {
    const attempt = liveAttempt(record);
    return attempt ? { record, attempt } : [];
  });
  await perSite(submissions, async (address, share) => {
    await transfer(call, uploadLane(address), () => continueAtSite(call, address, share));
    return [];
  });
  await placeAgain(call, records.filter(needsPlace));
}

async function continueAtSite(call: Call, address: SiteAddress, share: readonly Submission[]): Promise<void> {
  const creating = share.filter(({ attempt }) => attempt.phase === "creating");
  const settled = creating.length > 0 ? await settleCreations(call, address, creating) : [];
  const records = updatedBy(
    share.map(({ record }) => record),
    settled,
  );
  for (const batch of chunksOf(records, MAX_JOBS_PER_CREATE)) {
    const results = updatedBy(batch, await releaseJobs(call, batch, { resumed: true }));
    reportTroubles(call, results);
    await settleStops(call, results, (free) => placeAgain(call, free));
  }
}

/** Looks once at those of the tasks that are being stopped, sends on the ones that have, and gives those that changed. */
export async function continueStops(call: Call, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const changed = await pursueStops(
    call,
    records.filter(({ stop }) => stop),
  );
  await placeAgain(
    call,
    changed.filter((record) => needsPlace(record) && record.claim),
  );
  return changed;
}
