import { posix } from "node:path";
import { alternativesOf } from "../io/text/patterns.ts";
import { formatDuration } from "../model/format.ts";
import { type Job, requestedSecondsOf } from "../model/job.ts";
import { invalid } from "./source.ts";

/** Each segment adds an attempt to its task's record. */
const MOST_SEGMENTS = 1_000;

export function checkCheckpoint(job: Job): void {
  const { checkpoint, checkpointSignal, checkpointGraceSeconds: grace, maxSegments } = job;
  if (!checkpoint) {
    if ((checkpointSignal ?? grace ?? maxSegments) === undefined) return;
    throw invalid("a signal, a grace or a cap on segments needs a checkpoint", "name its files with --checkpoint");
  }
  for (const name of checkpoint) {
    alternativesOf(name);
    if (name.trim() === "") throw invalid("a checkpoint's name is empty");
    if (/^(@|\.arcbroker)/.test(posix.normalize(name))) throw invalid(`${name} cannot be a part of a checkpoint`);
    if ([job.stdout, job.stderr].includes(name))
      throw invalid(`${name} is a stream, which each segment begins afresh`, "have the program add to another file");
  }
  if ((maxSegments ?? 0) > MOST_SEGMENTS) throw invalid(`a job may have at most ${MOST_SEGMENTS} segments`);
  if (grace === undefined) return;
  if (grace < 1) throw invalid("the checkpoint's grace must be a second at least");
  const seconds = requestedSecondsOf(job);
  if (seconds && grace >= seconds) {
    throw invalid(
      `a grace of ${formatDuration(grace)} does not fit in a segment of ${formatDuration(seconds)}`,
      "a bare number is minutes; write seconds as 30s",
    );
  }
}

export function checkCeilings(job: Job): void {
  const { maxWallSeconds, maxMemoryMb, memoryMb = 0 } = job;
  const seconds = requestedSecondsOf(job) ?? 0;
  if (maxWallSeconds === 0 || maxMemoryMb === 0) throw invalid("the most time or memory to grow to must be above 0");
  if (maxWallSeconds && maxWallSeconds < seconds)
    throw invalid(`it asks for ${formatDuration(seconds)}, above its ceiling of ${formatDuration(maxWallSeconds)}`);
  if (maxMemoryMb && maxMemoryMb < memoryMb)
    throw invalid(`it asks for ${memoryMb} MB, above its ceiling of ${maxMemoryMb} MB`);
}
