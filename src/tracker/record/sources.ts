import type { Stats } from "node:fs";
import { posix } from "node:path";
import type { InputFile, Job } from "../../model/job.ts";
import type { Fingerprint, Snapshot, Work } from "./record.ts";

export const LOCAL = "local ";
export const STORED = "stored:";

/** The key of an input in `TaskRecord.files`. */
export function sourceKey(source: InputFile["source"]): string {
  if (source.kind === "parent") return `parent ${source.parent} ${source.file}`;
  return source.kind === "local" ? LOCAL + source.path : `remote ${source.url}`;
}

export function sourcesOf(job: Job): InputFile["source"][] {
  return [job, ...(job.alternatives ?? [])].flatMap(({ inputs }) => inputs.map(({ source }) => source));
}

export function parentRefsOf(job: Job): string[] {
  const providers = sourcesOf(job).flatMap((source) => (source.kind === "parent" ? source.parent : []));
  return [...(job.after ?? []), ...providers];
}

export const DIGEST_LETTERS = 16;

/** Equal for two captures of a file that has not changed, if they were made in the same way. It begins with the size. */
export function versionOf(file: Snapshot | Omit<Fingerprint, "host">): string {
  const mark = "digest" in file ? file.digest.slice(0, DIGEST_LETTERS) : (file.changedMs ?? file.modifiedMs);
  return `${file.sizeBytes} ${mark}`;
}

export function fingerprintOf({ size, mtimeMs, ctimeMs }: Stats): Omit<Fingerprint, "host"> {
  return { sizeBytes: size, modifiedMs: mtimeMs, changedMs: ctimeMs };
}

/** Absent unless the input is one that was found in storage. It begins with `STORED`. */
export function storedVersionOf({ source, sizeBytes, modifiedAt }: InputFile): string | undefined {
  return source.kind === "remote" && sizeBytes !== undefined ? `${STORED}${sizeBytes}@${modifiedAt ?? ""}` : undefined;
}

/** Of the inputs that are local or were found in storage, by their names in the job. */
export function inputVersionsOf({ job, files }: Work): Record<string, string> | undefined {
  const versions = job.inputs.flatMap((input) => {
    const file = input.source.kind === "local" && files?.[sourceKey(input.source)];
    const version = file ? versionOf(file) : storedVersionOf(input);
    return version ? [[input.name, version] as const] : [];
  });
  return versions.length > 0 ? Object.fromEntries(versions) : undefined;
}

/** What a checkpoint rests on: the row's values, and every input but the program. It is of no use to work with others. */
export function premisesOf(work: Work): unknown {
  const { job } = work;
  const versions = inputVersionsOf(work) ?? {};
  const inputs = dataOf(job).map(({ name, source }) => [name, source.kind === "remote" ? source.url : versions[name]]);
  return [Boolean(job.checkpoint), job.parameters ?? {}, Object.fromEntries(inputs)];
}

/** The inputs other than the program. */
export function dataOf({ inputs, executable = "" }: Job): InputFile[] {
  return inputs.filter(({ name }) => name !== posix.normalize(executable));
}
