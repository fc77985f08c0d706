// The six reference scenarios, and the figures that a correct simulator gives on them.
import { join } from "node:path";
import { loadScenario } from "../../src/simulate/scenario/load.ts";
import { simulate } from "../../src/simulate/simulate.ts";

/** Makespan, mean wait, mean turnaround, mean bounded slowdown, p95 turnaround and moves. Times are in seconds. */
const ROWS = {
  "meta-1k": {
    "arc-fastestqueue": [5124472, 15070.4, 93020.4, 12.187, 176203, 0],
    "arc-fastestqueue-batch": [5101387, 7958.6, 92395.2, 16.103, 161693, 0],
    "arc-benchmark": [14859883, 6318787.2, 6373008, 24639.135, 11181421, 0],
    "best-suitable": [3393284, 49245.4, 107023.8, 202.872, 205352, 0],
    "es-classic": [4566467, 29693.9, 100484.9, 95.277, 268518, 0],
    "es-resched-first": [4566467, 38.6, 73125.6, 1.153, 132834, 593],
    "es-resched-best": [4566467, 39.1, 67652.8, 1.061, 93027, 598],
    fcfs: [3338770, 0, 58985.7, 1.004, 81617, 0],
    edf: [3338770, 0, 58985.7, 1.004, 81617, 0],
    timeline: [3670004, 0, 68365.2, 1.012, 83247, 0],
    selector: [3670004, 0, 62267.3, 1.006, 83160, 0],
    "lower-bound": [3212040, 0, 54220.7, 1, 68051, 0],
  },
  "meta-busy": {
    "arc-fastestqueue": [5813765, 46390.7, 70131, 49.06, 253615, 0],
    "arc-fastestqueue-batch": [5211282, 12175.9, 35181.4, 14.389, 108718, 0],
    "arc-benchmark": [79649789, 28424235.8, 28441759.9, 67915.916, 67247744, 0],
    "best-suitable": [6465635, 1072946.2, 1091622.5, 2605.049, 2706626, 0],
    "es-classic": [6216694, 55558.5, 78504.5, 79.664, 384788, 0],
    "es-resched-first": [5746371, 1902.9, 24833, 3.701, 83179, 13928],
    "es-resched-best": [5608179, 1478.3, 23235, 2.745, 75760, 12744],
    fcfs: [4061330, 1320.6, 22234.4, 2.408, 80380, 0],
    edf: [3856156, 1344.1, 22181, 2.461, 80798, 0],
    timeline: [5338175, 1445.3, 23826.3, 2.666, 81612, 0],
    selector: [4396179, 1393.2, 23187.4, 2.592, 81403, 0],
    "lower-bound": [3721151, 0, 17524.1, 1, 67416, 0],
  },
  "meta-personal": {
    "arc-fastestqueue": [6148884, 60061.7, 101025.9, 14.763, 661924, 0],
    "arc-fastestqueue-batch": [4231621, 25840.2, 66916.1, 9.412, 188210, 0],
    "arc-benchmark": [18436355, 7251692.3, 7281797, 12283.046, 15599078, 0],
    "best-suitable": [3386766, 105821.7, 137896.5, 64.283, 489616, 0],
    "es-classic": [5269803, 90567.5, 131812.3, 79.141, 877113, 0],
    "es-resched-first": [5091230, 9614.4, 49296.1, 3.054, 141918, 2279],
    "es-resched-best": [4334067, 9688.8, 48815.4, 3.058, 140657, 2045],
    fcfs: [3598904, 9253.8, 45205.1, 3.499, 140043, 0],
    edf: [3598904, 9329.5, 45324, 2.962, 139716, 0],
    timeline: [3801665, 9801.9, 48080, 3.637, 144659, 0],
    selector: [3598904, 9279.7, 45499.1, 2.969, 139342, 0],
    "lower-bound": [3264347, 0, 30104.7, 1, 67575, 0],
  },
  "cerit-fed": {
    "arc-fastestqueue": [9047919, 34385.1, 86401.6, 84.538, 419949, 0],
    "arc-fastestqueue-batch": [8542642, 29100.8, 81160.2, 58.965, 387664, 0],
    "arc-benchmark": [123424533, 74895170.9, 74930943.6, 285525.855, 112965148, 0],
    "best-suitable": [18250070, 6255895.1, 6309516.2, 23743.376, 10300672, 0],
    "es-classic": [10011581, 218737.7, 269206.3, 738.936, 1122490, 0],
    "es-resched-first": [8548038, 4023.3, 54669.3, 6.205, 328197, 8333],
    "es-resched-best": [8268556, 3938.3, 53846.1, 7.736, 330368, 8380],
    fcfs: [8268556, 11749.6, 63640.3, 33.154, 335720, 0],
    edf: [8268556, 4913.7, 56588.3, 7.13, 338607, 0],
    "lower-bound": [7590556, 0, 35772.7, 1, 230429, 0],
  },
  "lcg-ung": {
    "arc-fastestqueue": [692808, 4263, 11463.1, 17.41, 48413, 0],
    "arc-fastestqueue-batch": [495475, 1085.6, 8130.9, 6.21, 31892, 0],
    "arc-benchmark": [614838, 136083.3, 141124.8, 697.701, 262137, 0],
    "best-suitable": [614838, 136083.3, 141124.8, 697.701, 262137, 0],
    "es-classic": [809439, 33005.8, 40803.7, 147.468, 198577, 0],
    "es-resched-first": [486762, 1017.5, 7437.3, 5.862, 29647, 34996],
    "es-resched-best": [485000, 977.5, 7330.3, 5.652, 29316, 35001],
    fcfs: [480118, 981, 7321.7, 5.784, 29361, 0],
    edf: [487200, 344.8, 6691.2, 1.879, 29790, 0],
    "lower-bound": [327894, 0, 5041.6, 1, 21454, 0],
  },
  "hpc2n-wide": {
    "arc-fastestqueue": [3892221, 27928.6, 38607.1, 250.692, 185689, 0],
    "arc-fastestqueue-batch": [4037199, 23027.4, 33534.2, 210.922, 143579, 0],
    "arc-benchmark": [19110385, 4265720.4, 4273478.1, 23121.254, 13148836, 0],
    "best-suitable": [4788098, 391794.8, 403311.1, 2333.582, 888066, 0],
    "es-classic": [4067594, 66687.1, 77053.6, 580.199, 319007, 0],
    "es-resched-first": [4065840, 8852.8, 19526, 77.927, 87930, 4127],
    "es-resched-best": [3957827, 5285.8, 15840.4, 44.462, 73402, 4455],
    fcfs: [3957930, 21565.1, 32735.7, 192.509, 117136, 0],
    edf: [3957930, 10102, 21262.7, 71.706, 86467, 0],
    "lower-bound": [3813920, 0, 7757.8, 1, 43252, 0],
  },
};

