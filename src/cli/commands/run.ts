import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { withFinder } from "../../broker/finding.ts";
import { recipeOfArguments } from "../../broker/recipes.ts";
import { commandJobs, requireColumnIn } from "../../describe/command.ts";
import { applyFlags } from "../../describe/flags.ts";
import { openRecipe } from "../../describe/recipe.ts";
import { withShares } from "../../describe/split.ts";
import { withStoredFiles } from "../../describe/stored-inputs.ts";
import { BrokerError, failureOf, hasCode } from "../../model/errors.ts";
import { idsOf, isFinal, jobIdOf, type Task } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { type CommandEnv, withBroker } from "../command-env.ts";
import { connectionFlags, connectionOf, delegationFlags, jobListFlag } from "../flags/connection.ts";
import { descriptionFlags, policyFlag, resourceFlags } from "../flags/descriptions.ts";
import { value } from "../flags/kinds.ts";
import { clusterFlag, interfaceFlags, siteFlags } from "../flags/sites.ts";
import type { SentInputs } from "../jobs/among-files.ts";
import { fetchAmongFiles, inputsAmongOutputs } from "../jobs/among-files.ts";
import { rankOptionsOf } from "../jobs/preview.ts";
import { cleanJobs, printFailures } from "../jobs/report.ts";
import { explainRefusals, wasRefused } from "../jobs/submission.ts";
import { followFiles } from "../jobs/tail.ts";
import { printError, printJson, printWarning } from "../output.ts";
import { statusOf } from "../render/status.ts";

const STREAMS = { stdout: ".arcbroker-stdout", stderr: ".arcbroker-stderr" };
/** As with `docker run` and `env`: the command gave no exit code of its own. */
const NO_EXIT_CODE = 125;
const CANCEL_PATIENCE_MS = 60_000;

const { array, parameters, split, "per-job": perJob, require, rank } = descriptionFlags;

export default defineCommand({
  options: (parser) =>
    parser
      .positional("command", { type: "string", array: true, describe: "The program and its arguments, after --" })
      .options({
        ...siteFlags,
        ...clusterFlag,
        ...interfaceFlags,
        ...policyFlag,
        ...resourceFlags,
        ...{ array, parameters, split, "per-job": perJob, require, rank },
        ...jobListFlag,
        ...connectionFlags,
        ...delegationFlags,
        fetch: value(undefined, "Where outputs go, by default here; an array has a folder for each job"),
      })
      .example("arcbroker run -- uname -n", "Run a command wherever it starts soonest")
      .example("arcbroker run --input code --output '*.png' -- code/plot.sh", "Send a folder, and fetch the plots")
      .example("arcbroker run --array 1-20 -- ./fit.sh '$(INDEX)'", "Twenty jobs"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      const words = [...(args.command ?? []), ...args._.slice(1).map(String)];
      if (words.length === 0) {
        throw new BrokerError("invalid-input", "no command was given", { suggestion: "arcbroker run -- uname -n" });
      }
      const { jobs, members } = await withFinder({ ...env, ...connectionOf(args) }, async (find) => {
        const { members } = await openRecipe(recipeOfArguments(args, env.configuration.directory), find);
        const described = commandJobs(words, STREAMS, members).map(applyFlags(args));
        await requireColumnIn(words, members);
        return { members, jobs: withShares(await withStoredFiles(described, find), members) };
      });
      const folderOf = ({ job }: Task): string => join(args.fetch ?? ".", members ? String(job.name) : "");

      const campaign = `run-${randomUUID().slice(0, 8)}`;
      try {
        const options = { ...rankOptionsOf(args, env), hold: true, campaign, collection: env.jobList.path };
        const sent = await inputsAmongOutputs(jobs, env);
        const tasks = await env.broker.submit(jobs, options);
        explainRefusals(tasks);
        const ended = await attend(tasks, (task) => fetchOutputs(task, folderOf(task), sent, env), args.json, env);
        if (args.json) printJson({ jobs: ended.map(documentOf) });
        return ended.map(({ exitCode }) => exitCode).find(Boolean) ?? 0;
      } catch (error) {
        if (env.signal.aborted || hasCode(error, "EPIPE")) await abandon(campaign, env);
        if (hasCode(error, "EPIPE")) return NO_EXIT_CODE;
        throw error;
      }
    }),
});

