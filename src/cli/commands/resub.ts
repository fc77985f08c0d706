import { idsOf, jobIdOf } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { chosen, delegationFlags } from "../flags/connection.ts";
import { policyFlag } from "../flags/descriptions.ts";
import { repeatable, toggle, value } from "../flags/kinds.ts";
import { interfaceFlags, selectionOf, siteFlags } from "../flags/sites.ts";
import { keepIds } from "../jobs/id-file.ts";
import { changedInputsOf, printFailures, reportNoJobs, reportResults, succeeded } from "../jobs/report.ts";
import { selectJobs, withJobSelection } from "../jobs/selection.ts";
import { print } from "../output.ts";
import { withProgress } from "../progress.ts";

export default defineCommand({
  options: (parser) =>
    withJobSelection(parser)
      .options({
        ...siteFlags,
        ...interfaceFlags,
        ...delegationFlags,
        ...policyFlag,
        qluster: repeatable("q", "As -C"),
        same: toggle("m", "To the same site"),
        "not-same": toggle("M", "To any other site"),
        keep: toggle("k", "Leave the old jobs' files at their sites"),
        "jobids-to-file": value("o", "Append the new job IDs to this file"),
      })
      .example("arcresub -M -s Failed", "Run the failed jobs again, elsewhere"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      const options = {
        ...selectionOf({ ...args, cluster: args.qluster }),
        where: chosen(args, { same: "same-site", "not-same": "other-site" }),
        policy: args.broker,
        keep: args.keep,
        signal: env.signal,
      };
      const { tasks } = await selectJobs({ ...args, "computing-element": undefined }, env);
      if (tasks.length === 0) return reportNoJobs(args);

      const results = await withProgress(
        () => "Stopping the old jobs, and submitting them again",
        env.broker.resubmit(idsOf(tasks), options),
      );
      const changed = changedInputsOf(results);
      if (changed) {
        env.warn({
          code: "input-changed",
          message: `${changed} changed since, and the old content was sent; arcbroker rerun sends the new`,
        });
      }
      const newIds = succeeded(results).map(jobIdOf);
      const areIdsKept = !args.jobidsToFile || (await keepIds(args.jobidsToFile, newIds));
      if (args.json) return reportResults(args, results, {}) || Number(!areIdsKept);

      for (const id of newIds) print(`Job submitted with jobid: ${id}`);
      printFailures(results);
      if (results.length > 1) {
        print("", "Job resubmission summary:", "-".repeat(23));
        print(`${newIds.length} of ${results.length} jobs were resubmitted`);
      }
      return areIdsKept && newIds.length === results.length ? 0 : 1;
    }),
});
