import { pause } from "../../io/pacing/pause.ts";
import type { Campaign } from "../../model/campaign.ts";
import { idsOf } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { type CommandEnv, withBroker } from "../command-env.ts";
import { connectionFlags, jobListFlag } from "../flags/connection.ts";
import { toggle } from "../flags/kinds.ts";
import { CAMPAIGN_ARGUMENT, requireCampaigns, suggestPacking } from "../jobs/campaign.ts";
import { print, printJson } from "../output.ts";
import { withProgress } from "../progress.ts";
import { formatCampaign, formatCampaignList, formatCsv } from "../render/campaigns.ts";

const WATCH_SECONDS = 5;
const CLEAR_SCREEN = "\x1b[H\x1b[J";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("campaign", CAMPAIGN_ARGUMENT)
      .options({
        watch: { ...toggle(undefined, "Keep it up to date until every task has ended"), conflicts: ["csv", "json"] },
        csv: { ...toggle(undefined, "Print a table of every task, for a spreadsheet"), conflicts: "json" },
        ...jobListFlag,
        ...connectionFlags,
      })
      .example("$0 status", "List the campaigns")
      .example("$0 status scan", "Counts by state and site, the time left, and failures by cause")
      .example("$0 status scan --csv > scan.csv", "Every task, with its parameters, times and exit code"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      const { campaign: name } = args;
      for (;;) {
        const campaigns = await withProgress(
          () => "Asking the sites",
          name === undefined
            ? env.broker.campaigns({ refresh: true, signal: env.signal })
            : requireCampaigns(name, env, true),
        );
        if (args.watch && process.stdout.isTTY) process.stdout.write(CLEAR_SCREEN);
        await show(campaigns, args, env);
        if (!args.watch || campaigns.every(({ endedAt }) => endedAt !== undefined)) return 0;
        await pause(WATCH_SECONDS, env.signal);
      }
    }),
});

async function show(
  campaigns: readonly Campaign[],
  { campaign, csv, json }: { readonly campaign?: string; readonly csv?: boolean; readonly json?: boolean },
  env: CommandEnv,
): Promise<void> {
  const { broker, signal, warn } = env;
  const named = campaigns.find(({ name }) => name === campaign);
  if (csv) return print(formatCsv(await broker.summaries({ campaign, signal })).join("\n"));
  if (json) return printJson(named ?? { campaigns });
  if (!named)
    return print(campaigns.length > 0 ? formatCampaignList(campaigns) : "No campaigns; every arcsub starts one");
  print(formatCampaign(named));
  await suggestPacking(named.name, env);
  if (!named.counts.held || named.paused) return;
  const ids = idsOf(await broker.summaries({ campaign, states: ["held"], limit: 1, signal }));
  if (await broker.hasAgent({ ids, signal })) return;
  warn({ code: "no-agent", message: `nothing is sending the held tasks; arcbroker wait ${campaign} does` });
}
