import { withAncestors } from "../files/handover.ts";
import { pause } from "../io/pause.ts";
import { isFinal } from "../model/task.ts";
import { removeLeftovers } from "../submit/leftovers.ts";
import { type Services, withCall } from "../tasks/call.ts";
import { liveAttempt, type TaskRecord } from "../tasks/record.ts";
import { reload, requireByRefs, updatedBy } from "../tasks/refs.ts";
import { whileWaitingFor } from "../tasks/roster.ts";
import { runRound } from "./round.ts";
import type { Caller } from "./tracker.ts";

/** Polling slows down as the wait goes on, so that it adds this share at most to the time waited. */
const PAUSE_PER_SECOND_WAITED = 0.02;

/** A site keeps a dry run waiting for ever. */
function isOver(record: TaskRecord): boolean {
  return isFinal(record.state) || (record.job.dryRun === true && liveAttempt(record)?.phase === "released");
}

export async function waitFor(services: Services, caller: Caller, refs: readonly string[]): Promise<TaskRecord[]> {
  const records = await withCall(services, caller, { role: "visitor" }, (call) => requireByRefs(call, refs));
  const ids = records.map(({ id }) => id);
  return whileWaitingFor(services, ids, () => seeThrough(services, caller, records));
}

async function seeThrough(services: Services, caller: Caller, awaited: TaskRecord[]): Promise<TaskRecord[]> {
  const { waitInterval, interval } = services.settings.tracking;
  const options = { role: "watcher", intervalSeconds: waitInterval, warned: new Set<string>() } as const;
  const beganMs = performance.now();
  let records = awaited;
  let after: string | undefined;
  for (let open = records.filter((record) => !isOver(record)); open.length > 0; ) {
    const grid = (await caller.currentGrid?.()) ?? caller.grid;
    const current = await withCall(services, { ...caller, grid }, options, async (call) => {
      after = await runRound(call, { ids: await withAncestors(call, open), after });
      const reloaded = await reload(call, open);
      if (reloaded.every(isOver)) await removeLeftovers(call, reloaded);
      return reloaded;
    });
    records = updatedBy(records, current);
    open = current.filter((record) => !isOver(record));
    const relaxed = Math.min(interval, (PAUSE_PER_SECOND_WAITED * (performance.now() - beganMs)) / 1000);
    if (open.length > 0) await pause(Math.max(waitInterval, relaxed), caller.signal);
  }
  return records;
}
