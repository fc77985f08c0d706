import type { InferredOptionTypes } from "yargs";
import { figure, repeatable, toggle, value } from "./kinds.ts";

const group = "Jobs:";

/** What a job needs. Each beats the attribute of the same meaning, except that files add up. */
export const resourceFlags = {
  cores: { ...value(undefined, "How many cores each job needs"), group },
  memory: { ...value(undefined, 'Memory for each core: MB, or such as "2 GB"'), group },
  time: { ...value("walltime", "The wall time: minutes, or such as 2h"), group },
  gpus: { ...value(undefined, "How many GPUs each job needs"), group },
  container: { ...value(undefined, "An image to run in: a file, a URL, a path on the node or docker://NAME"), group },
  input: { ...repeatable(undefined, "A file, folder, pattern or URL to give each job"), group },
  output: { ...repeatable(undefined, "A file, folder or pattern to keep"), group },
  checkpoint: { ...repeatable(undefined, "A file, folder or pattern from which the job is continued"), group },
  "checkpoint-signal": { ...value(undefined, "What tells the job to save its state, by default TERM"), group },
  "checkpoint-grace": { ...value(undefined, "How long it has for that: minutes, or such as 90s"), group },
  "max-segments": { ...value(undefined, "Give up after so many segments, by default 100"), group },
  "max-time": { ...value(undefined, "Double the time of a job that runs out of it, up to this"), group },
  "max-memory": { ...value(undefined, "Double the memory of a job that runs out of it, up to this"), group },
} as const;

export const descriptionFlags = {
  jobdescrfile: { ...repeatable("f", "A job file: xRSL, ADL or JSDL"), group },
  jobdescrstring: { ...repeatable("e", "A job description as text"), group },
  script: { ...repeatable(undefined, "A shell script to run as it is, in place of a job file"), group },
  ...resourceFlags,
  array: { ...value(undefined, "One job for each index in a range such as 1-100, as $(INDEX)"), group },
  parameters: { ...value(undefined, "One job for each row of a CSV file, whose columns become variables"), group },
  split: { ...value(undefined, "Share out the files of a pattern, folder or list among jobs, as $(FILES)"), group },
  "per-job": { ...value(undefined, "How many of the split files each job gets, or how much, such as 5GB"), group },
  "instances-max": { ...figure(undefined, "Submit this many copies of each job"), group },
  "instances-min": { ...figure(undefined, "As --instances-max, if that is not given"), group },
  require: { ...repeatable(undefined, "An expression that a queue must satisfy"), group },
  rank: { ...value(undefined, "An expression that scores queues; higher is better"), group },
  "task-type": { ...value(undefined, "The registered task type of these jobs"), group },
  deadline: { ...value(undefined, "When the jobs should have finished"), group },
  pin: { ...toggle(undefined, "Never move these jobs once they are placed"), group },
  dryrun: { ...toggle("D", "Let the site accept the jobs, but not run them"), group },
} as const;

export const policyFlag = {
  broker: value("b", "The policy: NAME, NAME:ARGUMENTS, VO/NAME or ./SCRIPT.js"),
} as const;

export type DescriptionArguments = InferredOptionTypes<typeof descriptionFlags> & { readonly files?: string[] };
