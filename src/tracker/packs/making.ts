import { Readable } from "node:stream";
import { byId, chunksOf, groupBy, maxOf, sumOf } from "../../model/collections.ts";
import { failureOf } from "../../model/errors.ts";
import type { InputFile } from "../../model/job.ts";
import { canShareNode, needsOf, PACK_SCRIPT, packOf } from "../../sites/launcher/pack.ts";
import { MAX_INPUTS_PER_CREATE } from "../../sites/site.ts";
import type { Call } from "../call/call.ts";
import { requireSummaries } from "../call/call.ts";
import { draftRecords } from "../call/draft.ts";
import { isOwnerWatched } from "../call/roster.ts";
import { talliesOf, tasksIn, unpaused } from "../campaigns/tallies.ts";
import { spoolNameOf } from "../inputs/capture.ts";
import { snapshotStream } from "../inputs/spool.ts";
import { decide } from "../placing/decide.ts";
import { withoutUnsendable } from "../placing/place.ts";
import { label } from "../record/labels.ts";
import { liveAttempt, type Snapshot, type TaskRecord, withCourse } from "../record/record.ts";
import { LOCAL, sourceKey } from "../record/sources.ts";
import type { TaskFilter } from "../record/store/store.ts";
import { assembled, assembling, joining } from "../record/transitions/packing.ts";
import { targetIdOf } from "../record/transitions/placing.ts";
import { narrowTargets } from "./narrowing.ts";
import { type PackingFacts, packSeconds, packSize } from "./sizes.ts";
import { lanesFor, packsStarting, type Room, slowestPace } from "./widths.ts";

const TASKS_READ = 5_000;
const RUNS_AVERAGED = 50;
/** With fewer tasks, a wide pack would save few site jobs, and leave its cores idle for much of its time. */
const FEWEST_PER_LANE = { inCampaign: 32, inPack: 4 };
/** Before its tasks' kind, this is a pack's. */
export const PACKS_OF = "packs of ";

/**
 * Puts held tasks into packs, which are then held for placing as any task is. A campaign that is watched gets one wave
 * at a time, and the next only when none of its packs is held, so that later packs are sized by what earlier ones took.
 */
export async function makePacks(call: Call, scope: TaskFilter, open: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const { repository, owner } = call;
  if (!(await repository.has({ ...scope, labels: [label("unpacked", owner)] }))) return [];
  const behind = new Set(open.filter(({ state }) => state === "held").map(({ campaign }) => campaign));
  const packs: TaskRecord[] = [];
  for (const [campaign, tallies] of await talliesOf(call)) {
    const remaining = tasksIn(tallies.filter(({ state }) => state === "held"));
    if (remaining === 0 || behind.has(campaign)) continue;
    for await (const page of repository.pages({ ...scope, labels: [label("unpacked", owner, campaign)] }, TASKS_READ)) {
      const tasks = await withoutUnsendable(call, await unpaused(call, page));
      const isWatched = page[0]?.hold === true || (await isOwnerWatched(call));
      for (const alike of groupBy(tasks, likenessOf).values()) {
        const total = page.length < TASKS_READ ? alike.length : remaining;
        packs.push(...(await packAlike(call, alike, total, isWatched)));
      }
      if (isWatched) break;
    }
  }
  return packs;
}

function likenessOf({ job, kind, brokering, hold, packing, packCores, course }: TaskRecord): string {
  const barred = [course.excluded, course.failedAt].map((sites) => Object.keys(sites ?? {}));
  return JSON.stringify([needsOf(job), kind, brokering, hold, packing, packCores, barred, course.onlySite]);
}

async function packAlike(
  call: Call,
  tasks: readonly TaskRecord[],
  total: number,
  isWatched: boolean,
): Promise<TaskRecord[]> {
  const [first] = tasks;
  if (!first) return [];
  const known = await factsFor(call, first);
  const fitting = Math.ceil(MAX_INPUTS_PER_CREATE / maxOf(tasks, ({ job }) => job.inputs.length));
  const drafts: Draft[] = [];
  for (let taken = 0; taken < tasks.length && !(isWatched && taken > 0); ) {
    const facts = { ...known, remaining: total - taken };
    const size = typeof first.packing === "number" ? first.packing : Math.min(fitting, packSize(facts));
    const wave = chunksOf(tasks.slice(taken, taken + size * facts.width), size);
    for (const members of wave) drafts.push(await draftPack(call, first, members, facts));
    taken += size * facts.width;
  }
  return assemble(call, drafts);
}

