import type { Job } from "../../model/job.ts";
import { PATH_VARIABLE } from "../../sites/site.ts";

export function pathOf({ environment }: Job): string[] {
  return environment.find(([name]) => name === PATH_VARIABLE)?.[1].split(",") ?? [];
}

export function withPath(job: Job, path: readonly string[]): Job {
  const others = job.environment.filter(([name]) => name !== PATH_VARIABLE);
  return { ...job, environment: [...others, [PATH_VARIABLE, path.join(",")]] };
}
