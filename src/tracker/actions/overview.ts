import type { Campaign, ProgressPoint, StateCounts, TaskSummary } from "../../model/campaign.ts";
import type { AvoidedSite } from "../../model/decision.ts";
import { BrokerError } from "../../model/errors.ts";
import { Avoidance } from "../../rank/host/avoidance.ts";
import type { Call } from "../call/call.ts";
import { requireSummaries } from "../call/call.ts";
import { progressOf } from "../campaigns/progress.ts";
import { talliesOf } from "../campaigns/tallies.ts";
import { type ResultFile, resultsOf } from "../results/archive.ts";
import { evidenceOf } from "../watching/blame.ts";
import { detailsOf, failuresOf, filterOf, outlineOf, type SummarySearch, summaries } from "./campaigns.ts";

/** What a page needs to know of very many tasks. All but the results comes from the store, and asks no site. */
export interface Overview {
  summaries(search: SummarySearch): Promise<readonly TaskSummary[]>;
  ids(search: SummarySearch): Promise<readonly string[]>;
  /** `cleaned` counts those among the others that have been cleaned away. */
  count(search: SummarySearch): Promise<{ counts: StateCounts; cleaned: StateCounts }>;
  progress(name: string): Promise<{ campaign: Campaign; points: ProgressPoint[] }>;
  /** Among the sites that have had the owner's jobs. */
  avoided(): Promise<AvoidedSite[]>;
  /** Asks the sites as it is read, so it must be read before the call ends. */
  results(search: SummarySearch): AsyncIterable<ResultFile>;
}

export function overviewOf(call: Call): Overview {
  return {
    summaries: (search) => summaries(call, search),
    ids: async (search) => requireSummaries(call).ids(await filterOf(call, search)),
    async count(search) {
      const found = await requireSummaries(call).count(await filterOf(call, search));
      return {
        counts: Object.fromEntries(found.map(({ state, tasks }) => [state, tasks])),
        cleaned: Object.fromEntries(found.flatMap(({ state, cleaned }) => (cleaned > 0 ? [[state, cleaned]] : []))),
      };
    },
    async progress(name) {
      const tallies = (await talliesOf(call, name)).get(name);
      if (!tallies) throw new BrokerError("not-found", `there is no campaign named ${name}`);
      const failures = await failuresOf(call, name, tallies);
      const campaign = { ...(await outlineOf(call, name, tallies)), ...(await detailsOf(call, name)), failures };
      return { campaign, points: await progressOf(call, campaign) };
    },
    avoided: () => avoidedSites(call),
    async *results(search) {
      yield* resultsOf(call, await filterOf(call, search));
    },
  };
}

async function avoidedSites(call: Call): Promise<AvoidedSite[]> {
  const { outcomes, live } = await evidenceOf(call);
  const avoidance = new Avoidance();
  for (const outcome of outcomes) avoidance.learn(outcome);
  const sites = [...new Set(outcomes.flatMap(({ owner, site }) => (owner === call.owner ? site : [])))];
  const places = sites.map((site) => ({ site, figures: {} }));
  return avoidance
    .rowsFor(places, () => live, call.now())
    .filter(({ owner = call.owner }) => owner === call.owner)
    .map(({ index, reason: { code, message }, until }) => ({ site: String(sites[index]), code, message, until }));
}
