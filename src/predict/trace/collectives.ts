// The collectives as messages, by the algorithms that SimGrid uses by default.
import type { Recorder } from "./recorder.ts";
import { COLLECTIVE_TAG, Step } from "./steps.ts";

/** Bytes for a peer; `undefined` for no message. */
type BytesFor = (peer: number) => number | undefined;

/** One rank's messages in a collective that sends them all at once. */
interface Exchange {
  readonly bytesFor: BytesFor;
  readonly hearsFrom: (peer: number) => boolean;
}

interface Collective {
  readonly root?: number;
  /** Of the reduction, after the messages. */
  readonly flops?: number;
  readonly direct: Exchange;
  /** How the blocking call goes, where that is not the direct exchange. */
  readonly staged?: () => void;
}

type ReadCollective = (recorder: Recorder) => Collective;

const everyone = (): boolean => true;

function toRoot({ rank }: Recorder, root: number, bytes: number): Exchange {
  return { bytesFor: (peer) => (peer === root ? bytes : undefined), hearsFrom: () => rank === root };
}

function fromRoot({ rank }: Recorder, root: number, bytesFor: BytesFor): Exchange {
  return { bytesFor: rank === root ? bytesFor : () => undefined, hearsFrom: (peer) => peer === root };
}

function allToAll(bytesFor: BytesFor): Exchange {
  return { bytesFor, hearsFrom: everyone };
}

/** Returns the first of the steps that it adds. */
function start(recorder: Recorder, { bytesFor, hearsFrom }: Exchange): number {
  const first = recorder.steps.length;
  for (let peer = 0; peer < recorder.recording.rankCount; peer++) {
    if (peer === recorder.rank) continue;
    if (hearsFrom(peer)) recorder.receive(peer, COLLECTIVE_TAG);
    const bytes = bytesFor(peer);
    if (bytes !== undefined) recorder.send(peer, COLLECTIVE_TAG, bytes);
  }
  return first;
}

function perform(recorder: Recorder, ...exchanges: readonly Exchange[]): void {
  for (const exchange of exchanges) recorder.complete(start(recorder, exchange));
}

/** Down a binomial tree: each rank hears from the one that differs in its lowest set bit, counting from the root. */
function broadcast(recorder: Recorder, root: number, bytes: number): void {
  const { rankCount } = recorder.recording;
  const position = (recorder.rank - root + rankCount) % rankCount;
  const rankAt = (other: number): number => (other + root) % rankCount;
  const span = position === 0 ? 2 ** Math.ceil(Math.log2(rankCount)) : position & -position;
  if (position > 0) recorder.complete(recorder.receive(rankAt(position - span), COLLECTIVE_TAG));
  for (let distance = span >> 1; distance > 0; distance >>= 1) {
    if (position + distance >= rankCount) continue;
    recorder.complete(recorder.send(rankAt(position + distance), COLLECTIVE_TAG, bytes));
  }
}

function rootAt(recorder: Recorder, field: number): number {
  return recorder.checkRank(recorder.line.field(field) ?? 0);
}

/** The field after the two counts. SimGrid leaves out a receive count of 0, which makes the line one field short. */
function afterCounts({ line }: Recorder, fullLength: number): number {
  line.required(1);
  return line.fieldCount === fullLength - 1 ? 1 : 2;
}

/** Reads one count per rank, starting at `field`. */
function bytesByRank(recorder: Recorder, field: number, typeField: number): (rank: number) => number {
  recorder.line.required(field + recorder.recording.rankCount - 1);
  return (rank) => recorder.bytes(field + rank, typeField);
}

const sameToAll: ReadCollective = (recorder) => {
  const bytes = recorder.bytes(0, afterCounts(recorder, 4));
  return { direct: allToAll(() => bytes) };
};

const prefixReduction: ReadCollective = (recorder) => {
  const bytes = recorder.bytes(0, 2);
  const { rank, line } = recorder;
  return {
    flops: line.amount(1),
    direct: { bytesFor: (peer) => (peer > rank ? bytes : undefined), hearsFrom: (peer) => peer < rank },
  };
};

