import { Readable } from "node:stream";
import { writeArchive } from "../../io/disk/archive.ts";
import { sortedBy } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import { type Job, requestedSecondsOf } from "../../model/job.ts";
import type { QueueLimits } from "../../model/target.ts";
import { MINUTE } from "../../model/time.ts";
import type { Results } from "./results.ts";
import { matching } from "./returns.ts";
import { marginWithin, scriptNamed, shellFunction, streamWord } from "./script.ts";

// What the launcher adds for one segment of a job with a checkpoint. See checkpoint.sh.

/** Reading this of a segment that has ended gives its state, as an archive of the kind that the launcher unpacks. */
export const CHECKPOINT = ".arcbroker-checkpoint";
/** That archive comes to the next segment as an input, under this name and its SHA-256. */
export const STATE_INPUT = ".arcbroker/state-";
export const GRACE_VARIABLE = "ARCBROKER_GRACE";

const SHORTEST_GRACE_SECONDS = 30;
const LONGEST_GRACE_SECONDS = 15 * MINUTE;

export interface SegmentSteps {
  readonly functions: readonly string[];
  /** Once the inputs are in place. */
  readonly before: readonly string[];
  /** After the other outputs. */
  readonly after: readonly string[];
}

export function segmentSteps({ checkpoint, checkpointSignal = "TERM", inputs, stdout, stderr }: Job): SegmentSteps {
  if (!checkpoint) return { functions: [], before: [], after: [] };
  const state = inputs.find(({ name }) => name.startsWith(STATE_INPUT))?.name;
  return {
    functions: [
      scriptNamed("checkpoint.sh"),
      `arc_notice=${checkpointSignal} arc_own_stdout=${streamWord(stdout)} arc_own_stderr=${streamWord(stderr)}`,
      shellFunction(
        "checkpoint",
        checkpoint.map((name) => matching(name, "visit")),
      ),
    ],
    before: [state ? `restore ${state} ${state.slice(STATE_INPUT.length)}` : "restore"],
    after: ["save_state"],
  };
}

/**
 * The signal comes when a tenth of the segment is left, or only the grace if that is less. The site is asked for
 * enough to wait out the grace and store the state; where the queue allows less, the signal comes earlier.
 */
export function segmentTimes(job: Job, { maxWallSeconds, maxCpuSeconds }: QueueLimits = {}) {
  const most = Math.min(maxWallSeconds || Number.POSITIVE_INFINITY, maxCpuSeconds || Number.POSITIVE_INFINITY);
  const length = Math.ceil(Math.min(requestedSecondsOf(job) || most, most));
  const usual = Math.min(Math.max(SHORTEST_GRACE_SECONDS, length / 10), LONGEST_GRACE_SECONDS);
  const graceSeconds = Math.ceil(job.checkpointGraceSeconds ?? usual);
  if (!Number.isFinite(length)) return { wallSeconds: undefined, programSeconds: 0, graceSeconds };
  const afterwards = graceSeconds + marginWithin(length);
  const wanted = Math.ceil(length - Math.min(graceSeconds, length / 10));
  const programSeconds = Math.min(wanted, Math.max(Math.ceil(length / 4), most - afterwards));
  return { wallSeconds: Math.min(most, programSeconds + afterwards), programSeconds, graceSeconds };
}

/** The stream fails unless each file is as it was on the node. The same state always gives the same bytes. */
export async function openCheckpoint(results: Results, uri: string, signal?: AbortSignal): Promise<Readable> {
  const recalled = results.recalled(uri);
  const manifest = recalled?.isOver ? recalled : await results.manifest(uri, signal);
  const damaged = new BrokerError("bad-reply", "the list of the checkpoint's files is not whole");
  if (!manifest?.isOver) throw damaged;
  const fileAt = (name: string) => {
    const file = manifest.files.get(0)?.get(name);
    if (!file) throw damaged;
    return file;
  };
  const entries = sortedBy([...manifest.state], ([name]) => name).map(([name, kind]) => ({
    kind,
    name: Buffer.from(name).toString("latin1"),
    sizeBytes: fileAt(name).sizeBytes,
  }));
  async function* contentOf(path: Buffer): AsyncGenerator<Buffer> {
    const name = path.toString().slice("/".length);
    yield* await results.open(uri, name, fileAt(name), signal);
  }
  return Readable.from(writeArchive({ root: "", entries }, contentOf), { objectMode: false });
}
