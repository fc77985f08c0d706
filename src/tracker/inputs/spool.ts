import { hash, randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdir, readdir, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { saveStream, unlessMissing } from "../../io/disk/files.ts";
import { createMeter, measureInput } from "../../io/disk/measure.ts";
import type { TaskSummary } from "../../model/campaign.ts";
import { BrokerError, messageOf } from "../../model/errors.ts";
import { HOUR } from "../../model/time.ts";
import type { Call } from "../call/call.ts";
import { label } from "../record/labels.ts";
import type { Snapshot } from "../record/record.ts";
import { DIGEST_LETTERS } from "../record/sources.ts";

type Spool = Pick<Call, "spoolDirectory" | "owner" | "signal" | "charge">;

/** A snapshot is stored before the task that uses it, so a recent one is never garbage. */
const GRACE_MS = HOUR * 1000;
const SWEEP_STAMP = "swept";
/** What a file costs besides its content, so that a quota bounds their number too. */
export const BLOCK_BYTES = 4096;

function folderOf({ spoolDirectory, owner }: Spool): string {
  return join(spoolDirectory, hash("sha256", owner).slice(0, 16));
}

export function snapshotPath(spool: Spool, { digest }: Snapshot): string {
  return join(folderOf(spool), digest);
}

/** Reads the file first, so that content which the spool has is not written again. */
export async function snapshotFile(spool: Spool, path: string): Promise<Snapshot> {
  const snapshot = await measureInput(path, spool.signal);
  return (await reuse(spool, snapshot)) ? snapshot : snapshotStream(spool, createReadStream(path));
}

export async function snapshotStream(spool: Spool, content: AsyncIterable<Buffer>): Promise<Snapshot> {
  const meter = createMeter();
  async function* metered(): AsyncGenerator<Buffer> {
    for await (const chunk of content) {
      await spool.charge?.(spool.owner, chunk.length);
      yield meter.add(chunk);
    }
    await spool.charge?.(spool.owner, BLOCK_BYTES);
  }
  try {
    await mkdir(folderOf(spool), { recursive: true, mode: 0o700 });
    await saveStream(metered(), folderOf(spool), () => meter.result().digest, { mode: 0o600, signal: spool.signal });
    return meter.result();
  } catch (cause) {
    if (cause instanceof BrokerError || spool.signal?.aborted) throw cause;
    throw new BrokerError("store-failed", `cannot write to ${spool.spoolDirectory}: ${messageOf(cause)}`, { cause });
  }
}

/** Of all the owner's snapshots, including those being written. */
export async function spooledBytes(spool: Spool): Promise<number> {
  const folder = folderOf(spool);
  let bytes = 0;
  for (const name of (await unlessMissing(readdir(folder))) ?? []) {
    bytes += BLOCK_BYTES + ((await unlessMissing(stat(join(folder, name))))?.size ?? 0);
  }
  return bytes;
}

/** Removes the owner's snapshots that no task uses. It does so at most once an hour, however often it is called. */
export async function sweepSpool(call: Call): Promise<void> {
  try {
    await sweep(call);
  } catch (error) {
    call.warn("sweep-failed", `cannot tidy ${call.spoolDirectory}: ${messageOf(error)}`);
  }
}

async function sweep(call: Call): Promise<void> {
  const folder = folderOf(call);
  const stamp = join(folder, SWEEP_STAMP);
  if (await isRecent(stamp)) return;
  const names = await unlessMissing(readdir(folder));
  if (!names) return;
  await writeFile(stamp, "");
  for (const name of names) {
    const path = join(folder, name);
    if (name === SWEEP_STAMP || (await isRecent(path))) continue;
    await removeIfUnused(call, name, Date.now() - GRACE_MS);
  }
}

/** Removes the inputs of these cleaned tasks without waiting out the grace, unless another submission has taken them up since. */
export async function releaseSnapshots(call: Call, tasks: readonly TaskSummary[]): Promise<void> {
  const usedAtMs = new Map<string | undefined, number>();
  for (const { inputs = {}, endedAt = 0 } of tasks) {
    // A store, like a site, may keep only whole seconds.
    for (const [, digest] of Object.values(inputs).map((version) => version.split(" ")))
      usedAtMs.set(digest, Math.max(usedAtMs.get(digest) ?? 0, (endedAt + 1) * 1000));
  }
  for (const name of (await unlessMissing(readdir(folderOf(call)))) ?? []) {
    const sinceMs = usedAtMs.get(name.slice(0, DIGEST_LETTERS));
    if (sinceMs !== undefined) await removeIfUnused(call, name, sinceMs);
  }
}

/** A submission may take up the snapshot at any moment. Once it is renamed, that has either happened or cannot. */
async function removeIfUnused(call: Call, name: string, sinceMs: number): Promise<void> {
  if (await call.repository.has({ labels: [label("content", call.owner, name)] })) return;
  const path = join(folderOf(call), name);
  const aside = `${path}.${randomUUID()}.tmp`;
  await unlessMissing(rename(path, aside));
  await ((await isRecent(aside, sinceMs)) ? rename(aside, path) : rm(aside, { force: true }));
}

/** File times come from the file system's clock, so the injected one is no measure for them. */
async function isRecent(path: string, sinceMs = Date.now() - GRACE_MS): Promise<boolean> {
  const stats = await unlessMissing(stat(path));
  return stats !== undefined && stats.mtimeMs > sinceMs;
}

/** Marks the snapshot as in use, if the spool has it whole. */
async function reuse(spool: Spool, snapshot: Snapshot): Promise<boolean> {
  const path = snapshotPath(spool, snapshot);
  try {
    await utimes(path, new Date(), new Date());
    return (await stat(path)).size === snapshot.sizeBytes;
  } catch {
    return false;
  }
}
