import { DERIVED_TYPE, TYPE_BYTES } from "./datatypes.ts";
import type { EventLine } from "./lines.ts";
import { COLLECTIVE_TAG, Step, type StepKind, Steps, UNNAMED_PEER } from "./steps.ts";

/** Smaller messages leave without waiting for their receiver, as in Open MPI over TCP. */
const EAGER_LIMIT_BYTES = 65_536;
const MAX_STEPS = 50_000_000;
const DOUBLE_BYTES = 8;

/** What the recorders of all ranks share. */
export interface Recording {
  readonly rankCount: number;
  stepCount: number;
  /** The collectives so far, as the first rank to reach each one called it. */
  readonly collectives: { readonly name: string; readonly root: number; readonly rank: number }[];
  firstDerivedType?: { readonly file: string; readonly line: number };
}

/** A non-blocking call that nothing has waited for. Its requests are the steps from `first` to before `end`. */
interface OpenCall {
  readonly first: number;
  readonly end: number;
  /** The first step of its latest test, which has one step for each request. */
  lastPoll?: number;
}

/**
 * Turns one rank's MPI calls into steps.
 *
 * A trace does not say whether a test succeeded. The last test before the program reuses the request or ends must
 * have, so that one becomes a wait.
 */
export class Recorder {
  readonly steps: Steps;
  defaultTypeBytes = 1;
  finalized = false;
  private started = 0;
  private awaited = 0;
  private collectiveCount = 0;
  private readonly open = new Map<number, OpenCall[]>();
  private lastGroupPoll: { readonly step: number; readonly count: number } | undefined;

  constructor(
    readonly rank: number,
    readonly recording: Recording,
    readonly line: EventLine,
  ) {
    this.steps = new Steps(line.file.path);
  }

  add(kind: StepKind, amount: number, peer?: number, tag?: number): number {
    if (++this.recording.stepCount > MAX_STEPS) {
      throw this.line.error(`the trace has more than ${MAX_STEPS} steps`, "limit-exceeded", "trace fewer iterations");
    }
    return this.steps.add(kind, amount, this.line.number, peer, tag);
  }

  /** The size of the elements counted in one field of the line, whose type is in another. */
  bytes(countField: number, typeField: number): number {
    return this.line.amount(countField) * this.typeBytes(typeField);
  }

  typeBytes(field: number): number {
    const type = this.line.field(field);
    if (type === undefined) return this.defaultTypeBytes;
    if (type === DERIVED_TYPE) {
      this.recording.firstDerivedType ??= { file: this.line.file.path, line: this.line.number };
      return DOUBLE_BYTES;
    }
    const bytes = TYPE_BYTES[type];
    if (bytes === undefined) throw this.line.error(`${type} is not one of SimGrid's datatypes`);
    return bytes;
  }

  checkRank(rank: number): number {
    const { rankCount } = this.recording;
    if (Number.isInteger(rank) && rank >= 0 && rank < rankCount) return rank;
    throw this.line.error(`${this.line.action} names rank ${rank}, but the trace has ranks 0 to ${rankCount - 1}`);
  }

  send(peer: number, tag: number, bytes: number, isEager: boolean = bytes < EAGER_LIMIT_BYTES): number {
    this.started++;
    if (peer === UNNAMED_PEER) return this.add(Step.nullRequest, 0);
    return this.add(isEager ? Step.eagerSend : Step.rendezvousSend, bytes, peer, tag);
  }

  receive(peer: number, tag: number): number {
    this.started++;
    return this.add(Step.receive, 0, peer, tag);
  }

  /** Waits for the requests that the steps from `first` to before `end` started. */
  complete(first: number, end: number = this.steps.length): void {
    this.awaited = Math.min(this.started, this.awaited + end - first);
    for (let step = first; step < end; step++) {
      const kind = this.steps.kinds[step];
      if (kind === Step.receive || kind === Step.rendezvousSend) this.add(Step.wait, step);
    }
  }

