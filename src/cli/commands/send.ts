import { formatCount } from "../../model/format.ts";
import { idsOf } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { maxFailuresFlag } from "../flags/brokering.ts";
import { connectionFlags, delegationFlags, jobListFlag } from "../flags/connection.ts";
import { CAMPAIGN_ARGUMENT, requireCampaigns } from "../jobs/campaign.ts";
import { withTaskProgress } from "../jobs/follow.ts";
import { print, printError, printJson } from "../output.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("campaign", { ...CAMPAIGN_ARGUMENT, demandOption: true })
      .options({ ...maxFailuresFlag, ...jobListFlag, ...connectionFlags, ...delegationFlags })
      .example("$0 send scan", "Send what is still held, before you close the laptop"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      const { campaign, maxFailures } = args;
      const { broker, signal } = env;
      const campaigns = await requireCampaigns(campaign, env);
      const held = await broker.tasks({ campaign, states: ["held"], signal });
      const tasks = await withTaskProgress(env, held, () =>
        broker.wait(idsOf(held), { sendNow: true, maxFailures, signal }),
      );
      const left = tasks.filter(
        ({ state, attempts }) => state === "held" || (state === "failed" && !attempts.at(-1)?.uri),
      );
      const sent = tasks.length - left.length;
      if (args.json) printJson({ sent, left: left.length });
      else print(`${formatCount(sent, "job")} sent`);
      if (left.length === 0) return 0;
      const reason = campaigns.find(({ paused }) => paused)?.paused ?? left[0]?.reason;
      printError(`${formatCount(left.length, "job")} could not be sent: ${reason}`);
      return 1;
    }),
});
