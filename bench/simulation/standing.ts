// Where a policy stands against the baselines of the six scenarios.
import { maxOf, sumOf } from "../../src/model/collections.ts";
import { DAY, HOUR } from "../../src/model/time.ts";
import { completedIn, waitOf } from "../../src/simulate/metrics.ts";
import { bestReference, loadReference, runShipped } from "./reference.ts";

const ARC = /^arc-/;
const CLASSIC = /^(best-suitable|es-)/;

export const geometricMean = (values) => Math.exp(sumOf(values, Math.log) / values.length);

export async function standingIn(name, policy) {
  const scenario = await loadReference(name);
  const { metrics, run } = await runShipped(scenario, policy);
  const oneShot = await runShipped(scenario, policy, { oneShot: true });
  const over = (pattern, metric, own = metrics) => own[metric] / bestReference(name, pattern, metric);
  return {
    turnaroundHours: metrics.meanTurnaroundSeconds / HOUR,
    overArc: over(ARC, "meanTurnaroundSeconds"),
    overClassic: over(CLASSIC, "meanTurnaroundSeconds"),
    slowdownOverArc: over(ARC, "meanBoundedSlowdown"),
    oneShotOverArc: over(ARC, "meanTurnaroundSeconds", oneShot.metrics),
    p95OverClassic: over(CLASSIC, "p95TurnaroundSeconds"),
    longestWaitHours: maxOf(completedIn(run), waitOf) / HOUR,
    movesPerJob: metrics.moves / metrics.jobs,
    makespanDays: metrics.makespanSeconds / DAY,
  };
}