const reduceScatter: ReadCollective = (recorder) => {
  const { line, recording } = recorder;
  const { rankCount } = recording;
  // For MPI_Reduce_scatter_block, SimGrid writes as many zeros as each rank gets elements, and then the type.
  const isBlock = line.field(0) === 0 && line.fieldCount !== rankCount + 2;
  const blockBytes = isBlock ? (line.fieldCount - 1) * recorder.typeBytes(line.fieldCount - 1) : 0;
  const bytesFor = isBlock ? () => blockBytes : bytesByRank(recorder, 0, rankCount + 1);
  let totalBytes = 0;
  for (let rank = 0; rank < rankCount; rank++) totalBytes += bytesFor(rank);
  return {
    flops: isBlock ? 0 : line.amount(rankCount),
    direct: allToAll(bytesFor),
    staged: () => perform(recorder, toRoot(recorder, 0, totalBytes), fromRoot(recorder, 0, bytesFor)),
  };
};

const COLLECTIVES: Readonly<Record<string, ReadCollective>> = {
  barrier: (recorder) => ({
    direct: allToAll(() => 0),
    staged: () =>
      perform(
        recorder,
        toRoot(recorder, 0, 0),
        fromRoot(recorder, 0, () => 0),
      ),
  }),
  bcast(recorder) {
    const root = rootAt(recorder, 1);
    const bytes = recorder.bytes(0, 2);
    return { root, direct: fromRoot(recorder, root, () => bytes), staged: () => broadcast(recorder, root, bytes) };
  },
  reduce(recorder) {
    const root = rootAt(recorder, 2);
    return { root, flops: recorder.line.amount(1), direct: toRoot(recorder, root, recorder.bytes(0, 3)) };
  },
  allreduce(recorder) {
    const bytes = recorder.bytes(0, 2);
    const staged = (): void => {
      perform(recorder, toRoot(recorder, 0, bytes));
      broadcast(recorder, 0, bytes);
    };
    return { flops: recorder.line.amount(1), direct: allToAll(() => bytes), staged };
  },
  gather(recorder) {
    const rootField = afterCounts(recorder, 5);
    const root = rootAt(recorder, rootField);
    return { root, direct: toRoot(recorder, root, recorder.bytes(0, rootField + 1)) };
  },
  scatter(recorder) {
    const rootField = afterCounts(recorder, 5);
    const root = rootAt(recorder, rootField);
    return { root, direct: fromRoot(recorder, root, () => recorder.bytes(0, rootField + 1)) };
  },
  gatherv(recorder) {
    const { rankCount } = recorder.recording;
    recorder.line.required(rankCount);
    const root = rootAt(recorder, rankCount + 1);
    return { root, direct: toRoot(recorder, root, recorder.bytes(0, rankCount + 2)) };
  },
  scatterv(recorder) {
    const { rankCount } = recorder.recording;
    const root = rootAt(recorder, rankCount + 1);
    return { root, direct: fromRoot(recorder, root, bytesByRank(recorder, 0, rankCount + 2)) };
  },
  allgatherv(recorder) {
    // The send count means nothing with MPI_IN_PLACE, so this takes the rank's own receive count.
    const bytes = bytesByRank(recorder, 1, recorder.recording.rankCount + 2)(recorder.rank);
    return { direct: allToAll(() => bytes) };
  },
  alltoallv(recorder) {
    const { rankCount } = recorder.recording;
    recorder.line.required(2 * rankCount + 1);
    return { direct: allToAll(bytesByRank(recorder, 1, 2 * rankCount + 2)) };
  },
  allgather: sameToAll,
  alltoall: sameToAll,
  reducescatter: reduceScatter,
  scan: prefixReduction,
  exscan: prefixReduction,
};

function record(recorder: Recorder, name: string, read: ReadCollective, isBlocking: boolean): void {
  const { root = 0, flops = 0, direct, staged } = read(recorder);
  recorder.joinCollective(name, root);
  if (!isBlocking) recorder.leaveOpen(start(recorder, direct), recorder.rank, recorder.rank, COLLECTIVE_TAG);
  else if (staged) staged();
  else perform(recorder, direct);
  if (flops > 0) recorder.add(Step.compute, flops);
}

/** Each collective, blocking and not, by its name in a trace. */
export const COLLECTIVE_ACTIONS: Readonly<Record<string, (recorder: Recorder) => void>> = Object.fromEntries(
  Object.entries(COLLECTIVES).flatMap(([name, read]) => [
    [name, (recorder: Recorder) => record(recorder, name, read, true)],
    [`i${name}`, (recorder: Recorder) => record(recorder, `i${name}`, read, false)],
  ]),
);
