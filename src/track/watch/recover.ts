import { inputProblemsOf } from "../inputs/inputs.ts";
import { settleCreations } from "../place/create.ts";
import { followUp, place } from "../place/deliver.ts";
import { releaseJobs } from "../place/release.ts";
import { label } from "../records/labels.ts";
import type { Change } from "../records/ledger.ts";
import { isInTransit, liveAttempt, needsPlace, type TaskRecord } from "../records/record.ts";
import type { Session } from "../session.ts";
import { perSite } from "../sites.ts";
import { removeLeftovers } from "./leftovers.ts";
import { reportTroubles } from "./poll.ts";
import { pursueStops } from "./stop.ts";

/**
 * Finishes whatever an earlier call began for this owner and could not end, because it was killed or a site was
 * silent. Where there is nothing, it costs one indexed query.
 */
export async function recover(session: Session): Promise<void> {
  const { ledger, owner } = session;
  for await (const page of ledger.pages({ owner, labels: [label("unsettled", owner)] })) {
    const isAlive = await session.leases.liveness();
    const now = session.now();
    const unclaimed = page.filter(({ claim }) => !isAlive(claim));
    const abandoned = unclaimed.filter((record) => isInTransit(record) && (record.retryAt ?? 0) <= now);
    await continueTransit(session, await takeOver(session, abandoned));

    const stopping = unclaimed.filter(({ stop }) => stop);
    const stopped = await pursueStops(session, stopping);
    await place(
      session,
      stopped.filter(needsPlace).filter(({ claim }) => claim),
    );

    const untidy = unclaimed.filter(({ leftovers, tidyAt = 0 }) => leftovers && tidyAt <= now);
    await removeLeftovers(session, untidy);
  }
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
  const creating = records.flatMap((record) => {
    const attempt = liveAttempt(record);
    return attempt?.phase === "creating" ? { record, attempt } : [];
  });
  const settled = await perSite(creating, (address, parcels) => settleCreations(session, address, parcels));
  const released = await releaseJobs(session, [...records, ...settled], { resumed: true });
  reportTroubles(session, released);
  await followUp(session, [...records.filter(needsPlace), ...settled.filter(needsPlace), ...released]);
}