interface Ended {
  readonly task: Task;
  readonly exitCode: number;
  /** Some of its outputs are not here, so it stays at its site. */
  readonly isKept?: boolean;
}

function documentOf({ task, exitCode }: Ended): object {
  return { name: task.job.name, state: task.state, site: task.attempts.at(-1)?.site, exitCode };
}

/** Shows each task's output in turn, so that the texts never mix, while all of them are looked after. */
async function attend(
  tasks: readonly Task[],
  fetch: (task: Task) => Promise<void>,
  json: boolean | undefined,
  env: CommandEnv,
): Promise<Ended[]> {
  const { broker, signal } = env;
  const tails = Object.entries(STREAMS).map(([stream, path]) => ({
    open: ({ id }: Task) => broker.read(id, path, { signal }),
    to: stream === "stdout" && !json ? process.stdout : process.stderr,
  }));
  const done = new AbortController();
  const watching = broker.wait(idsOf(tasks), {
    maxFailures: tasks.length,
    signal: AbortSignal.any([signal, done.signal]),
  });
  const ended: Ended[] = [];
  const showAll = async (): Promise<void> => {
    for (const { id } of tasks) ended.push(await collect(await followFiles(id, tails, env), fetch));
  };
  const showing = showAll();
  try {
    await Promise.race([showing, watching.then(() => showing)]);
  } finally {
    done.abort();
    await watching.catch(() => {});
  }
  const gone = ended.filter(({ task, isKept }) => isFinal(task.state) && !isKept);
  printFailures(
    await cleanJobs(
      gone.map(({ task }) => task),
      env,
    ),
  );
  return ended;
}

async function collect(task: Task, fetch: (task: Task) => Promise<void>): Promise<Ended> {
  const { exitCode, blame } = statusOf(task);
  const own = task.state === "finished" ? 0 : (task.state === "failed" && blame !== "site" && exitCode) || undefined;
  if (own === undefined && !wasRefused(task)) printError(`${task.job.name} ${task.state}: ${task.reason}`);
  try {
    if (task.uri && isFinal(task.state)) await fetch(task);
    const isKept = task.attempts.at(-1)?.cause === "missing-output";
    return { task, exitCode: own === undefined || own > 255 ? NO_EXIT_CODE : own, isKept };
  } catch (error) {
    printError(`${failureOf(error).message}; arcget ${jobIdOf(task)} tries again`);
    return { task, exitCode: own || NO_EXIT_CODE, isKept: true };
  }
}

async function fetchOutputs(task: Task, folder: string, sent: SentInputs, env: CommandEnv): Promise<void> {
  const streams = Object.values(STREAMS);
  if (task.job.outputs.some(({ name }) => !streams.includes(name))) await fetchAmongFiles(task, folder, sent, env);
}

/** A second Ctrl-C ends the process, and so this too. */
async function abandon(campaign: string, env: CommandEnv): Promise<void> {
  const { broker } = env;
  const signal = AbortSignal.timeout(CANCEL_PATIENCE_MS);
  const ids = idsOf(await broker.tasks({ campaign }));
  if (ids.length === 0) return;
  printWarning({ message: "cancelling the command" });
  try {
    await broker.cancel(ids, { signal });
    printFailures(await cleanJobs(await broker.wait(ids, { signal }), { ...env, signal }));
  } catch (error) {
    if (!signal.aborted) throw error;
    printWarning({ message: `its site has yet to confirm that; arcclean --campaign ${campaign} removes it later` });
  }
}
