import { captureInputs } from "../files/inputs.ts";
import type { Decision } from "../model/decision.ts";
import type { Job } from "../model/job.ts";
import { deliver } from "../submit/send.ts";
import type { Session } from "../tasks/call.ts";
import { draftRecords } from "../tasks/draft.ts";
import { label } from "../tasks/labels.ts";
import type { TaskRecord } from "../tasks/record.ts";
import { reload, updatedBy } from "../tasks/refs.ts";
import { recover } from "../track/recover.ts";
import type { Brokering, Submission } from "../track/tracker.ts";
import { decide } from "./decide.ts";
import { linkDependencies } from "./dependencies.ts";
import { changesFrom, emitDecisions, isOwnerWatched, listedFor } from "./place.ts";

export async function rank(session: Session, jobs: readonly Job[], brokering: Brokering): Promise<Decision[]> {
  const arrivals = (await draftRecords(session, jobs)).map((draft, index) => ({ ...draft, id: String(index) }));
  const { decisions } = await decide(session, {
    brokering,
    arrivals,
    listed: Number.POSITIVE_INFINITY,
    isPreview: true,
  });
  return decisions.toSorted((a, b) => Number(a.id) - Number(b.id));
}

export async function submit(session: Session, jobs: readonly Job[], submission: Submission): Promise<TaskRecord[]> {
  const { ledger, owner } = session;
  const keyLabels = submission.idempotencyKey === undefined ? [] : [label("key", owner, submission.idempotencyKey)];
  const findEarlier = (): Promise<TaskRecord[]> => ledger.find({ owner, labels: keyLabels, oldestFirst: true });
  // Others' interrupted tasks are not this caller's to give up on.
  await recover({ ...session, role: "visitor", explain: false });
  const earlier = await findEarlier();
  if (earlier.length > 0 || jobs.length === 0) return earlier;

  const { planned, sendingOrder, decisions } = await planBatch(session, jobs, submission);
  const stored = await ledger.add(planned, keyLabels);
  if (!stored) return findEarlier();
  emitDecisions(session, decisions, stored);
  await deliver(session, updatedBy(sendingOrder, stored));
  return reload(session, stored);
}

/** All that can go wrong with the batch as a whole does so here, before anything is stored. */
async function planBatch(
  session: Session,
  jobs: readonly Job[],
  { selection, policy, hold, idempotencyKey, collection }: Submission,
): Promise<{ planned: TaskRecord[]; sendingOrder: TaskRecord[]; decisions: readonly Decision[] }> {
  const brokering = { selection, policy };
  const targetsAtFirst = (await session.targets(selection)).length;
  const drafts = (await draftRecords(session, jobs)).map((draft) => ({
    ...draft,
    brokering,
    hold,
    idempotencyKey,
    collection,
    targetsAtFirst,
  }));
  const linked = await linkDependencies(session, drafts);
  const hasWaiting = linked.some(({ state }) => state === "waiting");
  const isWatched = hold === true || (await isOwnerWatched(session));
  const limitBytes = isWatched || hasWaiting ? Number.POSITIVE_INFINITY : session.settings.tracking.snapshotLimit;
  const captured = await captureInputs(session, linked, limitBytes);

  const arrivals = captured.filter(({ state }) => state !== "waiting");
  const verdicts = await decide(session, {
    brokering,
    arrivals,
    mayHold: hold ?? isWatched,
    listed: listedFor(session),
  });
  const sendingOrder = changesFrom(session, arrivals, verdicts, isWatched).map(
    ([draft, apply]) => apply(draft) ?? draft,
  );
  if (hasWaiting && !isWatched) {
    session.warn("no-agent", "some jobs wait for others, and no agent is running to send them; run arcbroker agent");
  }
  return { planned: updatedBy(captured, sendingOrder), sendingOrder, decisions: verdicts.decisions };
}
