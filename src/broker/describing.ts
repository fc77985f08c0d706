import { resolve } from "node:path";
import { jobsOfRecipe, openRecipe } from "../describe/recipe.ts";
import { requireCampaignName } from "../model/campaign.ts";
import type { Broker } from "./broker.ts";
import { withFinder } from "./finding.ts";
import type { CampaignAccess } from "./rerunning.ts";
import type { StorageAccess } from "./storage.ts";
import { TERMS, termsOf } from "./terms.ts";

/** The same for a broker of one's own and for a service's, as the files are on this machine. */
export function describeOn(
  broker: Pick<Broker, "summaries">,
  access: Pick<CampaignAccess, "recipes">,
  storage: StorageAccess,
): Broker["describe"] {
  return async (given, options = {}) => {
    const { owner, credentials, signal } = options;
    const call = { owner, credentials, signal };
    const { campaign, partial } = termsOf(TERMS.describe, options);
    const directory = resolve(storage.configuration.directory, given.directory ?? ".");
    return withFinder({ ...storage, ...call }, async (find) => {
      const opened = await openRecipe({ ...given, directory }, find);
      const { recipe, members } = opened;
      if (campaign === undefined) return { ...(await jobsOfRecipe(recipe, members, find)), recipe, known: [] };
      requireCampaignName(campaign);
      const { whatIsLacking } = await import("../tracker/campaigns/lacking.ts");
      const summaries = (name: string) => broker.summaries({ campaign: name, retired: "too", ...call });
      const recipes = await access.recipes(campaign, call);
      return whatIsLacking(opened, { campaign, partial, recipes, summaries, find, signal });
    });
  };
}
