import { isFinal } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { confirm } from "../confirm.ts";
import { toggle } from "../flags/kinds.ts";
import { cleanJobs, reportNoJobs, reportResults, succeeded, warnOfSkipped } from "../jobs/report.ts";
import { jobsAtSiteFlag, selectJobs, withJobSelection } from "../jobs/selection.ts";
import { printNotice } from "../output.ts";
import { statusOf } from "../render/status.ts";

const QUESTION = "Their sites say nothing of some jobs, which may still be running. Forget them all the same?";

export default defineCommand({
  options: (parser) =>
    withJobSelection(parser)
      .options({ ...jobsAtSiteFlag, force: toggle("f", "Also forget jobs of which their sites say nothing") })
      .example("arcclean -s Failed", "Remove the failed jobs, results and all"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      const { tasks } = await selectJobs(args, env);
      const ended = tasks.filter((task) => isFinal(task.state));
      const unknown = tasks.filter((task) => statusOf(task).state === "Undefined");
      const namedByState = args.status !== undefined && unknown.length > 0;
      const forgets = args.force || (namedByState && (await confirm(QUESTION, env.signal)));
      if (namedByState && !forgets) printNotice(args, "Jobs missing information will not be cleaned!");

      const chosen = new Set(forgets ? [...ended, ...unknown] : ended);
      warnOfSkipped(tasks.filter((task) => !chosen.has(task)));
      const cleaned = await cleanJobs([...chosen], env, forgets);
      if (cleaned.length === 0) return reportNoJobs(args);
      return reportResults(args, cleaned, { deleted: succeeded(cleaned).length });
    }),
});
