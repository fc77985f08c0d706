/** What a rank does, once collectives and request handling have been spelt out. */
export const Step = {
  /** `amount` is in flops. */
  compute: 0,
  /** `amount` is in seconds. */
  sleep: 1,
  /** Hands `amount` bytes to the network, and is complete at once. */
  eagerSend: 2,
  /** Moves `amount` bytes once the receive is posted, and is complete when they have arrived. */
  rendezvousSend: 3,
  receive: 4,
  /** A request for MPI_PROC_NULL, complete at once. */
  nullRequest: 5,
  /** `amount` is the index of the step that started the request. */
  wait: 6,
  /** Waits until `amount` of the rank's requests, counted from its start, are complete. */
  waitForCount: 7,
  /** A test that found its request incomplete. */
  poll: 8,
} as const;

export type StepKind = (typeof Step)[keyof typeof Step];

export const ANY_SOURCE = -1;
/** SimGrid writes MPI_ANY_SOURCE and MPI_PROC_NULL alike. */
export const UNNAMED_PEER = -333;

export const ANY_TAG = -1;
export const COLLECTIVE_TAG = -2;
/** SimGrid leaves out the tags of MPI_Sendrecv. */
export const SENDRECV_TAG = -3;

export function isSend(kind: number | undefined): boolean {
  return kind === Step.eagerSend || kind === Step.rendezvousSend;
}

/** One rank's steps, in columns: millions of objects would cost more to allocate than to replay. */
export class Steps {
  length = 0;
  kinds = new Uint8Array(64);
  peers = new Int16Array(64);
  tags = new Int32Array(64);
  amounts = new Float64Array(64);
  lines = new Uint32Array(64);

  constructor(readonly file: string) {}

  /** Returns the new step's index. */
  add(kind: StepKind, amount: number, line: number, peer = 0, tag = 0): number {
    if (this.length === this.kinds.length) this.grow();
    const index = this.length++;
    this.kinds[index] = kind;
    this.amounts[index] = amount;
    this.lines[index] = line;
    this.peers[index] = peer;
    this.tags[index] = tag;
    return index;
  }

  private grow(): void {
    const capacity = this.length * 2;
    this.kinds = copied(this.kinds, new Uint8Array(capacity));
    this.peers = copied(this.peers, new Int16Array(capacity));
    this.tags = copied(this.tags, new Int32Array(capacity));
    this.amounts = copied(this.amounts, new Float64Array(capacity));
    this.lines = copied(this.lines, new Uint32Array(capacity));
  }
}

function copied<Column extends { set(values: ArrayLike<number>): void }>(from: ArrayLike<number>, to: Column): Column {
  to.set(from);
  return to;
}

export interface Trace {
  /** The file that the user named. */
  readonly name: string;
  readonly ranks: readonly Steps[];
  /** How many lines of the trace were events. */
  readonly events: number;
  readonly usesSendrecv: boolean;
}
