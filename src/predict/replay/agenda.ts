import { MinHeap } from "../../model/heap.ts";

export interface Appointment {
  happen(now: number): void;
}

/** Simulated time, in seconds, and what is due to happen in it. */
export class Agenda {
  now = 0;
  private readonly due = new MinHeap<Appointment>();

  schedule(time: number, appointment: Appointment): void {
    this.due.push(time, appointment);
  }

  /** Goes on until nothing is left to happen. */
  run(): void {
    while (this.due.size > 0) {
      this.now = this.due.lowestKey;
      this.due.pop()?.happen(this.now);
    }
  }
}
