import { idsOf, isFinal, type Task } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { confirm } from "../confirm.ts";
import { toggle } from "../flags/kinds.ts";
import { selectWithKilled } from "../jobs/killed.ts";
import { cleanJobs, reportNoJobs, reportResults, succeeded, warnOfSkipped } from "../jobs/report.ts";
import { jobsAtSiteFlag, withJobSelection } from "../jobs/selection.ts";
import { printNotice } from "../output.ts";
import { statusOf } from "../render/status.ts";

const QUESTION = "Their sites say nothing of some jobs, which may still be running. Forget them all the same?";

export default defineCommand({
  options: (parser) =>
    withJobSelection(parser)
      .options({
        ...jobsAtSiteFlag,
        force: toggle("f", "Also forget jobs that their sites hold, do not stop, or say nothing of"),
      })
      .example("arcclean -s Failed", "Remove the failed jobs, results and all"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      const { tasks, gone } = await selectWithKilled(args, env);
      const ended = tasks.filter((task) => isFinal(task.state));
      const unknown = tasks.filter(isUnknown);
      const namedByState = args.status !== undefined && unknown.length > 0;
      const forgets = args.force || (namedByState && (await confirm(QUESTION, env.signal)));
      if (namedByState && !forgets) printNotice(args, "Jobs missing information will not be cleaned!");

      // The broker knows which of the others are beyond reach, and turns the rest down.
      const known = forgets ? [...ended, ...unknown] : ended;
      const knownIds = new Set(idsOf(known));
      const tried = await cleanJobs(args.force ? tasks : known, env, forgets);
      const cleaned = tried.filter(({ task, failure }) => knownIds.has(task.id) || failure?.code !== "conflict");
      const chosen = new Set(cleaned.map(({ task }) => task.id));
      const skipped = tasks.filter(({ id }) => !chosen.has(id));
      warnOfSkipped(skipped);
      // As to ARC, a job that has yet to end is processed, and is no error.
      const untouched = gone + skipped.filter((task) => !isUnknown(task)).length;
      if (cleaned.length + untouched === 0) return reportNoJobs(args);
      return reportResults(args, cleaned, { deleted: succeeded(cleaned).length + gone }, untouched);
    }),
});

const isUnknown = (task: Task): boolean => statusOf(task).state === "Undefined";
