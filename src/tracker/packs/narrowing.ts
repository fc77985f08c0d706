import { groupBy } from "../../model/collections.ts";
import { failureOf } from "../../model/errors.ts";
import { DAY, MINUTE } from "../../model/time.ts";
import type { Call } from "../call/call.ts";
import { liveAttempt, type TaskRecord } from "../record/record.ts";

// What a queue publishes may promise room for a wide pack that its nodes do not have.

const NARROW = "narrow-queue/";
/** With ARC's own periods, a job may take six minutes to be seen running. */
const PATIENCE_SECONDS = 10 * MINUTE;
const REMEMBERED_SECONDS = DAY;

/** The IDs of the targets that are to get no wide pack for now. */
export async function narrowTargets({ repository, now }: Call): Promise<ReadonlySet<string>> {
  const recent = (await repository.documents(NARROW)).filter(({ value }) => now() - Number(value) < REMEMBERED_SECONDS);
  return new Set(recent.map(({ key }) => key.slice(NARROW.length)));
}

/** The packs that we made wide, and that have long waited where slots are free and no such pack runs. Notes their targets. */
export async function stuckPacks(call: Call, packs: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const widened = packs.filter((record) => record.pack?.isWidened && !record.stop && liveAttempt(record));
  const stuck: TaskRecord[] = [];
  for (const [id, here] of groupBy(widened, (pack) => liveAttempt(pack)?.targetId)) {
    const late = here.filter((pack) => call.now() - (liveAttempt(pack)?.submittedAt ?? 0) > PATIENCE_SECONDS);
    if (late.length === 0 || here.some(({ state }) => state !== "queued")) continue;
    const { grid, repository } = call;
    const targets = await grid
      .discover(late[0]?.brokering?.selection ?? {})
      .then(grid.monitor, (error) => failureOf(error) && []);
    if (!targets.some((target) => target.id === id && target.freeSlots)) continue;
    const stored = (await repository.documents(NARROW + id)).find(({ key }) => key === NARROW + id);
    await repository.putDocument(NARROW + id, call.now(), stored?.version ?? 0);
    call.warn("packs-narrowed", `wide packs do not start at ${id} although it has free slots, so it gets narrow ones`);
    stuck.push(...here);
  }
  return stuck;
}
