import type { InputFile, Job } from "../../model/job.ts";
import { MARKER_VARIABLE } from "../site.ts";
import { uploadsOf } from "../transfers.ts";

/** A-REX starts no job before its uploads are complete, so a job that has none is given this empty one. */
export const GATE = ".arcbroker-gate";

const GATE_INPUT: InputFile = { name: GATE, source: { kind: "local", path: "/dev/null" } };
const GATE_ELEMENT = /<(\w+:)?InputFile>\s*<\1Name>\.arcbroker-gate<\/\1Name>\s*<\/\1InputFile>/;
/** The variable's name, then only tags (ADL) or quotes (xRSL), then its value. */
const MARKER = new RegExp(`${MARKER_VARIABLE}(?:<[^<>]*>|[\\s"])+([A-Za-z0-9-]+)`);

export function gated(job: Job): Job {
  return uploadsOf(job).length > 0 ? job : { ...job, inputs: [...job.inputs, GATE_INPUT] };
}

export function markerIn(description: string): string | undefined {
  return MARKER.exec(description)?.[1];
}

/** Whoever submits the description again must not go looking for the gate among the user's files. */
export function withoutGate(description: string): string {
  return description.replace(GATE_ELEMENT, "");
}
