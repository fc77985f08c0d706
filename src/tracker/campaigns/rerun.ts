import { sumOf } from "../../model/collections.ts";
import type { Warn } from "../../model/errors.ts";
import { BrokerError } from "../../model/errors.ts";
import { formatCount } from "../../model/format.ts";
import type { RerunChange, RerunReport } from "../../model/rerun.ts";
import { idsOf } from "../../model/task.ts";
import { withThoseLeft } from "../results/fetch.ts";
import { requireChoice } from "./choice.ts";
import type { CampaignHolder, Rerunning } from "./holder.ts";
import type { Plan } from "./plan.ts";
import { planRerun } from "./plan.ts";
/**
 * Brings the campaigns in line with their files as they now are: afterwards each row has one task, which has finished
 * on its values or is to run on them. All is worked out before anything is changed.
 */
export async function rerunCampaigns(holder: CampaignHolder, name: string, options: Rerunning): Promise<RerunReport> {
  const campaigns = await holder.campaigns(name);
  if (campaigns.length === 0) throw new BrokerError("not-found", `no campaign is known as ${name}`);
  const isChoosing = options.cause !== undefined || options.rows !== undefined;
  requireChoice(options, isChoosing ? await holder.summaries(name) : []);
  const plans: Plan[] = [];
  for (const campaign of campaigns) {
    if (campaign.stopping && options.cancelled && !options.preview)
      await awaitStops(holder, campaign.name, options.warn);
    plans.push(await planRerun(holder, campaign.name, options));
  }
  const changes: RerunChange[][] = [];
  for (const { revision, stepChanges, others } of plans) {
    const results = options.preview ? [] : await holder.revise(revision);
    changes.push(
      stepChanges.map((change, index) => ({ ...change, ...results[index] })),
      others,
    );
  }
  return { changes: changes.flat(), outdated: sumOf(plans, ({ outdated }) => outdated) };
}

async function awaitStops(holder: CampaignHolder, campaign: string, warn: Warn): Promise<void> {
  const stopping = (await holder.summaries(campaign)).filter(({ standing }) => standing === "stopping");
  warn({ code: "being-stopped", message: `waiting for ${formatCount(stopping.length, "task")} to stop first` });
  await withThoseLeft(holder, idsOf(stopping), holder.wait);
}
