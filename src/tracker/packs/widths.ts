import { isDefined, maxOf, sumOf } from "../../model/collections.ts";
import type { Job } from "../../model/job.ts";
import type { NodeType, Target } from "../../model/target.ts";

/** What sites arrange their multi-core queues for. A pack is wider only where a limit on jobs would leave slots idle. */
const USUAL_CORES = 8;
export const MAX_PACK_CORES = 256;
/** Of the tasks that the best width would start at once, a wider one must start this share. */
const LEAST_SHARE = 0.9;

/** A queue, with our own jobs there, whose slots come free for the next. */
export interface Room {
  readonly target: Target;
  readonly ownJobs: number;
  readonly ownSlots: number;
  /** A wide pack has lately waited there beside free slots. */
  readonly isNarrow?: boolean;
}

/** How many tasks each pack is to run at once, up to `most`: as many as can be sure to start when narrow packs would. */
export function lanesFor(job: Job, rooms: readonly Room[], most: number): number {
  const cores = job.cores ?? 1;
  const choices = Array.from({ length: Math.max(1, Math.min(most, MAX_PACK_CORES / cores)) }, (_, at) => {
    const lanes = at + 1;
    return { lanes, started: lanes * sumOf(rooms, (room) => packsStarting(job, room, lanes)) };
  });
  const best = maxOf(choices, ({ started }) => started);
  const good = choices.filter(({ started }) => started > 0 && started >= LEAST_SHARE * best);
  return (good.findLast(({ lanes }) => lanes * cores <= USUAL_CORES) ?? good[0])?.lanes ?? 1;
}

/** How many packs of this width find a place now, however other people's jobs lie on the nodes. */
export function packsStarting(job: Job, room: Room, lanes: number): number {
  const { limits, totalSlots } = room.target;
  const nodeTypes = room.isNarrow ? [] : nodeTypesOf(room.target);
  const cores = lanes * (job.cores ?? 1);
  const free = freeSlotsIn(room);
  const jobLimits = [limits.maxUserRunningJobs, limits.maxRunningJobs, limits.maxTotalJobs].filter(isDefined);
  const most = Math.min(Math.floor(free / cores), ...jobLimits);
  if (lanes === 1) return most;
  if (
    !totalSlots ||
    cores > (limits.maxSlotsPerJob ?? cores) ||
    lanes * (job.diskMb ?? 0) > (limits.maxDiskMb ?? Infinity)
  )
    return 0;
  const nodesOf = ({ nodes, cores = 1 }: NodeType): number =>
    nodes ?? Math.floor(totalSlots / cores / nodeTypes.length);
  const whenIdle = sumOf(nodeTypes, (type) => nodesOf(type) * Math.floor(usableCores(job, type) / cores));
  // Each busy slot spoils one place at most, and each node wastes less than a pack's cores.
  const sure = Math.max(
    whenIdle - (totalSlots - free),
    Math.ceil((free - sumOf(nodeTypes, nodesOf) * (cores - 1)) / cores),
  );
  return Math.max(0, Math.min(most, whenIdle, sure));
}

/** The speed of the slowest place for a pack, over the mean of all. */
export function slowestPace(rooms: readonly Room[], placesIn: (room: Room) => number): number {
  const used = rooms.filter((room) => placesIn(room) > 0);
  const speedOf = ({ target }: Room): number => target.speed || 1;
  const meanSpeed = sumOf(used, (room) => placesIn(room) * speedOf(room)) / sumOf(used, placesIn);
  return used.reduce((least, room) => Math.min(least, speedOf(room) / meanSpeed), 1);
}

/** ARC says nothing of the size of an HTCondor pool's nodes. They nearly always take the usual width, and `stuckPacks` tells if not. */
function nodeTypesOf({ nodeTypes, batchSystem, totalSlots = 0 }: Target): readonly NodeType[] {
  const isUntold = batchSystem?.includes("condor") && nodeTypes.every(({ cores }) => cores === undefined);
  return isUntold ? [{ cores: Math.min(USUAL_CORES, totalSlots) }] : nodeTypes;
}

/** Other people's waiting jobs come before ours. */
function freeSlotsIn({
  target: { freeSlots = 0, waitingJobs = 0, totalSlots = Infinity },
  ownJobs,
  ownSlots,
}: Room): number {
  return Math.min(totalSlots, Math.max(0, freeSlots - Math.max(0, waitingJobs - ownJobs)) + ownSlots);
}

function usableCores({ memoryMb }: Job, node: NodeType): number {
  return Math.min(node.cores ?? 0, memoryMb && node.memoryMb ? Math.floor(node.memoryMb / memoryMb) : Infinity);
}
