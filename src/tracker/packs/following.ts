import { mapInParallel } from "../../io/pacing/parallel.ts";
import { byId, isDefined } from "../../model/collections.ts";
import { isFinal, OPEN_STATES } from "../../model/task.ts";
import { packedUri } from "../../sites/launcher/packed-tasks.ts";
import type { Call } from "../call/call.ts";
import { reload, updatedBy } from "../call/refs.ts";
import { isOwnerWatched } from "../call/roster.ts";
import { removeLeftovers } from "../placing/leftovers.ts";
import { placeAgain } from "../placing/place.ts";
import { KILL_PATIENCE_SECONDS, killStopping, settleStops } from "../placing/stop.ts";
import { label, packLabels } from "../record/labels.ts";
import { liveAttempt, needsPlace, type TaskRecord, type Transition } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import { allSiteJobsOf, siteJobOf, siteJobsOf } from "../record/site-job.ts";
import type { PackNews } from "../record/transitions/packing.ts";
import { assembled, followingPack } from "../record/transitions/packing.ts";
import { cancelling } from "../record/transitions/requests.ts";
import { checkOutputs } from "../results/outputs.ts";
import { logOf } from "./log.ts";
import { makePacks } from "./making.ts";
import { stuckPacks } from "./narrowing.ts";
import { cancelAlone, warnOfNeighbours } from "./sparing.ts";

/** The packs whose tasks have yet to hear how they ended: all the owner's, or those of the tasks with these IDs. */
export async function openPacks({ repository, owner }: Call, ids?: readonly string[]): Promise<TaskRecord[]> {
  return holding(await repository.find({ owner, labels: [label("pack", owner, "open")], oldestFirst: true }), ids);
}

export function holding(packs: readonly TaskRecord[], ids?: readonly string[]): TaskRecord[] {
  const wanted = packs.length > 0 && ids && new Set(ids);
  return wanted ? packs.filter(({ pack }) => pack?.members.some((id) => wanted.has(id))) : [...packs];
}

/** Packs the tasks with these IDs that are held for that, sends the packs, and tells the tasks how that went. */
export async function sendPacked(call: Call, ids: readonly string[]): Promise<void> {
  const packs = await makePacks(call, { owner: call.owner, ids }, []);
  await placeAgain(call, packs.filter(needsPlace));
  await followPacks(call, await reload(call, packs));
}

/** Brings the packs' tasks up to date with the packs as they are stored, and with their logs. */
export async function followPacks(call: Call, seen: readonly TaskRecord[]): Promise<void> {
  if (seen.length === 0) return;
  const packs = await pinnedOrGivenUp(call, seen);
  const logs = new Map(
    await call.sites.perJob(siteJobsOf(packs), async (job) => [job.record.id, await logOf(call, job)] as const),
  );
  // Without its log, nothing is known of the tasks of a pack that has ended.
  const known = packs.filter((pack) => !isFinal(pack.state) || !siteJobOf(pack) || logs.get(pack.id));
  const mayRetry = await isOwnerWatched(call);
  const ended: TaskRecord[] = [];
  const due: TaskRecord[] = [];
  // One at a time, as all the packs together may hold a whole campaign.
  for (const pack of known) {
    const tasks = await openTasksOf(call, pack);
    const areTold = await tellTasks(call, pack, tasks, { log: logs.get(pack.id) ?? new Map(), mayRetry });
    if (isFinal(pack.state) && areTold) ended.push(pack);
    if (holdsUnwanted(pack, tasks)) due.push(pack);
  }

  const settle: Transition = (record) => record.pack && { ...record, pack: { ...record.pack, isSettled: true } };
  await removeSpent(call, await call.repository.change(ended.map((pack) => [pack, settle])));
  const unreached = await mapInParallel(due, async (pack) => {
    const tasks = await openTasksOf(call, pack);
    const log = await cancelAlone(call, pack, tasks);
    if (log) await tellTasks(call, pack, tasks, { log, mayRetry });
    else warnOfNeighbours(call, tasks);
    return log ? [] : pack;
  });
  await stopPacks(call, unreached.flat(), "another of its tasks was cancelled");
  if (call.manner.isWatching) await stopPacks(call, await stuckPacks(call, packs), "it was too wide to start");
}

async function openTasksOf({ repository, owner }: Call, pack: TaskRecord): Promise<TaskRecord[]> {
  const members = await repository.find({ owner, labels: [label("member", owner, pack.id)], states: OPEN_STATES });
  return members.filter(({ packedIn }) => packedIn?.id === pack.id);
}

