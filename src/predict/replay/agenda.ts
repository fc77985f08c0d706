import FlatQueue from "flatqueue";

export interface Appointment {
  happen(now: number): void;
}

/** Simulated time, in seconds, and what is due to happen in it. */
export class Agenda {
  now = 0;
  private readonly due = new FlatQueue<Appointment>();

  schedule(time: number, appointment: Appointment): void {
    this.due.push(appointment, time);
  }

  /** Goes on until nothing is left to happen. */
  run(): void {
    while (this.due.length > 0) {
      this.now = this.due.peekValue() ?? this.now;
      this.due.pop()?.happen(this.now);
    }
  }
}
