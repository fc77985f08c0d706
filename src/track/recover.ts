import { inputProblemsOf } from "../files/inputs.ts";
import { transfer } from "../files/transfers.ts";
import { chunksOf } from "../model/collections.ts";
import { placeAgain } from "../pipeline/place.ts";
import { MAX_JOBS_PER_CREATE } from "../sites/site.ts";
import { settleCreations } from "../submit/create.ts";
import { removeLeftovers } from "../submit/leftovers.ts";
import { releaseJobs } from "../submit/release.ts";
import { uploadLane } from "../submit/send.ts";
import { pursueStops, settleStops } from "../submit/stop.ts";
import type { Call } from "../tasks/call.ts";
import { label } from "../tasks/labels.ts";
import { isInTransit, liveAttempt, needsPlace, type TaskRecord } from "../tasks/record.ts";
import { updatedBy } from "../tasks/refs.ts";
import type { Change } from "../tasks/repository.ts";
import { perSite, type SiteAddress } from "../tasks/site-client.ts";
import type { Submission } from "../tasks/transitions/sending.ts";
import { reportTroubles } from "../tasks/troubles.ts";

/**
 * Finishes whatever an earlier call began for this owner and could not end, because it was killed or a site was
 * silent. Where there is nothing, it costs one indexed query.
 */
export async function recover(call: Call): Promise<void> {
  const { repository, owner } = call;
  for await (const page of repository.pages({ owner, labels: [label("unsettled", owner)] })) {
    const isAlive = await call.claims.liveness();
    const unclaimed = page.filter(({ claim }) => !isAlive(claim));
    const due = unclaimed.filter((record) => isDue(call, record, record.retryAt));
    await continueTransit(call, await takeOver(call, due.filter(isInTransit)));
    await continueStops(call, due);

    const untidy = unclaimed.filter((record) => record.leftovers && isDue(call, record, record.tidyAt));
    await removeLeftovers(call, untidy);
  }
}

/** Long pauses spare a user's commands the wait for a dead site. A watcher keeps nobody waiting. */
function isDue({ now, rounds, settings }: Call, { updatedAt }: TaskRecord, dueAt = 0): boolean {
  return now() >= (rounds ? Math.min(dueAt, updatedAt + settings.tracking.retryPause) : dueAt);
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
