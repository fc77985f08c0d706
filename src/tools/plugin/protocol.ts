import * as v from "valibot";
import { parseJobs } from "../../describe/parse.ts";
import { parseJson } from "../../io/text/json.ts";
import { validate } from "../../io/text/validate.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";

/** As in arcbroker_plugin.py, of which an older copy may be installed. */
const PROTOCOL = 1;

const questionSchema = v.object({
  job: v.object({
    /** From 1, in the order in which ARC takes the jobs up. */
    number: v.number(),
    /** The job as ARC holds it. */
    adl: v.string(),
    /** The job as the user wrote it, if that was in xRSL. */
    xrsl: v.nullish(v.string()),
    excludedQueue: v.nullish(v.string()),
  }),
  /** The sites that ARC has shown so far, each with the address at which ARC learnt of it. */
  candidates: v.array(v.object({ host: v.string(), source: v.string() })),
});

export type Question = v.InferOutput<typeof questionSchema>;

export interface Answer {
  /** `host/queue`, best first. */
  readonly ranked: readonly string[];
  /** The sites that the answer covers, which ARC need not ask about again for this job. */
  readonly hosts: readonly string[];
}

export function requireProtocol(version: number): void {
  if (version === PROTOCOL) return;
  throw new BrokerError("unsupported", "the plugin was installed by another version of arcbroker", {
    suggestion: "run `arcbroker plugin install` again",
  });
}

export function parseQuestion(line: string): Question {
  return validate(questionSchema, parseJson(line), "the plugin's question");
}

/**
 * The xRSL says more than ARC's ADL, such as `benchmarks` and our own attributes. It is of no use where it has
 * alternatives: ARC tries those one by one, and only the ADL shows which one it has come to.
 */
export async function jobIn({ job: { number, adl, xrsl, excludedQueue } }: Question): Promise<Job> {
  const file = `job ${number}`;
  const written = xrsl ? (await parseJobs(xrsl, { file, lenient: true })).jobs : [];
  if (written.length === 1 && written[0] && !written[0].alternatives?.length) return written[0];
  const [held] = (await parseJobs(adl, { file })).jobs;
  if (!held) throw new BrokerError("invalid-input", `ARC gave no description of ${file}`);
  return excludedQueue ? { ...held, excludedQueues: [excludedQueue] } : held;
}
