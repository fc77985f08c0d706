import type { Job } from "../../model/job.ts";

/** A relayed job carries the brokers that it has been through, so that the next one learns of them. */
const PATH_VARIABLE = "ARCBROKER_PATH";

export function pathOf({ environment }: Job): string[] {
  return environment.find(([name]) => name === PATH_VARIABLE)?.[1].split(",") ?? [];
}

export function withPath(job: Job, path: readonly string[]): Job {
  const others = job.environment.filter(([name]) => name !== PATH_VARIABLE);
  return { ...job, environment: [...others, [PATH_VARIABLE, path.join(",")]] };
}
