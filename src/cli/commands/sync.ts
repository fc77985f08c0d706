import type { SiteSelection } from "../../model/selection.ts";
import { idsOf, jobIdOf, type Task } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { type CommandEnv, withBroker } from "../command-env.ts";
import { connectionFlags, jobListFlag } from "../flags/connection.ts";
import { toggle } from "../flags/kinds.ts";
import { clusterFlag, selectionOf, siteFlags } from "../flags/sites.ts";
import { print, printJson } from "../output.ts";
import { withProgress } from "../progress.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .options({
        ...siteFlags,
        ...clusterFlag,
        ...jobListFlag,
        ...connectionFlags,
        force: toggle("f", "Accepted for ARC's sake: nothing is overwritten, so nothing is asked"),
        truncate: toggle("T", "List all jobs, not only the new ones"),
        convert: toggle(undefined, "Only bring the job list and our store in step, asking no site for more"),
      })
      .example("arcsync -C ce.example.org", "Track the jobs that were sent there from other machines"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      // First, because ARC's list knows names and descriptions that the sites would have to be asked for.
      const known = await env.jobList.allTasks();
      const found = args.convert
        ? []
        : await withProgress(() => "Asking the sites", findUnlisted(env, known, selectionOf(args)));

      const shown = args.truncate ? [...known, ...found] : found;
      if (args.json) {
        printJson({ jobs: shown.map((task) => ({ id: jobIdOf(task), task: task.id, name: task.job.name })) });
        return 0;
      }
      const jobs = args.truncate ? "jobs" : "new jobs";
      if (shown.length > 0) print(`Found the following ${jobs}:`);
      for (const task of shown) print(task.job.name ? `${task.job.name} (${jobIdOf(task)})` : jobIdOf(task));
      print(`Total number of ${jobs} found: ${shown.length}`);
      return 0;
    }),
});

/** Lists the jobs at the sites that are not `known` to this list: another list's, and those that we have never seen. */
async function findUnlisted(
  { broker, jobList, signal }: CommandEnv,
  known: readonly Task[],
  selection: SiteSelection,
): Promise<Task[]> {
  const listed = new Set(idsOf(known));
  const others = (await broker.tasks({ signal })).filter(({ id }) => !listed.has(id)).reverse();
  const adopted = await broker.sync({ ...selection, collection: jobList.path, signal });
  for (const task of adopted) jobList.record(task);
  if (others.length === 0) return [...adopted];
  const endpoints = new Set((await broker.discover({ ...selection, signal })).targets.map(({ endpoint }) => endpoint));
  const atSites = others.filter(({ attempts }) => endpoints.has(attempts.at(-1)?.endpoint ?? ""));
  return [...(await jobList.include(atSites)), ...adopted];
}
