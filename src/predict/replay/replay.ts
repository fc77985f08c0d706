import { maxOf } from "../../model/collections.ts";
import { type Placement, seatsOf } from "../placement/placement.ts";
import type { Routes } from "../platform.ts";
import type { Trace } from "../trace/steps.ts";
import { Agenda } from "./agenda.ts";
import { checkForDeadlock } from "./deadlock.ts";
import { connect } from "./network.ts";
import { type OnActivity, Process, type World } from "./process.ts";

export interface ReplayOptions {
  readonly routes: Routes;
  readonly flopsPerSecond: number;
  readonly onActivity?: OnActivity;
}

export interface RunTime {
  /** Until the last rank ends. */
  readonly runSeconds: number;
  /** Of the rank that computes longest: no network could make the run shorter than this. */
  readonly computeSeconds: number;
  /** How much longer than that the run would be even if messages took no time, because ranks wait for each other. */
  readonly rankWaitSeconds: number;
}

/** Runs the trace in simulated time, with each rank on its host. */
export function replay(trace: Trace, placement: Placement, options: ReplayOptions): RunTime {
  const agenda = new Agenda();
  const world: World = { agenda, processes: [], onActivity: options.onActivity, posted: 0 };
  const portOf = connect(agenda, options.routes);
  seatsOf(placement).forEach((seat, rank) => {
    const steps = trace.ranks[rank];
    if (!steps) throw new RangeError(`the trace has no rank ${rank}`);
    const process = new Process(world, rank, steps, portOf(seat), options.flopsPerSecond * seat.host.speed);
    world.processes.push(process);
    agenda.schedule(0, process);
  });
  agenda.run();
  checkForDeadlock(world.processes, trace);
  const computeSeconds = maxOf(world.processes, (process) => process.computeSeconds);
  return {
    runSeconds: maxOf(world.processes, ({ clock }) => clock),
    computeSeconds,
    rankWaitSeconds: maxOf(world.processes, ({ idealClock }) => idealClock) - computeSeconds,
  };
}