const JOBS = {
  "meta-1k": 963,
  "meta-busy": 19773,
  "meta-personal": 3878,
  "cerit-fed": 14998,
  "lcg-ung": 39999,
  "hpc2n-wide": 10000,
};

/** A mean may be off by 0.1 % or by this, which is its last digit. Every other figure must be exact. */
const LAST_DIGIT = { meanWaitSeconds: 0.1, meanTurnaroundSeconds: 0.1, meanBoundedSlowdown: 0.001 };

export const SCENARIOS = Object.keys(ROWS);

export const policiesOf = (scenario) => Object.keys(ROWS[scenario]);

function referenceFigures(scenario, policy) {
  const [makespanSeconds, meanWaitSeconds, meanTurnaroundSeconds, meanBoundedSlowdown, p95TurnaroundSeconds, moves] =
    ROWS[scenario][policy];
  const means = { meanWaitSeconds, meanTurnaroundSeconds, meanBoundedSlowdown };
  return { jobs: JOBS[scenario], makespanSeconds, ...means, p95TurnaroundSeconds, moves };
}

/** Each figure that is out of tolerance, in words. */
export function departures(scenario, policy, metrics) {
  return Object.entries(referenceFigures(scenario, policy)).flatMap(([name, expected]) => {
    const tolerance = name in LAST_DIGIT ? Math.max(LAST_DIGIT[name], expected / 1000) : 0;
    return Math.abs(metrics[name] - expected) <= tolerance ? [] : [`${name} is ${metrics[name]}, not ${expected}`];
  });
}

/** The least reference value of a metric among the policies whose names match. */
export function bestReference(scenario, pattern, metric) {
  const policies = policiesOf(scenario).filter((policy) => pattern.test(policy));
  return Math.min(...policies.map((policy) => referenceFigures(scenario, policy)[metric]));
}

export const scenarioPath = (scenario) => join(import.meta.dirname, "../scenarios", `${scenario}.json`);

export function loadReference(scenario, overrides = {}) {
  return loadScenario(scenarioPath(scenario), { seed: 1, overrides });
}

/** Mean turnaround in hours on the three grids of full sites, from another implementation of the model. */
export const FULL_REFERENCE = {
  "full-1": { "arc-fastestqueue-batch": 16.66, "arc-benchmark": 5.21, "arc-random": 6.76 },
  "full-2": { "arc-fastestqueue-batch": 2.58, "arc-benchmark": 76.38, "arc-random": 1.46 },
  "full-3": { "arc-fastestqueue-batch": 10.33, "arc-benchmark": 9.87, "arc-random": 17.54 },
};
export const FULL_GRIDS = Object.keys(FULL_REFERENCE);

export function loadFullGrid(name) {
  return loadScenario(join(import.meta.dirname, "../../../shared/traces/full", `${name}.json`), { seed: 1 });
}

/** Runs a shipped policy, whatever scripts the user has. */
export async function runShipped(scenario, policy, options = {}) {
  const [result] = await simulate(scenario, [policy], { home: "/nonexistent", seed: 1, ...options });
  return result;
}
