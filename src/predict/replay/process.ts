import { Step, type Steps } from "../trace/steps.ts";
import type { Agenda, Appointment } from "./agenda.ts";
import { type Envelope, Mailbox } from "./mailbox.ts";
import type { Parcel, Port } from "./network.ts";

/** For the rest of the run, a rank waits for other ranks to get as far. */
export type Activity = "computing" | "communicating";
export type OnActivity = (activity: Activity, rank: number, startSeconds: number, endSeconds: number) => void;

const INCOMPLETE = -1;

/** What the processes of one replay share. */
export interface World {
  readonly agenda: Agenda;
  readonly processes: Process[];
  readonly onActivity?: OnActivity;
  posted: number;
}

/** A send or a receive. A send is also its message. */
class Request implements Envelope, Parcel {
  /** Of a send: the receive that took it. */
  taker: Request | undefined = undefined;
  hasArrived = false;

  constructor(
    readonly owner: Process,
    readonly step: number,
    readonly source: number,
    readonly tag: number,
    readonly order: number,
    readonly bytes: number,
    readonly awaitsReceiver: boolean,
    /** When it was posted, by its owner's ideal clock. */
    readonly idealSeconds: number,
  ) {}

  happen(now: number): void {
    this.hasArrived = true;
    const idealSeconds = Math.max(this.idealSeconds, this.taker?.idealSeconds ?? 0);
    if (this.awaitsReceiver) this.owner.complete(this.step, now, idealSeconds);
    this.taker?.owner.complete(this.taker.step, now, idealSeconds);
  }
}

/** One rank, working through its steps. */
export class Process implements Appointment {
  /** The next step. */
  position = 0;
  /** Runs ahead of the agenda while the rank computes. */
  clock = 0;
  /** What `clock` would show if messages took no time. */
  idealClock = 0;
  computeSeconds = 0;
  private readonly mailbox = new Mailbox<Request>();
  /** For each step, when its request would be complete if messages took no time. */
  private readonly idealEnds: Float64Array;
  private latestIdealEnd = 0;
  private completed = 0;
  private isWaiting = false;

  constructor(
    private readonly world: World,
    readonly rank: number,
    readonly steps: Steps,
    private readonly port: Port,
    private readonly flopsPerSecond: number,
  ) {
    this.idealEnds = new Float64Array(steps.length).fill(INCOMPLETE);
  }

  /** Takes steps until one must wait, for a request or for the agenda to catch up. */
  happen(now: number): void {
    const { kinds, amounts, length } = this.steps;
    this.clock = now;
    for (; this.position < length; this.position++) {
      const kind = kinds[this.position];
      if (kind === Step.compute) this.work((amounts[this.position] ?? 0) / this.flopsPerSecond);
      else if (kind === Step.sleep) this.work(amounts[this.position] ?? 0);
      else if (this.clock > now) {
        this.world.agenda.schedule(this.clock, this);
        return;
      } else if (!this.communicate(kind)) {
        this.isWaiting = true;
        return;
      }
    }
  }

  complete(step: number, now: number, idealSeconds: number): void {
    this.idealEnds[step] = idealSeconds;
    this.latestIdealEnd = Math.max(this.latestIdealEnd, idealSeconds);
    this.completed++;
    const { idealClock } = this;
    if (!this.isWaiting || !this.endWait()) return;
    this.isWaiting = false;
    const othersReadyAt = Math.min(now, this.clock + this.idealClock - idealClock);
    this.world.onActivity?.("communicating", this.rank, othersReadyAt, now);
    this.happen(now);
  }

  /** The step whose request keeps a waiting rank from going on. */
  blockingStep(): number {
    const { kinds, amounts } = this.steps;
    if (kinds[this.position] === Step.wait) return amounts[this.position] ?? 0;
    return kinds.findIndex(
      (kind, step) => (kind === Step.receive || kind === Step.rendezvousSend) && this.idealEnds[step] === INCOMPLETE,
    );
  }

  private work(seconds: number): void {
    this.world.onActivity?.("computing", this.rank, this.clock, this.clock + seconds);
    this.clock += seconds;
    this.idealClock += seconds;
    this.computeSeconds += seconds;
  }

  /** Whether the rank can go on. */
  private communicate(kind: number | undefined): boolean {
    if (kind === Step.wait || kind === Step.waitForCount) return this.endWait();
    if (kind === Step.receive) this.receive();
    else if (kind === Step.nullRequest) this.complete(this.position, this.clock, this.idealClock);
    else if (kind !== Step.poll) this.send(kind === Step.rendezvousSend);
    return true;
  }

  /** Whether what the rank waits for is complete. If so, its ideal clock catches up. */
  private endWait(): boolean {
    const amount = this.steps.amounts[this.position] ?? 0;
    const isForOne = this.steps.kinds[this.position] === Step.wait;
    if (isForOne ? this.idealEnds[amount] === INCOMPLETE : this.completed < amount) return false;
    this.idealClock = Math.max(this.idealClock, isForOne ? (this.idealEnds[amount] ?? 0) : this.latestIdealEnd);
    return true;
  }

  private send(awaitsReceiver: boolean): void {
    const receiver = this.world.processes[this.steps.peers[this.position] ?? 0] ?? this;
    const send = this.post(this.rank, awaitsReceiver);
    send.taker = receiver.mailbox.offer(send);
    if (send.taker || !awaitsReceiver) this.port.wireTo(receiver.port).carry(send);
    if (!awaitsReceiver) this.complete(this.position, this.clock, this.idealClock);
  }

  private receive(): void {
    const receive = this.post(this.steps.peers[this.position] ?? 0, false);
    const send = this.mailbox.request(receive);
    if (!send) return;
    send.taker = receive;
    if (send.hasArrived) this.complete(this.position, this.clock, send.idealSeconds);
    else if (send.awaitsReceiver) send.owner.port.wireTo(this.port).carry(send);
  }

  private post(source: number, awaitsReceiver: boolean): Request {
    const { position, steps } = this;
    const tag = steps.tags[position] ?? 0;
    const bytes = steps.amounts[position] ?? 0;
    return new Request(this, position, source, tag, this.world.posted++, bytes, awaitsReceiver, this.idealClock);
  }
}