/** A pack that has yet to be sent is made again, with its tasks' files as they now are. */
function holdsUnwanted(pack: TaskRecord, tasks: readonly TaskRecord[]): boolean {
  if (isFinal(pack.state) || pack.stop?.purpose === "cancel") return false;
  return tasks.some(({ packedIn, mended }) => packedIn?.isCancelled || (mended && !liveAttempt(pack)));
}

/** Gives whether all have been told. One whose outputs cannot be listed now must wait. */
async function tellTasks(
  call: Call,
  pack: TaskRecord,
  tasks: readonly TaskRecord[],
  news: Pick<PackNews, "log" | "mayRetry">,
): Promise<boolean> {
  const numbers = new Map(pack.pack?.members.map((id, number) => [id, number]));
  const job = siteJobOf(pack);
  const hasGivenUp = call.now() - (job?.attempt.endedAt ?? call.now()) >= call.settings.tracking.giveUpAfter;
  const changeOf = async (task: TaskRecord): Promise<Change | undefined> => {
    const number = numbers.get(task.id) ?? -1;
    const hasSucceeded = job && news.log.get(number)?.exitCode === 0;
    const { value: missing, failure } = hasSucceeded
      ? await checkOutputs(call, { record: task, attempt: job.attempt, uri: packedUri(job.uri, number) })
      : {};
    if (failure && !hasGivenUp) return undefined;
    return [
      task,
      (record) =>
        record.packedIn?.id === pack.id ? followingPack(call, record, { ...news, pack, number, missing }) : undefined,
    ];
  };
  const changes = await mapInParallel(tasks, changeOf, call.settings.tracking.transfersPerSite);
  await call.repository.change(changes.filter(isDefined));
  return changes.every(isDefined);
}

/** A process that stalled may have put a task in a pack that had been given up meanwhile. */
export async function freeStrays(call: Call, held: readonly TaskRecord[]): Promise<void> {
  const packed = held.filter(({ packedIn }) => packedIn);
  const ids = [...new Set(packed.map(({ packedIn }) => String(packedIn?.id)))];
  const open = byId((await call.repository.find({ ids })).filter(({ pack }) => !pack?.isSettled));
  const strays = packed.filter(({ packedIn }) => !open.has(String(packedIn?.id)));
  const free = (seen: TaskRecord): Change => [
    seen,
    (record) => (record === seen ? followingPack(call, record, { log: new Map(), number: -1 }) : undefined),
  ];
  await call.repository.change(strays.map(free));
}

/** Cancels the packs that a dead process was putting together. Pins those that run, whose tasks may now be seen to end. */
async function pinnedOrGivenUp(call: Call, packs: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const isAlive = await call.claims.liveness();
  const prepare: Transition = (pack) => {
    if (pack.state === "waiting") return isAlive(pack.claim) ? undefined : assembled(pack, false);
    return pack.state === "running" && !pack.stop && !pack.job.pinned
      ? { ...pack, job: { ...pack.job, pinned: true } }
      : undefined;
  };
  return updatedBy(packs, await call.repository.change(packs.map((pack) => [pack, prepare])));
}

/** Their other tasks that had not ended are held again. */
async function stopPacks(call: Call, packs: readonly TaskRecord[], why: string): Promise<void> {
  if (packs.length === 0) return;
  const changed = await call.repository.change(
    packs.map((pack) => [pack, (current) => cancelling(call, current, why)]),
  );
  await killStopping(call, changed);
  await settleStops(call, changed, async () => undefined, KILL_PATIENCE_SECONDS);
  await followPacks(
    call,
    (await reload(call, changed)).filter(({ state }) => isFinal(state)),
  );
}

/** Cleans away the packs that no task has its files at any more. A site may be slower to notice an end than its log is. */
export async function removeSpentPacks(call: Call): Promise<void> {
  const { repository, owner } = call;
  for await (const page of repository.pages({ owner, labels: packLabels(owner) })) {
    await removeSpent(
      call,
      page.filter(({ state, pack }) => pack?.isSettled || state === "running" || state === "doubtful"),
    );
  }
}

async function removeSpent(call: Call, packs: readonly TaskRecord[]): Promise<void> {
  const spent: TaskRecord[] = [];
  for (const pack of packs) {
    if (!(await call.repository.has({ labels: [label("member", call.owner, pack.id)] }))) spent.push(pack);
  }
  const tidied = updatedBy(spent, await removeLeftovers(call, spent));
  const failures = await call.sites.act("clean", allSiteJobsOf(tidied));
  const isGone = (pack: TaskRecord): boolean =>
    (failures.get(siteJobOf(pack)?.uri ?? "")?.code ?? "not-found") === "not-found";
  await call.repository.remove(tidied.filter((pack) => isGone(pack) && !pack.leftovers));
}
