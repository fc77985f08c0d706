import { didYouMean } from "../../io/suggest.ts";
import type { Campaign } from "../../model/campaign.ts";
import { BrokerError } from "../../model/errors.ts";
import type { CommandEnv } from "../command-env.ts";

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
