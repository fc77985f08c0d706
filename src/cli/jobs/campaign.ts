import { didYouMean } from "../../io/text/suggest.ts";
import type { Campaign } from "../../model/campaign.ts";
import { median } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import { formatDuration } from "../../model/format.ts";
import { MINUTE } from "../../model/time.ts";
import type { CommandEnv } from "../command-env.ts";

const SAMPLE = 50;
const SHORT_SECONDS = MINUTE;

export const CAMPAIGN_ARGUMENT = { type: "string", describe: "A campaign's name; * and ? match several" } as const;

/** The campaigns that the name stands for: at least one. */
export async function requireCampaigns(
  name: string,
  { broker, signal }: CommandEnv,
  refresh = false,
): Promise<readonly Campaign[]> {
  const found = await broker.campaigns({ campaign: name, refresh, signal });
  if (found.length > 0) return found;
  const names = (await broker.campaigns({ signal })).map((campaign) => campaign.name);
  throw new BrokerError("not-found", `no campaign is known as ${name}`, {
    suggestion: didYouMean(name, names) ?? "arcbroker status lists them",
  });
}

/** Says so where a campaign's tasks have proved so short that the sites' overhead outweighs them. */
export async function suggestPacking(campaign: string, { broker, signal, warn }: CommandEnv): Promise<void> {
  const sample = await broker.summaries({ campaign, states: ["finished"], limit: SAMPLE, signal });
  const runs = sample.flatMap(({ startedAt, endedAt, isPacked }) =>
    startedAt && endedAt && !isPacked ? endedAt - startedAt : [],
  );
  if (runs.length < SAMPLE || median(runs) >= SHORT_SECONDS) return;
  const message = `these jobs take about ${formatDuration(median(runs))} each; next time, arcsub --pack will get them through sooner`;
  warn({ code: "worth-packing", message });
}
