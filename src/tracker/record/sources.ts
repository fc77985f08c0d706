import type { InputFile, Job } from "../../model/job.ts";

export const LOCAL = "local ";

/** The key of an input in `TaskRecord.files`. */
export function sourceKey(source: InputFile["source"]): string {
  if (source.kind === "parent") return `parent ${source.parent} ${source.file}`;
  return source.kind === "local" ? LOCAL + source.path : `remote ${source.url}`;
}

export function sourcesOf(job: Job): InputFile["source"][] {
  return [job, ...(job.alternatives ?? [])].flatMap(({ inputs }) => inputs.map(({ source }) => source));
}
