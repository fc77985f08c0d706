import { byId } from "../../model/collections.ts";
import { idsOf, isFinal } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { toggle, value } from "../flags/kinds.ts";
import { fetchJobs } from "../jobs/fetch.ts";
import { reportNoJobs, reportResults, warnOfSkipped } from "../jobs/report.ts";
import { jobsAtSiteFlag, selectJobs, withJobSelection } from "../jobs/selection.ts";

export default defineCommand({
  options: (parser) =>
    withJobSelection(parser)
      .options({
        ...jobsAtSiteFlag,
        dir: value("D", "The folder under which each job gets one of its own"),
        usejobname: toggle("J", "Name each folder after its job"),
        force: toggle("f", "Write into folders that exist"),
        keep: toggle("k", "Leave the jobs at their sites"),
      })
      .example("arcget -a -J -D results", "Fetch all ended jobs into results/NAME, and clean them away"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      const { tasks } = await selectJobs(args, env);
      if (tasks.length === 0) return reportNoJobs(args);
      warnOfSkipped(tasks.filter((task) => !isFinal(task.state)));

      const directory = args.dir ?? env.clientConf.jobDownloadDirectory ?? ".";
      const layout = args.usejobname ? "name" : "id";
      const terms = { refs: idsOf(tasks), layout, overwrite: args.force, keep: args.keep, isQuiet: args.json } as const;
      const results = await fetchJobs(directory, terms, env);
      for (const { id, job, attempts } of byId([...tasks, ...results.map(({ task }) => task)]).values()) {
        const { cause, endReason } = attempts.at(-1) ?? {};
        const code = cause === "missing-output" ? "output-missing" : cause === "expiry" && "results-expired";
        if (code) env.warn({ code, message: `${job.name ?? id}: ${endReason}` });
      }
      return reportResults(args, results, {
        "successfully retrieved": results.filter((result) => result.directory).length,
        "successfully cleaned": args.keep ? undefined : results.filter(({ isCleaned }) => isCleaned).length,
      });
    }),
});
