import { withFields } from "../../model/collections.ts";
import type { Decision } from "../../model/decision.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import type { SubmitTerms } from "../../model/requests.ts";
import { idsOf, partsOfId } from "../../model/task.ts";
import { obstacleToPacking } from "../../sites/launcher/pack.ts";
import type { Call } from "../call/call.ts";
import { attended, requireSummaries } from "../call/call.ts";
import { draftRecords } from "../call/draft.ts";
import { reload, updatedBy } from "../call/refs.ts";
import { isOwnerWatched } from "../call/roster.ts";
import { batchLike, storeBatch } from "../campaigns/batches.ts";
import { digestOfBatch } from "../inputs/batch-digest.ts";
import { captureInputs } from "../inputs/capture.ts";
import { sendPacked } from "../packs/following.ts";
import { decide } from "../placing/decide.ts";
import { place } from "../placing/place.ts";
import { label } from "../record/labels.ts";
import { type Brokering, needsPlace, type TaskRecord } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import { awaitingPack } from "../record/transitions/packing.ts";
import { recover } from "../watching/recover.ts";
import { linkDependencies } from "../workflows/dependencies.ts";
import { retire } from "./retire.ts";

export interface SubmitRequest extends Brokering, SubmitTerms {
  /** For tasks that a rerun adds to a batch, or brings back into it: what each has in place of a new task's own. */
  readonly inherited?: readonly Partial<TaskRecord>[];
}

/** Stops after deciding. */
export async function rank(call: Call, jobs: readonly Job[], brokering: Brokering): Promise<Decision[]> {
  const tasks = (await draftRecords(call, jobs)).map((draft, index) => ({ ...draft, id: String(index) }));
  const targets = await call.grid.monitor(await call.grid.discover(brokering.selection));
  const decisions = await decide(call, tasks, targets, { brokering, isPreview: true });
  return decisions.toSorted((a, b) => Number(a.id) - Number(b.id));
}

export async function submit(call: Call, jobs: readonly Job[], request: SubmitRequest): Promise<TaskRecord[]> {
  // First, and as no user waits for them: others' interrupted tasks are not this caller's to give up on.
  await recover(call);
  const { packCores, pack = packCores !== undefined } = request;
  return submitBatch(attended(call, request.explain), jobs, { ...request, pack });
}

/** The batch is stored whole, with its decisions, or not at all. */
export async function submitBatch(call: Call, jobs: readonly Job[], request: SubmitRequest): Promise<TaskRecord[]> {
  const { repository, owner } = call;
  const { selection, policy, hold, addition } = request;
  const idempotencyKey = addition?.key ?? request.idempotencyKey;
  const keyLabels = idempotencyKey === undefined ? [] : [label("key", owner, idempotencyKey)];
  const batchDigest =
    keyLabels.length > 0 && !addition && jobs.length > 0 ? await digestOfBatch(jobs, call.signal) : undefined;
  const findEarlier = async (): Promise<TaskRecord[]> =>
    requireSameBatch(await repository.find({ owner, labels: keyLabels, oldestFirst: true }), batchDigest);
  const earlier = await findEarlier();
  if (earlier.length > 0 || jobs.length === 0) return earlier;

  const isWatched = hold === true || (await isOwnerWatched(call));
  const drafts = await draftBatch(call, jobs, { ...request, idempotencyKey, batchDigest }, isWatched);
  let stored: TaskRecord[] | undefined;
  const store = async (changes: readonly Change[]): Promise<TaskRecord[]> => {
    await storeRecipe(call, drafts, request);
    const decided = changes.map(([draft, apply]) => apply(draft) ?? draft);
    stored = await repository.add(updatedBy(drafts, decided), keyLabels);
    if (stored) await retireReplaced(call, request);
    return stored ? updatedBy(decided, stored) : [];
  };
  const ready = drafts.filter(needsPlace);
  await place(call, ready, { brokering: { selection, policy }, isWatched, mayHold: hold ?? isWatched, store });
  if (!stored) return findEarlier();
  if (request.pack) await sendPacked(call, idsOf(stored));
  return reload(call, stored, { areAsStored: true });
}

async function retireReplaced(call: Call, { campaign = "", addition }: SubmitRequest): Promise<void> {
  if (!addition?.retires?.length) return;
  await retire(
    call,
    await requireSummaries(call).ids({ owner: call.owner, campaigns: [campaign], ids: addition.retires }),
  );
}

async function storeRecipe(call: Call, drafts: readonly TaskRecord[], { recipe, pack }: SubmitRequest): Promise<void> {
  const first = drafts.find(({ batch }) => batch === undefined);
  if (!first || !recipe) return;
  await storeBatch(call, first.campaign, partsOfId(first.id).batch, {
    ...batchLike(first),
    packing: pack || undefined,
    recipe,
  });
}

function requireSameBatch(earlier: TaskRecord[], batchDigest: string | undefined): TaskRecord[] {
  const stored = earlier[0]?.batchDigest;
  if (!stored || !batchDigest || stored === batchDigest) return earlier;
  throw new BrokerError("conflict", "this idempotency key was already used for other jobs or other input files", {
    suggestion: "give each new submission a key of its own",
  });
}

async function draftBatch(
  call: Call,
  jobs: readonly Job[],
  request: SubmitRequest & Pick<TaskRecord, "batchDigest">,
  isWatched: boolean,
): Promise<TaskRecord[]> {
  const { selection, policy, hold, collection, campaign, maxFailures, pack, inherited, addition, partial } = request;
  const targetsAtFirst = (await call.grid.monitor(await call.grid.discover(selection))).length;
  const shared = {
    brokering: { selection, policy },
    hold,
    collection,
    course: { targetsAtFirst },
    maxFailures,
    packCores: request.packCores,
    idempotencyKey: request.idempotencyKey,
    batchDigest: request.batchDigest,
  };
  const drafts = (await draftRecords(call, jobs)).map((draft, index) =>
    withFields(draft, {
      batch: addition?.batches?.[index] ?? undefined,
      ...shared,
      ...inherited?.[index],
      campaign: campaign ?? draft.campaign,
    }),
  );
  const linked = await linkDependencies(call, drafts, partial);
  const hasWaiting = linked.some(({ state }) => state === "waiting");
  if (hasWaiting && !isWatched) {
    call.warn("no-agent", "some jobs wait for others, and no agent is running to send them; run arcbroker agent");
  }
  if (!isWatched && jobs.some(({ checkpoint }) => checkpoint)) {
    call.warn("no-agent", "a segment follows another only when something looks; run arcbroker wait, or the agent");
  }
  const limitBytes = isWatched || hasWaiting || pack ? Number.POSITIVE_INFINITY : call.settings.tracking.snapshotLimit;
  const captured = await captureInputs(call, linked, limitBytes);
  return pack ? forPacking(call, captured, pack) : captured;
}

function forPacking(call: Call, drafts: readonly TaskRecord[], packing: number | true): TaskRecord[] {
  requireSummaries(call);
  return drafts.map((draft) => {
    const obstacle = obstacleToPacking(draft.job);
    if (obstacle) call.warn("not-packed", `jobs that ${obstacle} cannot be packed, and are sent one by one`);
    return obstacle ? draft : awaitingPack(draft, packing);
  });
}
