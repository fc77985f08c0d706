import { handOver } from "../files/handover.ts";
import { mapInParallel } from "../io/parallel.ts";
import { isFinal, TASK_STATES } from "../model/task.ts";
import { assign, groupsOf } from "../pipeline/place.ts";
import { deliver } from "../submit/send.ts";
import type { Call } from "../tasks/call.ts";
import { liveAttempt, needsPlace, type TaskRecord } from "../tasks/record.ts";
import { heedExpiry, renewDelegations } from "./credentials.ts";
import { isMovable, move } from "./move.ts";
import { poll } from "./poll.ts";
import { recover } from "./recover.ts";

const AT_SITES = TASK_STATES.filter((state) => !isFinal(state) && state !== "waiting" && state !== "held");
/** The oldest held tasks, and the newest queued ones, that one round puts to the policy. */
const MAX_HELD = 2_000;
const MAX_MOVABLE = 500;

interface Scope {
  /** Without it, all the owner's tasks. */
  readonly ids?: readonly string[];
  /** Where the last round's polling stopped. */
  readonly after?: string;
}

/**
 * Does all that is due for the tasks in scope. A round polls only so many, each site in one go, so that its cost has
 * a bound; it gives the ID after which the next round is to go on, if it did not reach the end.
 */
export async function runRound(call: Call, { ids, after }: Scope): Promise<string | undefined> {
  const { repository, owner, settings } = call;
  const limit = settings.tracking.pollsPerRound;
  await recover(call);

  const atSites = await repository.find({ owner, ids, states: AT_SITES, after, limit, oldestFirst: true });
  const polled = await poll(call, atSites, true);
  await renewDelegations(call, polled);
  heedExpiry(
    call,
    polled.flatMap((record) => liveAttempt(record) ?? []),
  );
  for await (const page of repository.pages({ owner, ids, states: ["waiting"] })) await handOver(call, page);

  const held = await repository.find({ owner, ids, states: ["held"], oldestFirst: true, limit: MAX_HELD });
  const due = held.filter(({ retryAt = 0 }) => retryAt <= call.now());
  const movable = polled.filter((record) => isMovable(call, record)).slice(-MAX_MOVABLE);
  await schedule(call, [...due, ...movable]);

  // Going by the count would stop short wherever a damaged record is left out.
  const last = atSites.at(-1)?.id;
  const rest = last === undefined ? [] : await call.store.find({ owner, ids, states: AT_SITES, after: last, limit: 1 });
  return rest.length > 0 ? last : undefined;
}

async function schedule(call: Call, records: readonly TaskRecord[]): Promise<void> {
  const steps: (() => Promise<void>)[] = [];
  for (const group of groupsOf(records)) {
    const movable = new Map(group.records.filter((record) => !needsPlace(record)).map((record) => [record.id, record]));
    const assignment = await assign(call, { ...group, records: group.records.filter(needsPlace) }, { movable });
    steps.push(
      () => deliver(call, assignment.records),
      () => move(call, assignment.moves),
    );
  }
  await mapInParallel(steps, (step) => step());
}
