import { withoutUndefined } from "../model/collections.ts";
import type { Job } from "../model/job.ts";
import { parseSoftware, type SoftwareRequirement } from "../model/software.ts";
import type { Target } from "../model/target.ts";
import { timeScale } from "./time-scale.ts";
import { demandsOf, newestSatisfying } from "./versions.ts";

/** The job as one target must receive it: with its queue, exact software versions and times for its speed. */
export function bindJob(job: Job, target: Target): Job {
  const { alternatives: _alternatives, excludedQueues: _excludedQueues, benchmark, ...kept } = job;
  const scale = timeScale(benchmark, target);
  const scaled = (seconds: number | undefined): number | undefined => seconds && Math.ceil(seconds * scale);
  return {
    ...kept,
    ...withoutUndefined({
      queue: target.queue || undefined,
      wallSeconds: scaled(job.wallSeconds),
      cpuSeconds: scaled(job.cpuSeconds),
      cpuSecondsPerCore: scaled(job.cpuSecondsPerCore),
    }),
    runtimeEnvironments: exactVersions([...job.runtimeEnvironments, ...gpuRequest(job, target)], target),
  };
}

function gpuRequest({ gpus }: Job, { gpuEnvironment }: Target): SoftwareRequirement[] {
  if (!gpus || !gpuEnvironment) return [];
  const argument = gpuEnvironment.argument?.replaceAll("{gpus}", String(gpus));
  return [{ ...parseSoftware(gpuEnvironment.name), operator: "=", ...(argument && { arguments: [argument] }) }];
}

function exactVersions(requirements: readonly SoftwareRequirement[], target: Target): SoftwareRequirement[] {
  return demandsOf(requirements)
    .filter(({ isExclusion }) => !isExclusion)
    .flatMap((demand): readonly SoftwareRequirement[] => {
      const newest = newestSatisfying(demand, target.runtimeEnvironments);
      // A job sent without matching may name what the site does not publish; the site then decides.
      if (!newest) return demand.relations;
      const scriptArguments = demand.relations.find((relation) => relation.arguments?.length)?.arguments;
      return [{ ...newest, operator: "=", ...withoutUndefined({ arguments: scriptArguments }) }];
    });
}
