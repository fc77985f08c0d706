import { posix } from "node:path";
import { matchesWildcard } from "../../../expression/wildcard.ts";
import type { Job } from "../../../model/job.ts";
import { formatSoftware } from "../../../model/software.ts";
import type { TaskType } from "../../../model/task-type.ts";

export function typeNamed<Type extends TaskType>(name: string, types: readonly Type[]): Type | undefined {
  return types.find((type) => type.name.toLowerCase() === name.toLowerCase());
}

/** The type that the job names, or else the one that matches it on most counts, and of equals the first. */
export function typeOf<Type extends TaskType>(job: Job, types: readonly Type[]): Type | undefined {
  if (job.taskType !== undefined) return typeNamed(job.taskType, types);
  const matching = types.filter((type) => conditionsOf(type) > 0 && matches(type, job));
  return matching.toSorted((a, b) => conditionsOf(b) - conditionsOf(a))[0];
}

function conditionsOf({ executable, runtimeEnvironments = [] }: TaskType): number {
  return runtimeEnvironments.length + (executable === undefined ? 0 : 1);
}

function matches({ executable, runtimeEnvironments = [] }: TaskType, job: Job): boolean {
  const programs = job.executable === undefined ? [] : [job.executable, posix.basename(job.executable)];
  const asked = job.runtimeEnvironments
    .filter(({ operator }) => operator !== "!=")
    .flatMap((software) => [software.name, formatSoftware(software)]);
  const isAmong = (texts: readonly string[], pattern: string) => texts.some((text) => matchesWildcard(text, pattern));
  return (
    (executable === undefined || isAmong(programs, executable)) &&
    runtimeEnvironments.every((pattern) => isAmong(asked, pattern))
  );
}
