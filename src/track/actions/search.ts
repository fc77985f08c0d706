import { isFinal } from "../../model/task.ts";
import { isOwnerWatched } from "../../pipeline/place.ts";
import { place } from "../../submit/send.ts";
import type { Session } from "../../tasks/call.ts";
import { needsPlace, type TaskRecord } from "../../tasks/record.ts";
import { findByRefs, findPageByRefs, reload, updatedBy } from "../../tasks/refs.ts";
import { poll } from "../poll.ts";
import { continueStops, recover } from "../recover.ts";
import type { TaskSearch } from "../tracker.ts";

export async function search(session: Session, query: TaskSearch): Promise<TaskRecord[]> {
  const { states, refresh } = query;
  if (!refresh) return select(session, query);
  await recover(session);
  // A task that has not ended may turn out to be in any state.
  const unsure = states && ([...states, "queued", "running", "doubtful"] as const);
  const records = await refreshed(session, await select(session, { ...query, states: unsure }));
  return records.filter(({ state }) => states?.includes(state) ?? true);
}

async function select(session: Session, { refs, states, limit, before }: TaskSearch): Promise<TaskRecord[]> {
  if (!refs) return session.ledger.find({ owner: session.owner, states, limit, before });
  if (limit !== undefined || before !== undefined) return findPageByRefs(session, refs, { states, limit, before });
  return (await findByRefs(session, refs)).filter(({ state }) => states?.includes(state) ?? true);
}

/** Asks the sites. A job that its site gave up on before its upload came is sent again, as it never ran. */
export async function refreshed(session: Session, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const mayRetry = records.some(({ state }) => !isFinal(state)) && (await isOwnerWatched(session));
  const polled = await poll(session, records, mayRetry);
  const resent = updatedSince(records, polled).filter((record) => needsPlace(record) && record.claim);
  await place(session, resent);
  return updatedBy(polled, await reload(session, [...resent, ...(await continueStops(session, polled))]));
}

function updatedSince(before: readonly TaskRecord[], after: readonly TaskRecord[]): TaskRecord[] {
  return after.filter(({ version }, index) => version !== before[index]?.version);
}
