import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { maxFailuresFlag } from "../flags/brokering.ts";
import { connectionFlags, delegationFlags, jobListFlag } from "../flags/connection.ts";
import { value } from "../flags/kinds.ts";
import { goingAwayFlags } from "../flags/watching.ts";
import { CAMPAIGN_ARGUMENT, requireCampaigns } from "../jobs/campaign.ts";
import { detach, outlastHangUp } from "../jobs/detach.ts";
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
      const tasks = await env.broker.tasks({ campaign: args.campaign, signal: env.signal });
      const results = await seeThrough(tasks.toReversed(), { ...args, takesAdded: true }, env);
      const campaigns = await requireCampaigns(args.campaign, env);
      const jobs = results.map(({ task: { id, job, state }, details, failure }) => ({
        task: id,
        name: job.name,
        state,
        ...details,
        failure,
      }));
      if (args.json) printJson({ campaigns, jobs });
      else
        print(campaigns.map((campaign) => (campaign.failures ? formatCampaign : formatProgress)(campaign)).join("\n"));
      const allFinished = campaigns.every(({ total, counts }) => counts.finished === total);
      return allFinished && results.every(({ failure }) => !failure) ? 0 : 1;
    }),
});
