import type { TaskQuery } from "../../broker/broker.ts";
import { didYouMean } from "../../io/text/suggest.ts";
import type { Campaign } from "../../model/campaign.ts";
import { median } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import { formatDuration } from "../../model/format.ts";
import type { Task } from "../../model/task.ts";
import { MINUTE } from "../../model/time.ts";
import { briefOf } from "../../tracker/record/view.ts";
import type { CommandEnv } from "../command-env.ts";

export const TASKS_PER_PAGE = 2_000;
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

/** The tasks that the search finds, newest first, so that only a page of them need be in memory. */
export async function* pagesOf({ broker }: CommandEnv, query: TaskQuery): AsyncGenerator<readonly Task[]> {
  let before: string | undefined;
  do {
    const page = await broker.tasks({ ...query, before, limit: TASKS_PER_PAGE });
    before = page[TASKS_PER_PAGE - 1]?.id;
    yield page;
  } while (before !== undefined);
}

/** Of the campaign's tasks that have not been cleaned, oldest first. */
export async function briefsOf(campaign: string | undefined, env: CommandEnv): Promise<Task[]> {
  const briefs: Task[] = [];
  for await (const page of pagesOf(env, { campaign, signal: env.signal })) briefs.push(...page.map(briefOf));
  return briefs.reverse();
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