async function factsFor(call: Call, task: TaskRecord): Promise<Omit<PackingFacts, "remaining">> {
  const { brokering = { selection: {}, policy: "" }, job } = task;
  const asking = async () => {
    const targets = await call.grid.monitor(await call.grid.discover(brokering.selection));
    const [decision] = await decide(call, [withCourse(task, { failedAt: undefined })], targets, {
      brokering,
      isPreview: true,
    });
    const matching = new Set(decision?.ranked.map(targetIdOf));
    return { targets: targets.filter(({ id }) => matching.has(id)), estimate: decision?.estimate?.seconds };
  };
  // Whatever keeps the sites from being asked keeps the packs from being placed too, and is reported then.
  const { targets, estimate } = await asking().catch(
    (error) => failureOf(error) && { targets: [], estimate: undefined },
  );
  const { placed } = await call.workload.read(call.repository);
  const ours = groupBy(placed.values(), (record) => liveAttempt(record)?.targetId);
  const narrow = await narrowTargets(call);
  const rooms = targets.map((target): Room => {
    const own = ours.get(target.id) ?? [];
    return {
      target,
      isNarrow: narrow.has(target.id),
      ownJobs: own.length,
      ownSlots: sumOf(own, (record) => record.job.cores ?? 1),
    };
  });
  const lanes = await lanesOf(call, task, rooms);
  // A full site still starts some of our narrow jobs, so each counts for one at least.
  const placesIn = (room: Room): number => Math.max(Number(lanes === 1), packsStarting(job, room, lanes));
  const width = Math.max(1, sumOf(rooms, placesIn));
  const limits = targets.flatMap(({ limits }) => limits.maxWallSeconds ?? []);
  return {
    width,
    lanes,
    slowestPace: slowestPace(rooms, placesIn),
    isAll:
      lanes > 1 &&
      targets.length === 1 &&
      (width + 1) * lanes * (job.cores ?? 1) > (targets[0]?.totalSlots ?? Infinity),
    taskSeconds: (await learnedSeconds(call, task)) ?? estimate,
    queueSeconds: limits.length > 0 ? Math.min(...limits) : undefined,
  };
}

async function lanesOf(
  call: Call,
  { job, campaign, packing, packCores }: TaskRecord,
  rooms: readonly Room[],
): Promise<number> {
  if (!canShareNode(job)) return 1;
  if (packCores) return Math.max(1, Math.floor(packCores / (job.cores ?? 1)));
  const tasks = tasksIn((await talliesOf(call, campaign)).get(campaign) ?? []);
  const bySize = typeof packing === "number" ? packing / FEWEST_PER_LANE.inPack : Infinity;
  return lanesFor(job, rooms, Math.min(tasks / FEWEST_PER_LANE.inCampaign, bySize));
}

/** By the campaign's own tasks, or else by earlier jobs of the kind. */
async function learnedSeconds(call: Call, { campaign, kind }: TaskRecord): Promise<number | undefined> {
  const { owner } = call;
  const done = await requireSummaries(call).find({
    owner,
    campaigns: [campaign],
    states: ["finished"],
    limit: RUNS_AVERAGED,
  });
  const own = done.flatMap(({ startedAt, endedAt }) => (startedAt && endedAt ? endedAt - startedAt : []));
  const { outcomes } = await call.workload.read(call.repository);
  const earlier = outcomes.flatMap((outcome) =>
    outcome.kind === kind && outcome.result === "finished" ? (outcome.runSeconds ?? []) : [],
  );
  const runs = own.length > 0 ? own : earlier.slice(-RUNS_AVERAGED);
  return runs.length > 0 ? sumOf(runs, Number) / runs.length : undefined;
}

interface Draft {
  readonly pack: TaskRecord;
  readonly members: readonly TaskRecord[];
}

/** The pack's inputs are its tasks' snapshots, named by content, so that what they share goes in once. */
async function draftPack(
  call: Call,
  like: TaskRecord,
  members: readonly TaskRecord[],
  facts: PackingFacts,
): Promise<Draft> {
  const files: Record<string, Snapshot> = {};
  const sourceOf = (snapshot: Snapshot): InputFile["source"] => {
    files[LOCAL + snapshot.digest] = snapshot;
    return { kind: "local", path: snapshot.digest };
  };
  const jobs = members.map(({ job, files: own }) => {
    const inputs = job.inputs.map((input) => {
      const file = own?.[sourceKey(input.source)];
      return file && "digest" in file ? { ...input, source: sourceOf(file) } : input;
    });
    return { ...job, inputs };
  });
  const lanes = Math.min(facts.lanes ?? 1, jobs.length);
  const { job, script } = packOf(jobs, packSeconds(jobs, { ...facts, lanes }), lanes);
  const source = sourceOf(await snapshotStream(call, Readable.from([Buffer.from(script)])));
  const [draft = like] = await draftRecords(call, [{ ...job, inputs: [...job.inputs, { name: PACK_SCRIPT, source }] }]);
  const { campaign, createdAt, brokering, hold, maxFailures, spool = spoolNameOf(call), course } = like;
  const inherited = { campaign, createdAt, brokering, hold, maxFailures, spool, course };
  return { members, pack: assembling(call, { ...draft, ...inherited, files, kind: PACKS_OF + like.kind }, members) };
}

async function assemble(call: Call, drafts: readonly Draft[]): Promise<TaskRecord[]> {
  const { repository } = call;
  const packs = (await repository.add(drafts.map(({ pack }) => pack))) ?? [];
  const joined = byId(
    await repository.change(drafts.flatMap(({ pack, members }) => members.map((member) => joining(member, pack.id)))),
  );
  const isWhole = ({ pack }: TaskRecord): boolean => pack?.members.every((id) => joined.has(id)) ?? false;
  return repository.change(packs.map((pack) => [pack, (current) => assembled(current, isWhole(pack))]));
}
