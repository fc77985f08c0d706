import { groupBy, sumOf } from "../../model/collections.ts";
import { failureOf } from "../../model/errors.ts";
import type { Call } from "../call/call.ts";
import { decide } from "../placing/decide.ts";
import { label } from "../record/labels.ts";
import { isUnplaced, type TaskRecord } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import type { RunTally } from "../record/store/store.ts";
import { doubled, GROWING, raisedTo, type Shortage } from "../record/transitions/growing.ts";
import { type Limits, limitsOf } from "../record/transitions/mending.ts";
import { whileUnplaced } from "../record/transitions/placing.ts";

/** Once so many runs of a campaign have been killed at one limit, no other task is sent with it. */
const SEVERAL = 3;
const ASKED = { time: "askedSeconds", memory: "askedMemoryMb" } as const;

/** Gives more to the unsent tasks of these tasks' campaigns, where their siblings have needed it. Gives those that changed. */
export async function raiseSiblings(call: Call, held: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const { repository, owner } = call;
  const changed: TaskRecord[] = [];
  for (const [campaign, some] of groupBy(held.filter(mayGrow), ({ campaign }) => campaign)) {
    const kills = (await repository.summaries?.runs?.(owner, campaign, ["time", "memory"])) ?? [];
    if ((await changesFor(call, some, kills)).length === 0) continue;
    for await (const page of repository.pages({
      owner,
      labels: [label("campaign", owner, campaign)],
      states: ["held"],
    }))
      changed.push(...(await repository.change(await changesFor(call, page.filter(mayGrow), kills))));
  }
  return changed;
}

function mayGrow(record: TaskRecord): boolean {
  return Boolean(record.job.maxWallSeconds || record.job.maxMemoryMb) && isUnplaced(record) && !record.pack;
}

async function changesFor(call: Call, tasks: readonly TaskRecord[], kills: readonly RunTally[]): Promise<Change[]> {
  const changes: Change[][] = [];
  const likenessOf = ({ job, brokering }: TaskRecord): string =>
    JSON.stringify([limitsOf(job), job.maxWallSeconds, job.maxMemoryMb, job.cores, brokering]);
  for (const alike of groupBy(kills.length > 0 ? tasks : [], likenessOf).values()) {
    const [first] = alike;
    if (!first) continue;
    const limits: Limits = { wallSeconds: needed(first, "time", kills), memoryMb: needed(first, "memory", kills) };
    if (!(limits.wallSeconds || limits.memoryMb) || !(await hasQueue(call, raisedTo(first, limits)))) continue;
    changes.push(alike.map((task) => whileUnplaced(task, (record) => raisedTo(record, limits))));
  }
  return changes.flat();
}

/** Absent where the task has enough. */
function needed({ job }: TaskRecord, shortage: Shortage, kills: readonly RunTally[]): number | undefined {
  const [own, ceiling = 0] = [limitsOf(job)[GROWING[shortage].limit], job[GROWING[shortage].ceiling]];
  const killedAt = (amount: number): number =>
    sumOf(kills, (tally) => (tally.fate === shortage && tally[ASKED[shortage]] === amount ? tally.runs : 0));
  let amount = own;
  while (amount && amount < ceiling && killedAt(amount) >= SEVERAL) amount = doubled(amount, ceiling);
  return amount === own ? undefined : amount;
}

/** A task that might do with less must not fail for asking more than any queue has. */
async function hasQueue(call: Call, task: TaskRecord): Promise<boolean> {
  const { brokering } = task;
  if (!brokering) return false;
  try {
    const targets = await call.grid.monitor(await call.grid.discover(brokering.selection));
    const [decision] = await decide(call, [task], targets, { brokering, isPreview: true });
    return decision?.action !== "reject";
  } catch (error) {
    // The task cannot be placed now either, and that is reported.
    return !failureOf(error);
  }
}
