import { readBytes, unlessMissing } from "../../io/disk/files.ts";
import { MEGABYTE } from "../../io/text/quantities.ts";
import { groupBy } from "../../model/collections.ts";
import { failureOf, hasCode } from "../../model/errors.ts";
import type { Task } from "../../model/task.ts";
import { readStepsReport, STEPS_REPORT, type StepRun, type StepsReport } from "../../sites/launcher/steps.ts";
import type { ServiceContext } from "../context.ts";
import { hasWildcards } from "./files.ts";
import type { Entry } from "./ledger.ts";
import { deliver } from "./outputs.ts";
import type { TesLog, TesState } from "./schema.ts";
import { typeOf } from "./translate.ts";
import { logsOf, timeOf } from "./views.ts";

export interface Ending {
  readonly state: TesState;
  readonly entry: Entry;
}

const MAX_REPORT_BYTES = 16 * MEGABYTE;
const LAST_WORDS = 1000;
const OUTAGES = ["unreachable", "outcome-unknown", "credentials", "store-failed"];
/** A site that answers, and will not give a file, is unlikely to change its mind. */
const TRIES_AFTER_REFUSAL = 5;

/**
 * Puts the outputs of a task that the broker has ended in their places, a failed one's too, and says how it ended. It
 * can be repeated, and throws where a later try may go better.
 */
export async function endingOf(
  task: Task | undefined,
  entry: Entry,
  tries: number,
  context: ServiceContext,
): Promise<Ending> {
  const ended = (state: TesState, log?: Partial<TesLog>, shown = entry.task): Ending => ({
    state,
    entry: { ...entry, task: shown, logs: logsOf(task, entry.warnings, log) },
  });
  if (!task) return ended("SYSTEM_ERROR", { system_logs: ["the task was cleaned before its outputs were fetched"] });
  if (task.state === "cancelled") return ended("CANCELED");

  const problems: string[] = [];
  const noting = (what: string) => (error: unknown) => {
    const isPatient = context.now() - task.updatedAt < context.configuration.settings.tracking.giveUpAfter;
    if (isPatient && hasCode(error, ...OUTAGES)) throw error;
    if (tries < TRIES_AFTER_REFUSAL && hasCode(error, "bad-reply", "refused")) throw error;
    problems.push(`${what}: ${failureOf(error).message}`);
    return undefined;
  };
  const report = await reportOf(task, context).catch(noting("cannot read the job's report"));
  if (!report) return ended("SYSTEM_ERROR", { system_logs: problems });

  const { executors, outputs: asked } = entry.task;
  const filesOf = groupBy(report.files, ({ output }) => output);
  const unwritten: string[] = [];
  const delivered: TesLog["outputs"][] = [];
  for (const [number, output] of (asked ?? []).entries()) {
    const gathered = { output, number, isFolder: report.folders.has(number), files: filesOf.get(number) ?? [] };
    // TES cannot mark an output as optional, so whether it may be missing is for the engine to say.
    if (gathered.files.length === 0 && (!gathered.isFolder || hasWildcards(output)))
      unwritten.push(`the output ${output.path} was not written`);
    if (gathered.isFolder || gathered.files.length > 0)
      delivered.push((await deliver(task, gathered, context).catch(noting(`cannot write ${output.url}`))) ?? []);
  }

  const runs = report.runs.slice(0, executors.length);
  const hasFailed = runs.some(({ exitCode }, index) => exitCode !== 0 && !executors[index]?.ignore_error);
  const failure = hasFailed ? "EXECUTOR_ERROR" : "SYSTEM_ERROR";
  const isComplete = task.state === "finished" && runs.length === executors.length && problems.length === 0;
  const outputs = asked?.map((output, number) => ({
    ...output,
    type: hasWildcards(output) ? output.type : typeOf(report.folders.has(number)),
  }));
  return ended(
    isComplete ? "COMPLETE" : failure,
    {
      logs: runs.map(executorLogOf),
      outputs: delivered.flat(),
      system_logs: [...unwritten, ...problems, ...lastWordsOf(task, runs)],
    },
    { ...entry.task, outputs },
  );
}

/** Absent for a job that failed before it could begin one, or whose site is to blame. */
async function reportOf(task: Task, { broker, closing }: ServiceContext): Promise<StepsReport | undefined> {
  const { id, owner, state, attempts } = task;
  if (state !== "finished" && attempts.at(-1)?.status?.blame === "site") return undefined;
  const reading = broker.read(id, STEPS_REPORT, { owner, signal: closing });
  const file = await (state === "finished" ? reading : unlessMissing(reading));
  return file && readStepsReport((await readBytes(file, MAX_REPORT_BYTES, "it")).toString());
}

/** Of a failed task, Cromwell shows the system's logs alone. */
function lastWordsOf({ state, attempts }: Task, runs: readonly StepRun[]): string[] {
  if (state === "finished") return [];
  const exitCode = attempts.at(-1)?.status?.exitCode;
  const errors = [...(runs.at(-1)?.stderr ?? "")].slice(-LAST_WORDS).join("").trim();
  return [
    ...(exitCode ? [`the job ended with exit code ${exitCode}`] : []),
    ...(errors ? [`standard error: ${errors}`] : []),
  ];
}

function executorLogOf({ startedAt, endedAt, exitCode, stdout, stderr }: StepRun): TesLog["logs"][number] {
  return { start_time: timeOf(startedAt), end_time: timeOf(endedAt), exit_code: exitCode, stdout, stderr };
}
