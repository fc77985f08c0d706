import { HOUR } from "../../model/time.ts";
import type { PolicyJob, PolicyTarget } from "../../policy/policy.ts";

export function runSeconds(job: PolicyJob, target: PolicyTarget): number {
  const { estimate } = job;
  if (estimate === undefined) return (job.requestedSeconds ?? HOUR) / (target.speed || 1);
  const { byCpuType } = estimate;
  const { nodeTypes } = target;
  // In QuickJS, making an iterator would cost more than all the rest.
  for (let at = 0; byCpuType !== undefined && at < nodeTypes.length; at++) {
    const cpuModel = nodeTypes[at]?.cpuModel;
    const seconds = cpuModel === undefined ? undefined : byCpuType[cpuModel];
    if (typeof seconds === "number") return seconds;
  }
  return estimate.seconds / (target.speed || 1);
}
