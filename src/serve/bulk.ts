import { randomUUID } from "node:crypto";
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import type { Assembly } from "../broker/create-broker.ts";
import { unlessMissing } from "../io/disk/files.ts";
import { pause } from "../io/pacing/pause.ts";
import { MEGABYTE } from "../io/text/quantities.ts";
import { isDefined } from "../model/collections.ts";
import { BrokerError, hasCode, messageOf, type Warn } from "../model/errors.ts";
import { isFinal, type TaskResult } from "../model/task.ts";
import { type Clock, MINUTE } from "../model/time.ts";
import { readStored, writeStored } from "./accounts/stored.ts";
import { BULK_ACTIONS, type BulkAction } from "./api/bulk-actions.ts";
import { type Bulk, bulkSchema } from "./api/model.ts";
import type { InputOf } from "./api/operations.ts";
import { bulkRequest } from "./api/requests.ts";
import { tooMany } from "./guard/limits.ts";

/** Actions on more tasks than a request could wait for. Each is stored before it is acknowledged, and outlasts a crash. */
export interface Bulks {
  start(owner: string, request: InputOf<"startBulk">): Promise<Bulk>;
  of(owner: string): Bulk[];
  /** Resolves once the work has stopped, which it does when the service closes. */
  stopped(): Promise<void>;
}

interface Surroundings extends Pick<Assembly, "broker" | "overview"> {
  readonly home: string;
  readonly now: Clock;
  readonly warn: Warn;
  readonly closing: AbortSignal;
}

const workSchema = v.object({
  owner: v.string(),
  options: bulkRequest.entries.options,
  bulk: bulkSchema,
  /** How many tasks of the present step the action applied to, before it began on them. */
  begun: v.optional(v.number()),
});
type Work = v.InferOutput<typeof workSchema>;

const TASKS_PER_STEP = 500;
const MAX_TASKS = 1_000_000;
const MAX_LIST_BYTES = 256 * MEGABYTE;
const MAX_RUNNING_PER_USER = 8;
const PROBLEMS_LISTED = 5;
/** How many of a user's ended actions are listed, and for how long. */
const ENDED_LISTED = 10;
const LISTED_SECONDS = 10 * MINUTE;
const RETRY_SECONDS = 5;

