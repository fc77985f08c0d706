import { stat } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { measureInput } from "../../io/disk/measure.ts";
import { MEGABYTE } from "../../io/text/quantities.ts";
import type { TaskSummary } from "../../model/campaign.ts";
import type { InputFile, Job } from "../../model/job.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { fingerprintOf, STORED, storedVersionOf, versionOf } from "../record/sources.ts";
/** Today's files, as far as telling what has changed needs them. A file that is gone counts as unchanged. */
export interface Edits {
  /** The names of the job's inputs that are not as the task had them. */
  inputsEdited(job: Job, task: TaskSummary): Promise<string[]>;
  /** As in `TaskSummary.inputs`. */
  versionOf(input: InputFile): Promise<string | undefined>;
}

/** A larger file is read only if it has been touched since the task was made. */
const MAX_BYTES_ALWAYS_READ = 16 * MEGABYTE;

/** `pathOf` says where a job's local input is on this machine. */
export function watchEdits(pathOf: (path: string) => string | undefined, signal?: AbortSignal): Edits {
  const statsOf = once((path) => stat(path).catch(() => undefined));
  const digestedAt = once((path) => measureInput(path, signal).then(versionOf, () => signal?.throwIfAborted()));
  const fileOf = ({ source }: InputFile): string | undefined =>
    source.kind === "local" ? pathOf(source.path) : undefined;

  async function isEdited(path: string, version: string, since: EpochSeconds): Promise<boolean> {
    const stats = await statsOf(path);
    if (stats?.isFile()) {
      if (!version.startsWith(`${stats.size} `)) return true;
      if (version === versionOf(fingerprintOf(stats))) return false;
      if (stats.size > MAX_BYTES_ALWAYS_READ && stats.ctimeMs < since * 1000) return false;
    }
    return ((await digestedAt(path)) ?? version) !== version;
  }

  return {
    async inputsEdited({ inputs }, { inputs: versions = {}, createdAt }) {
      const names: string[] = [];
      for (const input of inputs) {
        const [path, version] = [fileOf(input), versions[input.name]];
        if (path && version && (await isEdited(path, version, createdAt))) names.push(input.name);
      }
      return [...names, ...changedInStorage(inputs, versions)];
    },
    async versionOf(input) {
      const path = fileOf(input);
      return (path && (await digestedAt(path))) || undefined;
    },
  };
}

/** A folder or pattern in storage may also have gained or lost files. */
function changedInStorage(inputs: readonly InputFile[], versions: Readonly<Record<string, string>>): string[] {
  const then = new Map(Object.entries(versions).filter(([, version]) => version.startsWith(STORED)));
  const now = new Map(inputs.map((input) => [input.name, storedVersionOf(input)]));
  const gainedOrEdited = [...now].filter(([name, version]) => version && version !== then.get(name));
  const lost = [...then].filter(([name]) => !now.has(name));
  return then.size > 0 ? [...gainedOrEdited, ...lost].map(([name]) => name) : [];
}

function once<Value>(read: (path: string) => Promise<Value>): (path: string) => Promise<Value> {
  const known = new Map<string, Promise<Value>>();
  return (path) => {
    const value = known.get(path) ?? read(path);
    known.set(path, value);
    return value;
  };
}

/** The parts of a description that differ, apart from the content of its local inputs and its row's values. */
export function changedFields(before: Job, after: Job): string[] {
  const fieldsOf = ({ parameters, inputs, alternatives, ...job }: Job): Record<string, unknown> => ({
    ...job,
    inputs: inputs.map(({ name, source }) => [name, source.kind === "local" || source]),
    alternatives: alternatives?.map(fieldsOf),
  });
  // As it would be stored, so that an absent field equals an undefined one.
  const [old, renewed] = [before, after].map((job) => JSON.parse(JSON.stringify(fieldsOf(job))));
  return Object.keys({ ...old, ...renewed }).filter((name) => !isDeepStrictEqual(old[name], renewed[name]));
}
