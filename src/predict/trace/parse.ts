import { BrokerError, type Warn } from "../../model/errors.ts";
import { recordEvent } from "./actions.ts";
import { EventLine, type TraceFile } from "./lines.ts";
import { settleSendrecvTags, settleUnnamedSources } from "./omissions.ts";
import { Recorder, type Recording } from "./recorder.ts";
import { SENDRECV_TAG, type Steps, type Trace } from "./steps.ts";

export const MAX_RANKS = 4096;

/** Reads SimGrid's time-independent format: one file for each rank in order, or one for all. */
export function parseTrace(name: string, files: readonly TraceFile[], warn: Warn): Trace {
  const recording: Recording = { rankCount: countRanks(files), stepCount: 0, collectives: [] };
  const recorders = Array.from<Recorder | undefined>({ length: recording.rankCount });
  const lastLines = new Uint32Array(recording.rankCount);
  let events = 0;
  for (const file of files) {
    const line = new EventLine(file);
    while (line.advance()) {
      let recorder = recorders[line.rank];
      if (!recorder) {
        recorder = new Recorder(line.rank, recording, line);
        recorders[line.rank] = recorder;
      }
      if (recorder.line !== line) throw line.error(`this rank also has events in ${recorder.line.file.path}`);
      recordEvent(recorder);
      lastLines[line.rank] = line.number;
      events++;
    }
  }

  const ranks = Array.from(lastLines, (line, rank): Steps => {
    const recorder = recorders[rank];
    if (recorder?.finalized) return recorder.steps;
    const problem = recorder ? `rank ${rank} ends at line ${line} without finalize` : `rank ${rank} has no events`;
    const location = { file: recorder?.steps.file ?? files[rank]?.path ?? name, line: line || 1 };
    throw new BrokerError("invalid-input", `the trace is truncated: ${problem}`, { location });
  });
  const usesSendrecv = ranks.some(({ tags }) => tags.includes(SENDRECV_TAG));
  if (usesSendrecv) settleSendrecvTags(ranks);
  settleUnnamedSources(ranks);
  if (recording.firstDerivedType) {
    warn({
      code: "derived-datatype",
      message: "SimGrid does not record the size of a derived datatype; each element counts as 8 bytes",
      location: recording.firstDerivedType,
    });
  }
  return { name, ranks, events, usesSendrecv };
}

/** Collectives cannot be spelt out before this is known. */
function countRanks(files: readonly TraceFile[]): number {
  let count = files.length;
  for (const file of files) {
    const line = new EventLine(file);
    while (line.advance()) {
      if (line.rank >= MAX_RANKS) throw line.error(`a trace may have at most ${MAX_RANKS} ranks`, "limit-exceeded");
      count = Math.max(count, line.rank + 1);
    }
  }
  return count;
}
