import { resolve } from "node:path";
import { prepareJobs } from "../describe/prepare.ts";
import { validate } from "../io/text/validate.ts";
import type { FindFiles, Recipe } from "../model/recipe.ts";
import type { SiteSelection } from "../model/selection.ts";
import type { CampaignHolder, Rerunning } from "../tracker/campaigns/holder.ts";
import type { Revision, StepResult } from "../tracker/campaigns/revision.ts";
import type { Broker, CallOptions, RerunOptions } from "./broker.ts";
import type { Configuration } from "./configuration.ts";
import { withFinder } from "./finding.ts";
import { firstVersionRecipe, wasRecipeSent } from "./recipes.ts";
import type { StorageAccess } from "./storage.ts";
import { nameSchema, TERMS, termsOf } from "./terms.ts";
/** What a broker has besides its public methods, so that its campaigns can be rerun. */
export interface CampaignAccess {
  recipes(campaign: string, call: CallOptions): Promise<ReadonlyMap<string, Recipe>>;
  /** `defaultSites` are for the tasks of a batch of which it is no longer known where it was sent. */
  revise(revision: Revision, options: RerunOptions, defaultSites?: SiteSelection): Promise<readonly StepResult[]>;
}

/** The same for a broker of one's own, for a service's, and within the service. They differ in where the files are. */
export function rerunOn(
  broker: Pick<Broker, "campaigns" | "summaries" | "tasks" | "wait">,
  access: CampaignAccess,
  { readingOf, warn, storage }: Pick<Rerunning, "readingOf" | "warn"> & { readonly storage?: StorageAccess },
): Broker["rerun"] {
  return async (name, options = {}) => {
    const { owner, credentials, signal, policy } = options;
    const call = { owner, credentials, signal };
    const holder: CampaignHolder = {
      campaigns: (campaign) => broker.campaigns({ campaign, refresh: true, ...call }),
      summaries: (campaign) => broker.summaries({ campaign, retired: "too", ...call }),
      tasks: (search) => broker.tasks({ ...search, ...call }),
      wait: (ids) => broker.wait(ids, call),
      recipes: (campaign) => access.recipes(campaign, call),
      revise: (revision) => access.revise(revision, { ...call, policy }),
    };
    const { rerunCampaigns } = await import("../tracker/campaigns/rerun.ts");
    const terms = { ...termsOf(TERMS.rerun, options), readingOf, signal, warn };
    const rerun = (find?: FindFiles) =>
      rerunCampaigns(holder, validate(nameSchema, name, "campaign"), { ...terms, find });
    return storage ? withFinder({ ...storage, ...call }, rerun) : rerun();
  };
}

/** Reads from this machine's disk. A service gives no paths of its own, and its word for ours is not taken. */
export function readingHere(
  { home, directory: current }: Configuration,
  { isRemote }: { isRemote: boolean },
): Rerunning["readingOf"] {
  return async (batch, stored) => {
    // It came to a service as text, and its inputs as uploads.
    if (stored && stored.directory === undefined) return undefined;
    const isTrusted = stored && (!isRemote || wasRecipeSent(home, stored));
    const recipe = isTrusted ? stored : await firstVersionRecipe(home, batch);
    const directory = recipe?.directory ?? current;
    return {
      recipe,
      hasOriginals: !isRemote,
      pathOf: (path) => resolve(directory, path),
      prepare: (jobs) => prepareJobs(jobs, directory),
    };
  };
}
