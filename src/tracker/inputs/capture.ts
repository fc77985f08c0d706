import { type Stats, statSync } from "node:fs";
import { stat } from "node:fs/promises";
import { hostname } from "node:os";
import { basename } from "node:path";
import { listArchive, writeArchive } from "../../io/disk/archive.ts";
import { unreadableInput } from "../../io/disk/measure.ts";
import { mapInParallel } from "../../io/pacing/parallel.ts";
import { sumOf, withFields } from "../../model/collections.ts";
import { BrokerError, messageOf } from "../../model/errors.ts";
import type { InputFile, Job, SentSource } from "../../model/job.ts";
import { STATE_INPUT } from "../../sites/launcher/checkpoint.ts";
import type { Call } from "../call/call.ts";
import type { Fingerprint, Snapshot, TaskRecord } from "../record/record.ts";
import { fingerprintOf, LOCAL, sourceKey, sourcesOf } from "../record/sources.ts";
import { markShared } from "./shared.ts";
import { snapshotFile, snapshotPath, snapshotStream } from "./spool.ts";

const FILES_AT_ONCE = 16;

/** Snapshots each folder and pattern, and each local file of up to `limitBytes`, and notes the size and times of the larger ones. */
export async function captureInputs(
  call: Call,
  drafts: readonly TaskRecord[],
  limitBytes: number,
): Promise<TaskRecord[]> {
  const pathsOf = ({ job }: TaskRecord): string[] =>
    sourcesOf(job).flatMap((source) => (source.kind === "local" ? source.path : []));
  // Every segment must be given the inputs that the first had, however long after.
  const lasting = new Set(drafts.filter(({ job }) => job.checkpoint).flatMap(pathsOf));
  const capture = async (path: string) =>
    [path, await captureFile(call, path, lasting.has(path) ? Number.POSITIVE_INFINITY : limitBytes)] as const;
  const captured = new Map(await mapInParallel(new Set(drafts.flatMap(pathsOf)), capture, FILES_AT_ONCE));
  const spool = spoolNameOf(call);
  const records = drafts.map((draft) => {
    const entries = pathsOf(draft).map((path) => [LOCAL + path, captured.get(path)]);
    return entries.length > 0 ? withFields(draft, { files: Object.fromEntries(entries), spool }) : draft;
  });
  return [...(await markShared(call, records))];
}

/** Several machines may share a store, each with a spool of its own. */
export function spoolNameOf({ spoolDirectory }: Call): string {
  return `${hostname()}:${spoolDirectory}`;
}

async function captureFile(call: Call, path: string, limitBytes: number): Promise<Snapshot | Fingerprint> {
  try {
    const listing = await listArchive(path);
    if (listing) return await snapshotStream(call, writeArchive(listing));
    const stats = await stat(path);
    if (!stats.isFile()) throw new BrokerError("invalid-input", `the input ${path} is not a file`);
    const fingerprint = { host: hostname(), ...fingerprintOf(stats) };
    if (stats.size > limitBytes) return fingerprint;
    const snapshot = await snapshotFile(call, path);
    if (isUnchanged(look(path), fingerprint)) return snapshot;
    // A service's upload is written anew whenever another request brings the same content.
    if (basename(path) === snapshot.digest) return snapshot;
    throw new BrokerError("conflict", `the input ${path} changed while it was being read`);
  } catch (cause) {
    throw call.signal?.aborted ? cause : unreadableInput(path, cause);
  }
}

function isUnchanged(stats: ReturnType<typeof look>, { sizeBytes, modifiedMs, changedMs }: Fingerprint): boolean {
  if (typeof stats !== "object") return false;
  return stats.size === sizeBytes && stats.mtimeMs === modifiedMs && stats.ctimeMs === (changedMs ?? stats.ctimeMs);
}

/** Or why that cannot be done. It is done twice for each job that is sent, and the thread pool would cost ten times as much. */
function look(path: string): Stats | string | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    return messageOf(error);
  }
}

export interface InputProblem {
  /** False where the file may be in order on another machine. */
  readonly isFinal: boolean;
  readonly message: string;
}

/** Why the task cannot be sent, from here, as it was submitted. */
export function inputProblemOf(call: Call, record: TaskRecord, lookAt = look): InputProblem | undefined {
  const { state, spool } = record.checkpoint ?? {};
  const lost = state && snapshotProblemOf(call, state, spool, "its checkpoint is", lookAt);
  if (lost) return lost;
  for (const [key, file] of Object.entries(record.files ?? {})) {
    if ("digest" in file) {
      const problem = snapshotProblemOf(call, file, record.spool, "snapshots of its inputs are", lookAt);
      if (problem) return problem;
      continue;
    }
    const path = key.slice(LOCAL.length);
    if (isUnchanged(lookAt(path), file)) continue;
    if (file.host !== hostname()) return { isFinal: false, message: `its input ${path} is on ${file.host}` };
    return { isFinal: true, message: `its input ${path} has changed or gone since it was submitted` };
  }
  return undefined;
}

function snapshotProblemOf(
  call: Call,
  snapshot: Snapshot,
  spool: string | undefined,
  what: string,
  lookAt: typeof look,
): InputProblem | undefined {
  const stats = lookAt(snapshotPath(call, snapshot));
  if (typeof stats === "string") return { isFinal: false, message: `its snapshots cannot be read: ${stats}` };
  if (stats?.size === snapshot.sizeBytes) return undefined;
  return { isFinal: spool === spoolNameOf(call), message: `${what} missing from ${call.spoolDirectory}` };
}

/** By task ID, for the tasks that have one. */
export function inputProblemsOf(call: Call, records: readonly TaskRecord[]): ReadonlyMap<string, InputProblem> {
  const problems = new Map<string, InputProblem>();
  const looks = new Map<string, ReturnType<typeof look>>();
  // The tasks of a batch mostly have the same few inputs.
  const lookOnce: typeof look = (path) => {
    if (!looks.has(path)) looks.set(path, look(path));
    return looks.get(path);
  };
  for (const record of records) {
    const problem = inputProblemOf(call, record, lookOnce);
    if (problem) problems.set(record.id, problem);
  }
  return problems;
}

/** The job with each input read from its snapshot, where it has one, and with its checkpoint. */
export function withSnapshots(call: Call, { files = {}, checkpoint }: TaskRecord, job: Job): Job {
  const inputs = job.inputs.map((input): InputFile => {
    const file = files[sourceKey(input.source)];
    if (!file) return input;
    const path = "digest" in file ? snapshotPath(call, file) : sourceKey(input.source).slice(LOCAL.length);
    const source: SentSource = { kind: "local", path, ...(file.sharedAs && { digest: file.sharedAs }) };
    return { ...input, source, sizeBytes: file.sizeBytes };
  });
  const state = checkpoint?.state;
  if (!state) return { ...job, inputs };
  const source = { kind: "local", path: snapshotPath(call, state) } as const;
  return { ...job, inputs: [...inputs, { name: STATE_INPUT + state.digest, source, sizeBytes: state.sizeBytes }] };
}

/** How much of the job crosses our own link. */
export function uploadBytesOf({ files, checkpoint }: TaskRecord, job: Job): number {
  const stateBytes = checkpoint?.state?.sizeBytes ?? 0;
  return stateBytes + sumOf(job.inputs, ({ source }) => files?.[sourceKey(source)]?.sizeBytes ?? 0);
}
