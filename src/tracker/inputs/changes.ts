import { measureInput } from "../../io/disk/measure.ts";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import type { Fingerprint, Snapshot, TaskRecord } from "../record/record.ts";
import { sourceKey, versionOf } from "../record/sources.ts";

const FILES_AT_ONCE = 16;

/** The names of the local inputs that differ between two versions of a task, or that only one of them has. */
export function inputsChangedBetween(before: TaskRecord, after: TaskRecord): string[] {
  const [old, renewed] = [localInputsOf(before), localInputsOf(after)];
  const names = new Set([...old.keys(), ...renewed.keys()]);
  return [...names].filter((name) => contentOf(old.get(name)?.file) !== contentOf(renewed.get(name)?.file));
}

/** By task ID: the names of the inputs whose originals have been edited since their snapshots were taken. */
export async function inputsEditedSince(
  records: readonly TaskRecord[],
  signal?: AbortSignal,
): Promise<Map<string, string[]>> {
  const inputs = records.map((record) => [record.id, [...localInputsOf(record)]] as const);
  const paths = new Set(
    inputs.flatMap(([, all]) => all.flatMap(([, { path, file }]) => ("digest" in file ? path : []))),
  );
  const read = async (path: string) =>
    [path, await measureInput(path, signal).catch(() => signal?.throwIfAborted())] as const;
  const current = new Map(await mapInParallel(paths, read, FILES_AT_ONCE));
  const isEdited = ({ path, file }: LocalInput): boolean => contentOf(file) !== contentOf(current.get(path) ?? file);
  return new Map(inputs.map(([id, all]) => [id, all.flatMap(([name, input]) => (isEdited(input) ? name : []))]));
}

function contentOf(file?: Snapshot | Fingerprint): string | undefined {
  return file && versionOf(file);
}

interface LocalInput {
  readonly path: string;
  readonly file: Snapshot | Fingerprint;
}

function localInputsOf({ job, files }: TaskRecord): Map<string, LocalInput> {
  return new Map(
    job.inputs.flatMap(({ name, source }) => {
      const file = files?.[sourceKey(source)];
      return source.kind === "local" && file ? [[name, { path: source.path, file }] as const] : [];
    }),
  );
}
