import { BrokerError } from "../../model/errors.ts";
import { formatCount } from "../../model/format.ts";
import type { Task } from "../../model/task.ts";
import { idsOf, isFinal, jobIdOf } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { type CommandEnv, withBroker } from "../command-env.ts";
import { toggle, value } from "../flags/kinds.ts";
import { reportNoJobs } from "../jobs/report.ts";
import { jobsAtSiteFlag, selectJobs, withJobSelection } from "../jobs/selection.ts";
import { print, printJson, printWarning } from "../output.ts";
import { formatStatus, statusDocument, statusOf } from "../render/status.ts";

const ORDERS: Readonly<Record<string, (a: Task, b: Task) => number>> = {
  jobid: (a, b) => jobIdOf(a).localeCompare(jobIdOf(b)),
  submissiontime: (a, b) => a.createdAt - b.createdAt,
  jobname: (a, b) => (a.job.name ?? "").localeCompare(b.job.name ?? ""),
};
const choices = Object.keys(ORDERS);

export default defineCommand({
  options: (parser) =>
    withJobSelection(parser)
      .options({
        ...jobsAtSiteFlag,
        long: toggle("l", "Show every detail"),
        "print-jobids": toggle("p", "Show the IDs alone"),
        word: { ...toggle(undefined, "Print one word for each job: running, success or failed"), conflicts: "json" },
        "show-unavailable": toggle("u", "Accepted for ARC's sake: jobs without information are always shown"),
        sort: { ...value("S", "Sort by this"), choices, conflicts: "rsort" },
        rsort: { ...value("R", "Sort by this, in reverse"), choices },
      })
      .alias("json", "J")
      .example("arcstat -a", "All jobs")
      .example("arcstat -s Failed -p", "The IDs of the failed ones"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      const { tasks, queried } = await selectJobs(args, env);
      if (args.word) return printWords(tasks);
      if (queried === 0) return reportNoJobs(args, "No jobs found, try later");

      const order = args.sort ?? args.rsort;
      const sorted = order ? tasks.toSorted(ORDERS[order]) : [...tasks];
      if (args.rsort) sorted.reverse();
      const long = args.long ?? false;
      const idsOnly = args.printJobids && !long;
      await warnIfAbandoned(tasks, env);

      if (args.json) {
        printJson({ jobs: sorted.map((task) => (idsOnly ? jobIdOf(task) : statusDocument(task, long))) });
        return 0;
      }
      if (sorted.length > 0)
        print(sorted.map((task) => (idsOnly ? jobIdOf(task) : formatStatus(task, long))).join("\n"));
      const informative = tasks.filter((task) => statusOf(task).state !== "Undefined");
      print(`Status of ${queried} jobs was queried, ${informative.length} jobs returned information`);
      return 0;
    }),
});

/** The three words of Snakemake's status hook. A doubtful job may still run, so no tool must be led to send it again. */
function printWords(tasks: readonly Task[]): number {
  if (tasks.length === 0) throw new BrokerError("not-found", "no such job is known");
  const endings = tasks.map(({ state }) => isFinal(state) && (state === "finished" ? "success" : "failed"));
  print(...endings.map((ending) => ending || "running"));
  return 0;
}

async function warnIfAbandoned(tasks: readonly Task[], { broker, signal }: CommandEnv): Promise<void> {
  const held = tasks.filter(({ state }) => state === "held" || state === "waiting");
  if (held.length === 0 || (await broker.hasAgent({ ids: idsOf(held), signal }))) return;
  printWarning({
    message: `no agent is running to send the ${formatCount(held.length, "job")} held here; start one with: arcbroker agent`,
  });
}
