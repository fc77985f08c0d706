// Works out, from how many messages each rank is sent, two things that SimGrid leaves out of a trace.
import { BrokerError } from "../../model/errors.ts";
import { ANY_SOURCE, ANY_TAG, COLLECTIVE_TAG, isSend, SENDRECV_TAG, Step, type Steps, UNNAMED_PEER } from "./steps.ts";

interface Transfer {
  readonly steps: Steps;
  readonly index: number;
  readonly source: number;
  readonly destination: number;
  readonly tag: number;
  /** 1 for a send, -1 for a receive. */
  readonly balance: number;
}

function forEachTransfer(ranks: readonly Steps[], visit: (transfer: Transfer) => void): void {
  ranks.forEach((steps, rank) => {
    for (let index = 0; index < steps.length; index++) {
      const kind = steps.kinds[index];
      const peer = steps.peers[index] ?? 0;
      const tag = steps.tags[index] ?? 0;
      if (tag === COLLECTIVE_TAG) continue;
      if (isSend(kind)) visit({ steps, index, source: rank, destination: peer, tag, balance: 1 });
      else if (kind === Step.receive) visit({ steps, index, source: peer, destination: rank, tag, balance: -1 });
    }
  });
}

function addTo<Key>(counts: Map<Key, number>, key: Key, amount: number): void {
  counts.set(key, (counts.get(key) ?? 0) + amount);
}

/** MPI_Sendrecv pairs with its own kind where the counts allow, and otherwise with a message of any tag. */
export function settleSendrecvTags(ranks: readonly Steps[]): void {
  const pairOf = ({ source, destination }: Transfer): number => (source + 1) * ranks.length + destination;
  const surplus = new Map<number, number>();
  forEachTransfer(ranks, (transfer) => {
    if (transfer.tag === SENDRECV_TAG) addTo(surplus, pairOf(transfer), transfer.balance);
  });
  forEachTransfer(ranks, (transfer) => {
    if (transfer.tag === SENDRECV_TAG && surplus.get(pairOf(transfer))) transfer.steps.tags[transfer.index] = ANY_TAG;
  });
}

/** An irecv from the unnamed peer was from MPI_ANY_SOURCE if messages are left for it, and else from MPI_PROC_NULL. */
export function settleUnnamedSources(ranks: readonly Steps[]): void {
  if (!ranks.some(({ peers }) => peers.includes(UNNAMED_PEER))) return;
  const spare = new Map<number, number>();
  const unnamed = new Map<number, number>();
  const keyOf = (destination: number, tag: number): number => tag * ranks.length + destination;
  const count = (counts: Map<number, number>, destination: number, tag: number, amount: number): void => {
    addTo(counts, keyOf(destination, ANY_TAG), amount);
    if (tag !== ANY_TAG) addTo(counts, keyOf(destination, tag), amount);
  };
  const receives: Transfer[] = [];
  forEachTransfer(ranks, (transfer) => {
    if (transfer.source === UNNAMED_PEER) receives.push(transfer);
    else count(spare, transfer.destination, transfer.tag, transfer.balance);
  });
  for (const { destination, tag } of receives) count(unnamed, destination, tag, 1);

  const wasWildcard = (key: number): boolean | undefined => {
    const messages = spare.get(key) ?? 0;
    if (messages <= 0) return false;
    return messages >= (unnamed.get(key) ?? 0) ? true : undefined;
  };
  // Receives with a tag go first, because the count for that tag can settle them where the total cannot.
  for (const { steps, index, destination, tag } of receives.sort((one, other) => other.tag - one.tag)) {
    const isWildcard = wasWildcard(keyOf(destination, ANY_TAG)) ?? wasWildcard(keyOf(destination, tag));
    if (isWildcard === undefined) throw ambiguousSource(steps, index, destination);
    count(unnamed, destination, tag, -1);
    if (isWildcard) {
      steps.peers[index] = ANY_SOURCE;
      count(spare, destination, tag, -1);
    } else steps.kinds[index] = Step.nullRequest;
  }
}

function ambiguousSource({ file, lines }: Steps, index: number, rank: number): BrokerError {
  const line = lines[index];
  return new BrokerError(
    "invalid-input",
    `rank ${rank}, line ${line}: cannot tell whether this irecv is from MPI_ANY_SOURCE or from MPI_PROC_NULL`,
    { location: { file, line }, suggestion: "give the two kinds of receive different tags" },
  );
}
