import { mapInParallel } from "../../io/pacing/parallel.ts";
import type { Campaign, FailureGroup, TaskSummary } from "../../model/campaign.ts";
import { byId, chunksOf } from "../../model/collections.ts";
import { failureOf } from "../../model/errors.ts";
import { idsOf, OPEN_STATES } from "../../model/task.ts";
import type { Call } from "../call/call.ts";
import { requireSummaries } from "../call/call.ts";
import { findByRefs } from "../call/refs.ts";
import { isOwnerWatched, watchersOf } from "../call/roster.ts";
import { stragglersAmong } from "../campaigns/stragglers.ts";
import { byCause, campaignOf, namesMatching, pauseOf, talliesOf, tasksIn } from "../campaigns/tallies.ts";
import { MAX_RUNNING_READ, RUNS_SAMPLED, timeLeftOf } from "../campaigns/time-left.ts";
import { campaignUsageOf, remedyFor } from "../campaigns/usage.ts";
import type { SummaryFilter, Tally } from "../record/store/store.ts";
import { summaryOf } from "../record/summary.ts";
import { noteErrorTails } from "../results/error-tails.ts";
import { firstExpiry, overdueIn } from "../results/expiry.ts";
import { filesOf } from "../results/source.ts";
import { recover } from "../watching/recover.ts";
import { refreshed } from "./search.ts";

export interface CampaignSearch {
  /** A name, or a pattern with `*` and `?`. */
  readonly campaign?: string;
  readonly refresh?: boolean;
}

export interface SummarySearch extends Omit<SummaryFilter, "owner" | "campaigns">, Pick<CampaignSearch, "campaign"> {}

const CAUSES_LISTED = 10;
const ROWS_LISTED = 50;
const SEGMENTED_LISTED = 20;
export const EXAMPLES_PER_CAUSE = 3;
const POLLS_PER_PAGE = 1_000;

/** Newest first. */
export async function campaigns(call: Call, { campaign: name, refresh }: CampaignSearch): Promise<Campaign[]> {
  if (refresh && !(await isOwnerWatched(call))) await askSites(call, name);
  if (refresh && name) for (const each of await namesMatching(call, name)) await confirmExpiry(call, each);
  const found: Campaign[] = [];
  for (const [each, tallies] of await talliesOf(call, name)) {
    const failures = each === name ? await withErrorTails(call, await failuresOf(call, each, tallies)) : undefined;
    const watchers = name === undefined ? undefined : await watchersOf(call, each);
    const expiresAt = each === name ? await firstExpiry(call, each) : undefined;
    const details = each === name ? await detailsOf(call, each) : undefined;
    found.push({ ...(await outlineOf(call, each, tallies)), ...details, failures, watchers, expiresAt });
  }
  return found.sort((a, b) => b.createdAt - a.createdAt);
}

/** All but its failures. */
export async function outlineOf(call: Call, name: string, tallies: readonly Tally[]): Promise<Campaign> {
  return {
    ...campaignOf(name, tallies, call.now()),
    secondsLeft: await timeLeftOf(call, name, tallies),
    paused: await pauseNow(call, name, tallies),
  };
}

/** What is said only of a campaign that is asked for by name, and needs no site. */
export async function detailsOf(
  call: Call,
  campaign: string,
): Promise<Pick<Campaign, "usage" | "stragglers" | "segmented">> {
  const running = await summaries(call, { campaign, states: ["running"], limit: MAX_RUNNING_READ });
  const limit = running.length > 0 ? RUNS_SAMPLED : 0;
  const finished = await summaries(call, { campaign, states: ["finished"], limit, newestFirst: true });
  const open = await summaries(call, { campaign, states: OPEN_STATES, limit: SEGMENTED_LISTED });
  const segmented = open.filter(({ segment }) => segment);
  return {
    usage: campaignUsageOf((await requireSummaries(call).runs?.(call.owner, campaign)) ?? []),
    stragglers: stragglersAmong(running, finished, call.now()),
    segmented: segmented.length > 0 ? segmented : undefined,
  };
}

export async function summaries(call: Call, query: SummarySearch): Promise<readonly TaskSummary[]> {
  return requireSummaries(call).find(await filterOf(call, query));
}

export async function filterOf(call: Call, { campaign, search, ...rest }: SummarySearch): Promise<SummaryFilter> {
  const campaigns = campaign === undefined ? undefined : await namesMatching(call, campaign);
  const [known] = search?.includes("://") ? await findByRefs(call, [search]) : [];
  return { ...rest, owner: call.owner, campaigns, search: known?.id ?? search };
}

/** About as many tasks as one round of the agent would. */
async function askSites(call: Call, campaign?: string): Promise<void> {
  await recover(call);
  const limit = call.settings.tracking.pollsPerRound;
  const due = await summaries(call, { campaign, states: ["queued", "running", "doubtful"], limit: limit + 1 });
  if (due.length > limit) {
    call.warn(
      "partly-refreshed",
      `only the oldest ${limit} jobs at sites were asked about; arcbroker wait follows all`,
    );
  }
  // A task between two segments is held.
  const held = await summaries(call, { campaign, states: ["held"], limit: SEGMENTED_LISTED });
  const asked = [...due.slice(0, limit), ...held.filter(({ checkpoint }) => checkpoint)];
  for (const page of chunksOf(asked, POLLS_PER_PAGE)) {
    await refreshed(call, await call.repository.find({ ids: idsOf(page) }));
  }
}

/** Asks for the results whose time is up, which fails the tasks that have lost theirs. Only a listing tells of a packed one. */
async function confirmExpiry(call: Call, campaign: string): Promise<void> {
  for await (const overdue of overdueIn(call, campaign)) {
    await refreshed(
      call,
      overdue.filter(({ packing }) => !packing),
    );
    const packed = overdue.filter(({ packing }) => packing);
    await mapInParallel(
      packed,
      (record) => filesOf(call, record).catch(failureOf),
      call.settings.tracking.transfersPerSite,
    );
  }
}

async function pauseNow(call: Call, campaign: string, tallies: readonly Tally[]): Promise<string | undefined> {
  if (!["held", "failed"].every((state) => tallies.some((tally) => tally.state === state))) return undefined;
  const [held] = await call.repository.find({
    ids: idsOf(await summaries(call, { campaign, states: ["held"], limit: 1 })),
  });
  return pauseOf(tallies, held?.maxFailures);
}

/** With only those ends of standard error that are in the store. */
export function failuresOf(call: Call, campaign: string, tallies: readonly Tally[]): Promise<FailureGroup[]> {
  return mapInParallel(byCause(tallies).slice(0, CAUSES_LISTED), async ([cause, alike]) => {
    const first = await summaries(call, { campaign, states: ["failed", "blocked"], cause, limit: ROWS_LISTED });
    return {
      cause,
      count: tasksIn(alike),
      sites: [...new Set(alike.flatMap(({ site }) => site ?? []))],
      rows: first.map(({ row }) => row),
      examples: first.slice(0, EXAMPLES_PER_CAUSE),
      remedy: remedyFor(first),
    };
  });
}

async function withErrorTails(call: Call, groups: readonly FailureGroup[]): Promise<FailureGroup[]> {
  const examples = groups.flatMap((group) => group.examples);
  const unread = examples.filter(({ errorTail, isCleaned }) => errorTail === undefined && !isCleaned);
  const noted = byId(
    (await noteErrorTails(call, await call.repository.find({ ids: idsOf(unread) }))).map((record) => summaryOf(record)),
  );
  return groups.map((group) => ({ ...group, examples: group.examples.map((each) => noted.get(each.id) ?? each) }));
}
