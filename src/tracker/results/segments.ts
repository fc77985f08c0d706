import { createReadStream, existsSync } from "node:fs";
import { Readable } from "node:stream";
import { EMPTY_ARCHIVE_BYTES, type Extent, indexArchive } from "../../io/disk/archive.ts";
import { covers } from "../../io/text/patterns.ts";
import { BrokerError, hasCode, messageOf } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import { segmentFolder } from "../../model/task.ts";
import { CHECKPOINT } from "../../sites/launcher/checkpoint.ts";
import { partsOfJobPath } from "../../sites/paths.ts";
import type { SessionFile, Site } from "../../sites/site.ts";
import type { Call } from "../call/call.ts";
import { spoolNameOf } from "../inputs/capture.ts";
import { snapshotPath, snapshotStream } from "../inputs/spool.ts";
import {
  type Checkpoint,
  jobOf,
  lastAttempt,
  type Snapshot,
  type TaskRecord,
  unfetchedSegment,
} from "../record/record.ts";
import type { SiteJob } from "../record/site-job.ts";
import type { Fetched } from "../record/transitions/continuing.ts";
import { transferListed } from "./copy.ts";
import type { JobFiles } from "./saved.ts";

// What segments leave: how it comes into the spool, and how it is shown among a task's files.

function streamsOf({ stdout, stderr }: Job): string[] {
  return [stdout, stderr].flatMap((name) => (name && !name.startsWith("/") ? partsOfJobPath(name).join("/") : []));
}

export async function fetchSegment(call: Call, site: Site, { record, attempt, uri }: SiteJob): Promise<Fetched> {
  const { signal } = call;
  const source = { files: await site.files(uri, signal), read: (path: string) => site.read(uri, path, signal) };
  const snapshotOf = (file: SessionFile): Promise<Snapshot> =>
    transferListed(source, file, (content) => snapshotStream(call, content), signal);
  const state = await snapshotOf({ path: CHECKPOINT });
  const names = streamsOf(jobOf(record, attempt));
  const streams: Record<string, Snapshot> = {};
  for (const file of source.files.filter(({ path }) => names.includes(path)))
    streams[segmentFolder(attempt.segment ?? 1) + file.path] = await snapshotOf(file);
  return { state: state.sizeBytes > EMPTY_ARCHIVE_BYTES ? state : undefined, streams, spool: spoolNameOf(call) };
}

interface Kept extends Extent {
  readonly file: string;
}

/**
 * The files of the task's last job, with the streams of the segments before. Where that job is over and has left no
 * newer state, the last whole checkpoint is under its own names, and what the job made of those files lies apart.
 */
export function withSegments(
  call: Call,
  record: TaskRecord,
  checkpoint: Checkpoint,
  atJob: <Result>(use: (site: JobFiles, uri: string) => Promise<Result>) => Promise<Result>,
): JobFiles {
  const { job, state } = record;
  const attempt = lastAttempt(record);
  const isSuperseded = attempt?.endedAt === undefined || state === "finished" || unfetchedSegment(record);
  const standing = isSuperseded ? undefined : checkpoint.state;
  const apart = segmentFolder(checkpoint.segment + 1);
  const isDisplaced = (path: string): boolean =>
    Boolean(standing && job.checkpoint?.some((name) => covers(name, path)) && !streamsOf(job).includes(path));
  let kept: Promise<Map<string, Kept>> | undefined;
  const keptFiles = () => {
    kept ??= keptIn(call, checkpoint, standing);
    return kept;
  };

  /** The checkpoint is needed most where the job's site has lost the job, or is gone. */
  function withoutJob(error: unknown): SessionFile[] {
    if (!standing || !hasCode(error, "not-found", "unreachable")) throw error;
    if (hasCode(error, "unreachable"))
      call.warn("site-silent", `only the checkpoint can be had, and not the last job's files: ${messageOf(error)}`);
    return [];
  }

  return {
    async files(_, signal) {
      const own = await atJob((site, uri) => site.files(uri, signal)).catch(withoutJob);
      const shown = own.flatMap((file) => {
        if (!isDisplaced(file.path)) return file;
        return attempt?.marker === checkpoint.marker ? [] : { ...file, path: apart + file.path };
      });
      const all = [...shown, ...[...(await keptFiles())].map(([path, { sizeBytes }]) => ({ path, sizeBytes }))];
      return [...new Map(all.map((file) => [file.path, file])).values()];
    },
    async read(_, given, signal, part) {
      const path = partsOfJobPath(given).join("/");
      const found = (await keptFiles()).get(path);
      if (found) return contentOf(found, typeof part === "number" ? part : found.sizeBytes);
      return atJob((site, uri) =>
        site.read(uri, path.startsWith(apart) ? path.slice(apart.length) : path, signal, part),
      );
    },
    log: (_, signal) => atJob((site, uri) => site.log(uri, signal)),
  };
}

/** Streams that another machine's spool has are left out. A checkpoint never is. */
async function keptIn(call: Call, { streams, spool }: Checkpoint, state?: Snapshot): Promise<Map<string, Kept>> {
  const kept = new Map<string, Kept>();
  for (const [path, snapshot] of Object.entries(streams)) {
    const file = snapshotPath(call, snapshot);
    if (existsSync(file)) kept.set(path, { file, start: 0, sizeBytes: snapshot.sizeBytes });
  }
  if (!state) return kept;
  const file = snapshotPath(call, state);
  if (!existsSync(file))
    throw new BrokerError("conflict", `the task's checkpoint is not here, but was put in ${spool}`);
  for (const [path, extent] of await indexArchive(file)) kept.set(path, { file, ...extent });
  return kept;
}

function contentOf({ file, start, sizeBytes }: Kept, lastBytes: number): Readable {
  const end = start + sizeBytes;
  if (sizeBytes === 0) return Readable.from([], { objectMode: false });
  return createReadStream(file, { start: Math.max(start, end - lastBytes), end: end - 1 });
}