/** Goes on with the actions that an earlier run left unfinished. */
export async function openBulks({ broker, overview, home, now, warn, closing }: Surroundings): Promise<Bulks> {
  const folder = join(home, "service", "bulk");
  /** The list is written once, and the progress after each step. */
  const filesOf = (id: string) => ({ list: join(folder, `${id}.tasks`), progress: join(folder, `${id}.json`) });
  const listed = new Map<string, Bulk[]>();
  const running = new Set<Promise<void>>();

  function of(owner: string): Bulk[] {
    const all = listed.get(owner) ?? [];
    const recent = all.filter(({ endedAt = 0 }) => endedAt > now() - LISTED_SECONDS).slice(-ENDED_LISTED);
    const kept = all.filter((bulk) => bulk.endedAt === undefined || recent.includes(bulk));
    listed.set(owner, kept);
    return kept;
  }

  function applicable(owner: string, action: BulkAction, filter: InputOf<"startBulk">["tasks"]) {
    const states = BULK_ACTIONS[action].filter((state) => filter.states?.includes(state) ?? true);
    // Cancelling begins with the tasks that have not been sent, or they would take the slots that it frees.
    const retired = action === "clean" ? ("too" as const) : undefined;
    const search = { retired, ...filter, states, withoutCleaned: true, newestFirst: action === "cancel" };
    return overview({ owner }, ({ ids }) => ids({ ...search, limit: MAX_TASKS + 1 }));
  }

  function act({ owner, options, bulk }: Work, ids: readonly string[]): Promise<readonly TaskResult[]> {
    const call = { owner, signal: closing };
    if (bulk.action === "cancel") return broker.cancel(ids, call);
    if (bulk.action === "clean") return broker.clean(ids, call);
    if (bulk.action === "rerun") return broker.resubmit(ids, { ...options, ...call });
    return broker.pin(ids, bulk.action === "pin", call);
  }

  /** Gives, for each task to which the action still applied, why it failed, if it did. */
  async function step(work: Work, candidates: string[]): Promise<(string | undefined)[]> {
    const { action } = work.bulk;
    const ids = await applicable(work.owner, action, { ids: candidates });
    // After a crash, those to which it no longer applies are the ones that it had dealt with.
    const earlier = Array<undefined>(Math.max(0, (work.begun ?? 0) - ids.length)).fill(undefined);
    work.begun = earlier.length + ids.length;
    await writeStored(filesOf(work.bulk.id).progress, work);
    const hadEnded = ({ task: { state } }: TaskResult) =>
      action === "cancel" && isFinal(state) && state !== "cancelled";
    try {
      const results = (await act(work, ids)).filter((result) => !hadEnded(result));
      return [...earlier, ...results.map(({ failure }) => failure?.message)];
    } catch (error) {
      if (closing.aborted || !(error instanceof BrokerError) || hasCode(error, "store-failed")) throw error;
      return [...earlier, ...ids.map(() => error.message)];
    }
  }

  async function carryOut(work: Work, ids: readonly string[]): Promise<void> {
    const { bulk } = work;
    const files = filesOf(bulk.id);
    while (bulk.done < ids.length) {
      const some = ids.slice(bulk.done, bulk.done + TASKS_PER_STEP);
      const outcomes = await step(work, some);
      for (const message of outcomes.filter(isDefined)) noteProblem(bulk, message);
      bulk.passedOver += some.length - outcomes.length;
      bulk.done += some.length;
      work.begun = undefined;
      await writeStored(files.progress, work);
    }
    await rm(files.progress, { force: true });
    await rm(files.list, { force: true });
    bulk.endedAt = now();
  }

  /** The user has been told that it will be done, so a full disk or a lost database only delays it. */
  async function persist(work: Work, ids: readonly string[]): Promise<void> {
    while (work.bulk.endedAt === undefined && !closing.aborted) {
      await carryOut(work, ids).catch(async (error) => {
        if (!closing.aborted) warn({ code: "bulk-delayed", message: `${work.bulk.action}: ${messageOf(error)}` });
        await pause(RETRY_SECONDS, closing).catch(() => {});
      });
    }
  }

  function launch(work: Work, ids: readonly string[]): void {
    listed.set(work.owner, [...of(work.owner), work.bulk]);
    // After the acknowledgement has gone out.
    const done = new Promise(setImmediate).then(() => persist(work, ids)).finally(() => running.delete(done));
    running.add(done);
  }

  async function resume(id: string): Promise<void> {
    const work = await readStored(filesOf(id).progress, workSchema);
    const list = await readStored(filesOf(id).list, v.object({ ids: v.array(v.string()) }), MAX_LIST_BYTES);
    if (work && list) launch(work, list.ids);
    else await rm(filesOf(id).list, { force: true });
  }

  for (const name of (await unlessMissing(readdir(folder))) ?? []) {
    const id = /^(.+)\.tasks$/.exec(name)?.[1];
    if (id) await resume(id).catch((error) => warn({ code: "bulk-damaged", message: messageOf(error) }));
  }

  return {
    of,
    async start(owner, { action, tasks, options }) {
      if (of(owner).filter(({ endedAt }) => endedAt === undefined).length >= MAX_RUNNING_PER_USER) {
        throw tooMany(`more than ${MAX_RUNNING_PER_USER} bulk actions at once`);
      }
      const ids = await applicable(owner, action, tasks);
      if (ids.length > MAX_TASKS) throw new BrokerError("limit-exceeded", `more than ${MAX_TASKS} tasks match`);
      const progress = { total: ids.length, done: 0, passedOver: 0, failed: 0, problems: [], startedAt: now() };
      const work = { owner, options, bulk: { id: randomUUID(), action, campaign: tasks.campaign, ...progress } };
      await writeStored(filesOf(work.bulk.id).list, { ids });
      await writeStored(filesOf(work.bulk.id).progress, work);
      launch(work, ids);
      return work.bulk;
    },
    stopped: async () => void (await Promise.all(running)),
  };
}

function noteProblem(bulk: Bulk, message: string): void {
  bulk.failed++;
  const known = bulk.problems.find((problem) => problem.message === message);
  if (known) known.count++;
  else if (bulk.problems.length < PROBLEMS_LISTED) bulk.problems.push({ message, count: 1 });
}
