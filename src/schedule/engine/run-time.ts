import { HOUR } from "../../model/time.ts";
import type { PolicyJob, PolicyTarget } from "../../rank/policy.ts";

export function runSeconds(job: PolicyJob, target: PolicyTarget): number {
  const { estimate } = job;
  if (estimate === undefined) return (job.requestedSeconds ?? HOUR) / (target.speed || 1);
  if (estimate.byCpuType !== undefined) {
    for (const { cpuModel } of target.nodeTypes) {
      const seconds = cpuModel === undefined ? undefined : estimate.byCpuType[cpuModel];
      if (typeof seconds === "number") return seconds;
    }
  }
  return estimate.seconds / (target.speed || 1);
}
