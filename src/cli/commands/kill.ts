import { idsOf, isFinal } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { toggle } from "../flags/kinds.ts";
import { cleanJobs, reportNoJobs, reportResults, succeeded } from "../jobs/report.ts";
import { jobsAtSiteFlag, selectJobs, storedJobs, withJobSelection } from "../jobs/selection.ts";

export default defineCommand({
  options: (parser) =>
    withJobSelection(parser)
      .options({ ...jobsAtSiteFlag, keep: toggle("k", "Leave the jobs' files at their sites") })
      .example("arckill -s Queuing", "Kill the jobs that have not started"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      // Asking the sites also finishes interrupted submissions, which would start the very jobs that are to be killed.
      const tasks = args.status ? (await selectJobs(args, env)).tasks : await storedJobs(args, env);
      if (tasks.length === 0) return reportNoJobs(args);

      const active = tasks.filter((task) => !isFinal(task.state));
      const results = await env.broker.cancel(idsOf(active), { signal: env.signal });
      const killed = results.filter(({ task, failure }) => !(failure?.code === "conflict" && isFinal(task.state)));
      // A job that its site has yet to stop stays listed, and so does one that finished just in time.
      const stopped = succeeded(killed).filter((task) => task.state === "cancelled");
      const cleaned = args.keep ? undefined : await cleanJobs(stopped, env);
      return reportResults(args, killed, {
        "successfully killed": succeeded(killed).length,
        "successfully cleaned": cleaned && succeeded(cleaned).length,
      });
    }),
});
