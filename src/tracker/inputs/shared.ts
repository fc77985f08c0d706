import { measureInput } from "../../io/disk/measure.ts";
import { groupBy } from "../../model/collections.ts";
import { PATH_VARIABLE } from "../../sites/site.ts";
import { MIN_SHARED_BYTES } from "../../sites/transfers.ts";
import type { Call } from "../call/call.ts";
import { label } from "../record/labels.ts";
import type { Fingerprint, Snapshot, TaskRecord } from "../record/record.ts";
import { LOCAL, sourceKey } from "../record/sources.ts";

/**
 * Marks the captured inputs that are worth sending to each site only once: large ones that another task has too, of
 * this batch or an earlier one, and images. Each kind of site then shares them in its own way.
 */
export async function markShared(call: Call, drafts: readonly TaskRecord[]): Promise<readonly TaskRecord[]> {
  const uses = drafts.flatMap((draft) =>
    Object.entries(draft.files ?? {})
      .filter(([, file]) => file.sizeBytes >= MIN_SHARED_BYTES)
      .map(([key, file]) => ({ draft, key, file })),
  );
  const marked = new Map<string, Snapshot | Fingerprint>();
  for (const group of groupBy(uses, ({ key, file }) => ("digest" in file ? file.digest : key)).values()) {
    const [first] = group;
    if (!first || !(group.length > 1 || isImage(first.draft, first.key) || (await isInUse(call, first.file)))) continue;
    const { key, file } = first;
    const { digest: sharedAs } = "digest" in file ? file : await measureInput(key.slice(LOCAL.length), call.signal);
    for (const use of group) marked.set(use.key, { ...use.file, sharedAs });
  }
  if (marked.size === 0) return drafts;
  return drafts.map((draft) => {
    const files = Object.entries(draft.files ?? {}).map(([key, file]) => [key, marked.get(key) ?? file]);
    return files.length > 0 && !isForwarded(draft) ? { ...draft, files: Object.fromEntries(files) } : draft;
  });
}

function isImage({ job }: TaskRecord, key: string): boolean {
  return job.inputs.some(
    ({ name, source }) => (name === job.container || name.endsWith(".sif")) && sourceKey(source) === key,
  );
}

async function isInUse({ repository, owner }: Call, file: Snapshot | Fingerprint): Promise<boolean> {
  return "digest" in file && repository.has({ labels: [label("content", owner, file.digest)] });
}

/** Sharing may take a delegation, which a site could hand to the job. A peer's job must not get ours. */
function isForwarded({ job }: TaskRecord): boolean {
  return job.environment.some(([name]) => name === PATH_VARIABLE);
}
