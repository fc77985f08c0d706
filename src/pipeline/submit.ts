import { captureInputs } from "../files/inputs.ts";
import type { Decision } from "../model/decision.ts";
import type { Job } from "../model/job.ts";
import { deliver } from "../submit/send.ts";
import type { Call } from "../tasks/call.ts";
import { draftRecords } from "../tasks/draft.ts";
import { label } from "../tasks/labels.ts";
import type { TaskRecord } from "../tasks/record.ts";
import { reload, updatedBy } from "../tasks/refs.ts";
import { recover } from "../track/recover.ts";
import type { Brokering, SubmitRequest } from "../track/tracker.ts";
import { decide } from "./decide.ts";
import { linkDependencies } from "./dependencies.ts";
import { changesFrom, emitDecisions, isOwnerWatched, listedFor } from "./place.ts";

export async function rank(call: Call, jobs: readonly Job[], brokering: Brokering): Promise<Decision[]> {
  const arrivals = (await draftRecords(call, jobs)).map((draft, index) => ({ ...draft, id: String(index) }));
  const { decisions } = await decide(call, {
    brokering,
    arrivals,
    listed: Number.POSITIVE_INFINITY,
    isPreview: true,
  });
  return decisions.toSorted((a, b) => Number(a.id) - Number(b.id));
}

export async function submit(call: Call, jobs: readonly Job[], request: SubmitRequest): Promise<TaskRecord[]> {
  const { repository, owner } = call;
  const keyLabels = request.idempotencyKey === undefined ? [] : [label("key", owner, request.idempotencyKey)];
  const findEarlier = (): Promise<TaskRecord[]> => repository.find({ owner, labels: keyLabels, oldestFirst: true });
  // Others' interrupted tasks are not this caller's to give up on.
  await recover({ ...call, role: "visitor", explain: false });
  const earlier = await findEarlier();
  if (earlier.length > 0 || jobs.length === 0) return earlier;

  const { planned, sendingOrder, decisions } = await planBatch(call, jobs, request);
  const stored = await repository.add(planned, keyLabels);
  if (!stored) return findEarlier();
  emitDecisions(call, decisions, stored);
  await deliver(call, updatedBy(sendingOrder, stored));
  return reload(call, stored);
}

/** All that can go wrong with the batch as a whole does so here, before anything is stored. */
async function planBatch(
  call: Call,
  jobs: readonly Job[],
  { selection, policy, hold, idempotencyKey, collection }: SubmitRequest,
): Promise<{ planned: TaskRecord[]; sendingOrder: TaskRecord[]; decisions: readonly Decision[] }> {
  const brokering = { selection, policy };
  const targetsAtFirst = (await call.targets(selection)).length;
  const drafts = (await draftRecords(call, jobs)).map((draft) => ({
    ...draft,
    brokering,
    hold,
    idempotencyKey,
    collection,
    targetsAtFirst,
  }));
  const linked = await linkDependencies(call, drafts);
  const hasWaiting = linked.some(({ state }) => state === "waiting");
  const isWatched = hold === true || (await isOwnerWatched(call));
  const limitBytes = isWatched || hasWaiting ? Number.POSITIVE_INFINITY : call.settings.tracking.snapshotLimit;
  const captured = await captureInputs(call, linked, limitBytes);

  const arrivals = captured.filter(({ state }) => state !== "waiting");
  const decided = await decide(call, {
    brokering,
    arrivals,
    mayHold: hold ?? isWatched,
    listed: listedFor(call),
  });
  const sendingOrder = changesFrom(call, arrivals, decided, isWatched).map(([draft, apply]) => apply(draft) ?? draft);
  if (hasWaiting && !isWatched) {
    call.warn("no-agent", "some jobs wait for others, and no agent is running to send them; run arcbroker agent");
  }
  return { planned: updatedBy(captured, sendingOrder), sendingOrder, decisions: decided.decisions };
}
