import type { TaskSummary } from "../../src/model/campaign.ts";
import { chunksOf } from "../../src/model/collections.ts";
import type { RequestOf } from "../../src/serve/api/operations.ts";
import { ask } from "./service.ts";

/** The most tasks that the page lists in order to count or pick among them. */
export const MOST_LISTED = 10_000;
const PAGE = 1000;
/** A request's head may have 16 kB. */
const IDS_IN_A_QUERY = 200;

export async function allMatching(filter: RequestOf<"summaryCounts">, signal?: AbortSignal): Promise<TaskSummary[]> {
  if (filter.ids && filter.ids.length > IDS_IN_A_QUERY) {
    const parts = chunksOf(filter.ids, IDS_IN_A_QUERY).map((ids) => allMatching({ ...filter, ids }, signal));
    return (await Promise.all(parts)).flat();
  }
  const found: TaskSummary[] = [];
  let after: string | undefined;
  do {
    const { summaries, next } = await ask("GET /summaries", { ...filter, after, limit: PAGE }, { signal });
    found.push(...summaries);
    after = next;
  } while (after);
  return found;
}
