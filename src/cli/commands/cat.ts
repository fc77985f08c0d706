import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { BrokerError, failureOf, hasCode } from "../../model/errors.ts";
import { isFinal, jobIdOf, segmentFolder, type Task } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { type CommandEnv, withBroker } from "../command-env.ts";
import { chosen } from "../flags/connection.ts";
import { count, toggle, value } from "../flags/kinds.ts";
import { type JobResult, printFailures, reportNoJobs, reportResults } from "../jobs/report.ts";
import { jobsAtSiteFlag, refreshJobs, storedJobs, withJobSelection } from "../jobs/selection.ts";
import { followFiles } from "../jobs/tail.ts";
import { printAside } from "../output.ts";
import { statusOf } from "../render/status.ts";

type Wanted =
  | "stdout"
  | "stderr"
  | "log"
  | { readonly path: string }
  | { readonly segment: number; readonly of: "stdout" | "stderr" };
/** Gives the content, unless it has printed it. */
type Show = (task: Task, wanted: Wanted, env: CommandEnv) => Promise<unknown>;

export default defineCommand({
  options: (parser) =>
    withJobSelection(parser)
      .options({
        ...jobsAtSiteFlag,
        stdout: toggle("o", "The job's standard output (the default)"),
        stderr: toggle("e", "The job's standard error"),
        joblog: toggle("l", "The site's log of the job"),
        file: value("f", "A file in the job's directory"),
        segment: {
          ...count(undefined, "The standard output or error of this segment, for a job with a checkpoint"),
          conflicts: ["joblog", "file", "follow"],
        },
        follow: {
          ...toggle("F", "Go on printing until the job ends; several jobs are followed in turn"),
          conflicts: "json",
        },
      })
      .example("arccat -e fit", "The standard error of the jobs named fit, so far"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      const file = { path: args.file ?? "" };
      const named = chosen<Wanted>(args, { stdout: "stdout", stderr: "stderr", joblog: "log", file }) ?? "stdout";
      const wanted = inSegment(named, args.segment);
      const stored = await storedJobs(args, env);
      const special = chosen<Show>(args, { follow, json: read });
      const direct = special || args.status ? undefined : await withoutAskingState(stored, wanted, env);
      const tasks = direct ? stored : (await refreshJobs(stored, args, env)).tasks;
      if (tasks.length === 0) return reportNoJobs(args);

      const show = direct ?? special ?? copy;
      const results = await showEach(tasks, (task) => {
        // Beside the texts, so that a script still gets them alone.
        if (tasks.length > 1 && !args.json) printAside(`==> ${headingOf(task)} <==`);
        return show(task, wanted, env);
      });
      if (args.json) return reportResults(args, results, {});
      printFailures(results);
      return results.some(({ failure }) => failure) ? 1 : 0;
    }),
});

function inSegment(wanted: Wanted, segment?: number): Wanted {
  return segment === undefined ? wanted : { segment, of: wanted === "stderr" ? wanted : "stdout" };
}

function headingOf(task: Task): string {
  return task.job.name ? `${task.job.name.replace(/\s+/g, " ")} (${jobIdOf(task)})` : jobIdOf(task);
}

async function showEach(tasks: readonly Task[], show: (task: Task) => Promise<unknown>): Promise<JobResult[]> {
  const results: JobResult[] = [];
  for (const task of tasks) {
    try {
      results.push({ task, details: { content: await show(task) } });
    } catch (error) {
      if (hasCode(error, "EPIPE", "ENOSPC")) break;
      results.push({ task, failure: failureOf(error) });
    }
  }
  return results;
}

async function read(task: Task, wanted: Wanted, env: CommandEnv): Promise<string> {
  return text(await open(task, wanted, env));
}

function copy(task: Task, wanted: Wanted, env: CommandEnv): Promise<void> {
  return printContent(open(task, wanted, env));
}

async function printContent(content: Promise<Readable>): Promise<void> {
  await pipeline(await content, process.stdout, { end: false });
}

/** Saves a round trip for a single job, whose state matters only if its file is not there, or its segment is over. */
async function withoutAskingState(tasks: readonly Task[], wanted: Wanted, env: CommandEnv): Promise<Show | undefined> {
  const [only, another] = tasks;
  if (!only || another || only.job.checkpoint) return undefined;
  const content = open(only, wanted, env);
  const isMissing = await content.then(
    () => false,
    (error) => hasCode(error, "not-found", "conflict"),
  );
  return isMissing ? undefined : () => printContent(content);
}

async function follow(task: Task, wanted: Wanted, env: CommandEnv): Promise<void> {
  if (wanted !== "log") pathOf(task, wanted);
  if (task.state !== "running" && !isFinal(task.state)) printAside(`The job is ${task.state}; waiting for its output`);
  const tail = { open: (current: Task) => open(current, wanted, env), to: process.stdout };
  const { state, reason } = await followFiles(task.id, [tail], env);
  if (state === "doubtful") throw new BrokerError("unreachable", `the job is doubtful: ${reason}`);
  if (state !== "finished") printAside(`The job ended as ${state}: ${reason}`);
}

function pathOf(task: Task, wanted: Exclude<Wanted, "log">): string {
  if (typeof wanted === "object" && "segment" in wanted) {
    const { segment, of } = wanted;
    if (segment < 1 || segment > (task.segment ?? 0))
      throw new BrokerError("not-found", `the job has had no segment ${segment}`);
    return (segment === task.segment ? "" : segmentFolder(segment)) + pathOf(task, of);
  }
  const path = typeof wanted === "string" ? (task.job[wanted] ?? statusOf(task)[wanted]) : wanted.path;
  if (path !== undefined && path !== "/dev/null") return path;
  throw new BrokerError("not-found", `the job's description names no ${wanted} file`);
}

async function open(task: Task, wanted: Wanted, { broker, signal }: CommandEnv): Promise<Readable> {
  if (wanted === "log") return broker.log(task.id, { signal });
  const path = pathOf(task, wanted);
  try {
    return await broker.read(task.id, path, { signal });
  } catch (cause) {
    if (!hasCode(cause, "not-found")) throw cause;
    // Published states lag, so only the missing file shows that a queued job really has not started.
    if (task.state === "queued") throw new BrokerError("not-found", "the job has not started yet", { cause });
    if (task.state !== "running" || typeof wanted === "string") throw cause;
    const why = "a site that runs jobs in scratch folders shows only their streams before the end";
    throw new BrokerError("not-found", `${failureOf(cause).message}; ${why}`, { cause });
  }
}
