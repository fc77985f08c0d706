import { fetchedFolders } from "../../tracker/results/ledger.ts";
import { defineCommand } from "../command.ts";
import { type CommandEnv, withBroker } from "../command-env.ts";
import { maxFailuresFlag } from "../flags/brokering.ts";
import { connectionFlags, delegationFlags, jobListFlag } from "../flags/connection.ts";
import { value } from "../flags/kinds.ts";
import { goingAwayFlags } from "../flags/watching.ts";
import { briefsOf, CAMPAIGN_ARGUMENT, requireCampaigns } from "../jobs/campaign.ts";
import { detach, outlastHangUp } from "../jobs/detach.ts";
import type { JobResult } from "../jobs/report.ts";
import { seeThrough } from "../jobs/see-through.ts";
import { print, printJson } from "../output.ts";
import { formatCampaign, formatProgress } from "../render/campaigns.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("campaign", { ...CAMPAIGN_ARGUMENT, demandOption: true })
      .options({
        fetch: value(undefined, "Fetch each job's outputs into a folder under this one"),
        ...goingAwayFlags,
        ...maxFailuresFlag,
        ...jobListFlag,
        ...connectionFlags,
        ...delegationFlags,
      })
      .example("$0 wait scan --fetch results", "Look after the campaign until it ends; exit 0 if all of it finished"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      outlastHangUp();
      await requireCampaigns(args.campaign, env);
      if (args.detach) {
        const watcher = await detach(args.campaign, args, env);
        if (args.json) printJson({ watcher });
        return 0;
      }
      const tasks = await briefsOf(args.campaign, env);
      const results = await seeThrough(tasks, { ...args, takesAdded: true }, env);
      const campaigns = await requireCampaigns(args.campaign, env);
      if (args.json) printJson({ campaigns, jobs: await documentsOf(args.campaign, results, env) });
      else
        print(campaigns.map((campaign) => (campaign.failures ? formatCampaign : formatProgress)(campaign)).join("\n"));
      const allFinished = campaigns.every(({ total, counts }) => counts.finished === total);
      return allFinished && results.every(({ failure }) => !failure) ? 0 : 1;
    }),
});

/** Of all the campaign's tasks, and so also of those that an earlier command has fetched. */
async function documentsOf(campaign: string, results: readonly JobResult[], env: CommandEnv): Promise<object[]> {
  const tasks = await env.broker.summaries({ campaign, signal: env.signal });
  const ended = new Map(results.map((result) => [result.task.id, result]));
  const folders = await fetchedFolders(
    env.configuration.home,
    tasks.filter(({ id }) => !ended.get(id)?.details),
  );
  return tasks.map(({ id, name, parameters, state }) => {
    const { details, failure } = ended.get(id) ?? {};
    return { task: id, name, parameters, state, directory: folders.get(id), ...details, failure };
  });
}
