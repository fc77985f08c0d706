import { isFinal } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { toggle, value } from "../flags/kinds.ts";
import { fetchResults, hasResults } from "../jobs/fetch.ts";
import { cleanJobs, reportNoJobs, reportResults, succeeded, warnOfSkipped, withLaterFailures } from "../jobs/report.ts";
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
      const onClash = args.force ? "overwrite" : "fail";
      const options = { directory, useJobName: args.usejobname, onClash, json: args.json } as const;
      const fetched = await fetchResults(tasks.filter(hasResults), options, env);
      const cleaned = args.keep ? [] : await cleanJobs(succeeded(fetched), env);
      return reportResults(args, withLaterFailures(fetched, cleaned), {
        "successfully retrieved": succeeded(fetched).length,
        "successfully cleaned": args.keep ? undefined : succeeded(cleaned).length,
      });
    }),
});
