import { isFinal, TASK_STATES } from "../../model/task.ts";
import { handOver } from "../inputs/handover.ts";
import { mapInParallel } from "../parallel.ts";
import { assign, groupsOf } from "../place/assign.ts";
import { deliver } from "../place/deliver.ts";
import { needsPlace, type TaskRecord } from "../records/record.ts";
import { idsOf } from "../records/refs.ts";
import type { Session } from "../session.ts";
import type { TaskFilter } from "../store/store.ts";
import { isMovable, move } from "../watch/move.ts";
import { poll } from "../watch/poll.ts";
import { recover } from "../watch/recover.ts";
import { announceExpiry, renewDelegations } from "./credentials.ts";

const AT_SITES = TASK_STATES.filter((state) => !isFinal(state) && state !== "waiting" && state !== "held");
/** The oldest held tasks, and the newest queued ones, that one round puts to the policy. */
const MAX_HELD = 5_000;
const MAX_MOVABLE = 2_000;

/** Does all that is due for the owner's tasks, or for those among them that `ids` names. */
export async function runRound(session: Session, ids?: readonly string[]): Promise<void> {
  const { ledger, owner } = session;
  const scope = (...states: NonNullable<TaskFilter["states"]>): TaskFilter => ({ owner, ids, states });
  const hasTimeToSend = announceExpiry(session);
  await recover(session);

  let movable: TaskRecord[] = [];
  for await (const page of ledger.pages(scope(...AT_SITES))) {
    const polled = await poll(session, page, true);
    await renewDelegations(session, polled);
    movable = [...movable, ...polled.filter((record) => isMovable(session, record))].slice(-MAX_MOVABLE);
  }
  for await (const page of ledger.pages(scope("waiting"))) await handOver(session, page);
  if (!hasTimeToSend) return;

  const held = await ledger.find({ ...scope("held"), oldestFirst: true, limit: MAX_HELD });
  const due = held.filter(({ retryAt = 0 }) => retryAt <= session.now());
  await schedule(session, [...due, ...movable]);
}

async function schedule(session: Session, records: readonly TaskRecord[]): Promise<void> {
  const steps: (() => Promise<void>)[] = [];
  for (const group of groupsOf(records)) {
    const movable = new Set(idsOf(group.records.filter((record) => !needsPlace(record))));
    const assignment = await assign(session, { ...group, records: group.records.filter(needsPlace) }, { movable });
    steps.push(
      () => deliver(session, assignment.records),
      () => move(session, assignment.moves),
    );
  }
  await mapInParallel(steps, (step) => step());
}
