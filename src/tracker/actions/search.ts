import type { StateCounts } from "../../model/campaign.ts";
import type { TaskSearch } from "../../model/requests.ts";
import { idsOf, isFinal } from "../../model/task.ts";
import type { Call, Services } from "../call/call.ts";
import { findByRefs, findPageByRefs, reload, updatedBy, updatedSince } from "../call/refs.ts";
import { isOwnerWatched } from "../call/roster.ts";
import { namesMatching } from "../campaigns/tallies.ts";
import { followPacks, openPacks } from "../packs/following.ts";
import { placeAgain } from "../placing/place.ts";
import { label, packLabels } from "../record/labels.ts";
import { needsPlace, type TaskRecord } from "../record/record.ts";
import type { TaskFilter } from "../record/store/store.ts";
import { poll } from "../watching/poll.ts";
import { continueStops, recover } from "../watching/recover.ts";
import { continueSegments } from "../watching/segments.ts";

export async function search(call: Call, query: TaskSearch): Promise<TaskRecord[]> {
  const { states, refresh } = query;
  if (!refresh) return select(call, query);
  await recover(call);
  // A task that has not ended may turn out to be in any state.
  const unsure = states && ([...states, "queued", "running", "doubtful"] as const);
  const records = await refreshed(call, await select(call, { ...query, states: unsure }));
  return records.filter(({ state }) => states?.includes(state) ?? true);
}

async function select(call: Call, { refs, campaign, states, limit, before }: TaskSearch): Promise<TaskRecord[]> {
  const { owner } = call;
  const names = campaign === undefined ? undefined : await namesMatching(call, campaign);
  const labels = names?.map((name) => label("campaign", owner, name));
  if (!refs) return findWithoutPacks(call, { owner, labels, states, limit, before });
  const isPaged = limit !== undefined || before !== undefined;
  const named = isPaged ? await findPageByRefs(call, refs, { states, limit, before }) : await findByRefs(call, refs);
  return named.filter(
    (record) => (states?.includes(record.state) ?? true) && (names?.includes(record.campaign) ?? true),
  );
}

async function findWithoutPacks(call: Call, filter: TaskFilter): Promise<TaskRecord[]> {
  const records = await call.repository.find(filter);
  const tasks = records.filter(({ pack }) => !pack);
  if (records.length !== filter.limit || tasks.length === records.length) return tasks;
  return [
    ...tasks,
    ...(await findWithoutPacks(call, { ...filter, limit: records.length - tasks.length, before: records.at(-1)?.id })),
  ];
}

export async function count({ repository }: Services, owner: string): Promise<StateCounts> {
  const counts = await repository.count(owner);
  for await (const packs of repository.pages({
    owner,
    labels: packLabels(owner),
  })) {
    for (const { state } of packs) counts[state] = (counts[state] ?? 0) - 1;
  }
  return Object.fromEntries(Object.entries(counts).filter(([, tasks]) => tasks > 0));
}

export async function refreshed(call: Call, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const packed = records.filter(({ packedIn }) => packedIn);
  if (packed.length === 0) return askSites(call, records);
  await followPacks(call, await askSites(call, await openPacks(call, idsOf(packed))));
  return askSites(call, updatedBy(records, await reload(call, packed)));
}

/** A job that its inputs did not reach is sent again, as it never ran. So is a next segment, where no watcher would. */
async function askSites(call: Call, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const mayRetry = records.some(({ state }) => !isFinal(state)) && (await isOwnerWatched(call));
  const polled = await poll(call, records, mayRetry);
  const resent = updatedSince(records, polled).filter((record) => needsPlace(record) && record.claim);
  await placeAgain(call, resent);
  const continued = mayRetry ? [] : await continueSegments(call, polled);
  return updatedBy(polled, await reload(call, [...resent, ...continued, ...(await continueStops(call, polled))]));
}