  /** Leaves the requests from step `first` on for a later wait, which will name them by these three. */
  leaveOpen(first: number, source: number, destination: number, tag: number): void {
    this.settleGroupPoll();
    const key = this.keyOf(source, destination, tag);
    const call = { first, end: this.steps.length };
    const calls = this.open.get(key);
    if (calls?.[0] && this.settlePoll(calls[0])) calls.shift();
    if (calls) calls.push(call);
    else this.open.set(key, [call]);
  }

  /** As in SimGrid, a request that is not open is one that an earlier `waitall` took along. */
  wait(source: number, destination: number, tag: number): void {
    this.lastGroupPoll = undefined;
    const call = this.open.get(this.keyOf(source, destination, tag))?.shift();
    if (call) this.complete(call.first, call.end);
  }

  /** The trace does not say which requests, so this takes all that are open, as SimGrid does. */
  waitAll(): void {
    this.lastGroupPoll = undefined;
    for (const calls of this.open.values()) for (const { first, end } of calls) this.complete(first, end);
    this.open.clear();
  }

  waitAny(): void {
    this.lastGroupPoll = undefined;
    this.awaitCount(this.add(Step.poll, 0), this.awaited + 1);
  }

  test(source: number, destination: number, tag: number): void {
    const call = this.open.get(this.keyOf(source, destination, tag))?.[0];
    if (!call) return;
    call.lastPoll = this.steps.length;
    for (let request = call.first; request < call.end; request++) this.add(Step.poll, 0);
  }

  testGroup(needs: "all" | "any"): void {
    this.lastGroupPoll = { step: this.add(Step.poll, 0), count: needs === "all" ? this.started : this.awaited + 1 };
  }

  /** Traces name no communicators, so a collective that not all ranks share cannot be replayed. */
  joinCollective(name: string, root: number): void {
    const { collectives } = this.recording;
    const first = collectives[this.collectiveCount++];
    if (!first) collectives.push({ name, root, rank: this.rank });
    else if (first.name !== name || first.root !== root) {
      const call = (collective: { name: string; root: number }): string =>
        first.name === name ? `${name} with root ${collective.root}` : collective.name;
      throw this.line.error(
        `deadlock: this rank calls ${call({ name, root })} where rank ${first.rank} calls ${call(first)}`,
        "invalid-input",
        "collectives must span all ranks, because SimGrid's traces do not name communicators",
      );
    }
  }

  finalize(): void {
    this.settleGroupPoll();
    for (const [call] of this.open.values()) if (call) this.settlePoll(call);
    this.waitAll();
    this.finalized = true;
  }

  private settlePoll({ first, end, lastPoll }: OpenCall): boolean {
    if (lastPoll === undefined) return false;
    for (let request = first; request < end; request++) {
      this.steps.kinds[lastPoll + request - first] = Step.wait;
      this.steps.amounts[lastPoll + request - first] = request;
    }
    this.awaited = Math.min(this.started, this.awaited + end - first);
    return true;
  }

  private settleGroupPoll(): void {
    if (this.lastGroupPoll) this.awaitCount(this.lastGroupPoll.step, this.lastGroupPoll.count);
    this.lastGroupPoll = undefined;
  }

  private awaitCount(step: number, wanted: number): void {
    const count = Math.min(wanted, this.started);
    this.steps.kinds[step] = Step.waitForCount;
    this.steps.amounts[step] = count;
    this.awaited = Math.max(this.awaited, count);
    if (this.awaited === this.started) this.open.clear();
  }

  private keyOf(source: number, destination: number, tag: number): number {
    if (tag === COLLECTIVE_TAG) return Number.POSITIVE_INFINITY;
    const isIncoming = source !== this.rank;
    const peer = Math.max(-1, isIncoming ? source : destination) + 1;
    return (tag * 2 + Number(isIncoming)) * (this.recording.rankCount + 1) + peer;
  }
}
