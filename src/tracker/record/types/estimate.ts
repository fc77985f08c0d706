import { groupBy, sumOf } from "../../../model/collections.ts";
import type { Estimate } from "../../../model/decision.ts";
import { formatCount } from "../../../model/format.ts";
import type { Job } from "../../../model/job.ts";
import type { Target } from "../../../model/target.ts";
import type { RegisteredTaskType } from "../../../model/task-type.ts";
import type { Cpu, Estimators } from "./estimators.ts";

const REFERENCE_CPU: Cpu = { speed: 1 };

/** Estimates for jobs of one type: what its estimator says, corrected by the jobs that have finished. */
export async function estimateJobs(
  type: RegisteredTaskType,
  jobs: readonly Job[],
  targets: readonly Target[],
  estimators: Estimators,
): Promise<Estimate[]> {
  const cpus = cpusOf(targets);
  const rows = await estimators.run(type, jobs, [REFERENCE_CPU, ...cpus]);
  const { refinements } = type;
  const runs = sumOf(refinements, (refinement) => refinement.runs);
  const overallFactor = runs > 0 ? sumOf(refinements, (refinement) => refinement.factor * refinement.runs) / runs : 1;
  const factors = new Map(refinements.map(({ cpuType, factor }) => [cpuType, factor]));
  const estimator = `the ${type.script === undefined ? "constant" : "script"} of type ${type.name}`;
  const source = runs > 0 ? `${estimator} and ${formatCount(runs, "finished job")}` : estimator;

  return rows.map(([estimatorSeconds = 0, ...onEachCpu]) => {
    const byCpuType = cpus.map(({ type: cpuType, speed }, index) => {
      const factor = factors.get(cpuType);
      // What jobs really took on a CPU type beats what the script believes of it.
      return [cpuType, factor ? (estimatorSeconds * factor) / speed : (onEachCpu[index] ?? 0) * overallFactor];
    });
    return {
      seconds: estimatorSeconds * overallFactor,
      byCpuType: Object.fromEntries(byCpuType),
      estimatorSeconds,
      source,
    };
  });
}

/** A model name that sites of different speeds share, such as a hypervisor's, tells less than their speeds do. */
function cpusOf(targets: readonly Target[]): Required<Cpu>[] {
  return [...groupBy(targets, ({ nodeTypes }) => nodeTypes[0]?.cpuModel)].flatMap(([type, alike]) => {
    const [speed = 1, otherSpeed] = new Set(alike.map((target) => target.speed ?? 1));
    return type === undefined || otherSpeed !== undefined ? [] : [{ type, speed }];
  });
}
