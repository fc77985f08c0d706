import { pause } from "../../io/pacing/pause.ts";
import { formatSome } from "../../model/format.ts";
import { CANCEL_FILE } from "../../sites/launcher/pack.ts";
import type { Call } from "../call/call.ts";
import { answerOf } from "../call/site-client.ts";
import type { TaskRecord } from "../record/record.ts";
import { siteJobOf } from "../record/site-job.ts";
import type { PackLog } from "../record/transitions/packing.ts";
import { logOf } from "./log.ts";

/** pack.sh looks once a second, and gives a program five more to end. */
const LOOKS = 20;
const SECONDS_BETWEEN_LOOKS = 0.5;
/** Each takes a request. */
const MAX_CANCELLED_ALONE = 100;

/**
 * Has a running pack end its cancelled tasks and go on with the others. Gives its log once that shows them ended, and
 * nothing where the pack cannot be reached, or has no others. `members` are those of its tasks that have not ended.
 */
export async function cancelAlone(
  call: Call,
  pack: TaskRecord,
  members: readonly TaskRecord[],
): Promise<PackLog | undefined> {
  const job = pack.state === "running" ? siteJobOf(pack) : undefined;
  const numbers = members.flatMap(({ id, packedIn }) =>
    packedIn?.isCancelled ? (pack.pack?.members.indexOf(id) ?? []) : [],
  );
  if (!job || numbers.length === members.length || numbers.length > MAX_CANCELLED_ALONE) return undefined;
  const { value: isAsked } = await call.sites.ask(job.attempt, async (site) => {
    if (!site.touch || (await site.hidesFiles?.(job.uri, call.signal))) return false;
    // A site that refuses the file is not down, and must still be sent the kill.
    for (const number of numbers)
      if ((await answerOf(site.touch(job.uri, CANCEL_FILE + number, call.signal))).failure) return false;
    return true;
  });
  for (let looks = 0; isAsked && looks < LOOKS; looks++) {
    await pause(SECONDS_BETWEEN_LOOKS, call.signal);
    const log = await logOf(call, job);
    if (numbers.every((number) => log?.get(number)?.endedAt !== undefined)) return log;
  }
  return undefined;
}

export function warnOfNeighbours({ warn }: Call, members: readonly TaskRecord[]): void {
  const names = members.flatMap(({ id, job, state, packedIn }) =>
    state === "running" && !packedIn?.isCancelled ? (job.name ?? id) : [],
  );
  if (names.length === 0) return;
  warn(
    "pack-stopped",
    `here a packed task is stopped with its whole pack, so ${formatSome(names, 5)} will start afresh`,
  );
}
