import pLimit from "p-limit";
import { chunksOf, groupBy } from "../../model/collections.ts";
import { failureOf, messageOf } from "../../model/errors.ts";
import type { JobStatus } from "../../model/status.ts";
import { isFinal, type Task } from "../../model/task.ts";
import { DAY, MINUTE } from "../../model/time.ts";
import { MAX_IDS_PER_MESSAGE } from "../protocol/messages.ts";
import type { ProviderContext } from "./context.ts";
import type { ForwardedJob, JobKey } from "./register.ts";

/** Turns released jobs into tasks, and keeps the register in step with those. Every step is safe to repeat. */
export interface Dispatch {
  /** Carries out what the register says is wanted of the job. It never rejects: `catchUp` tries again. */
  advance(key: JobKey): Promise<void>;
  observe(key: JobKey, task: Task): void;
  /** Finishes what a crash or a failure left undone, and drops what consumers have abandoned. */
  catchUp(): Promise<void>;
  /** Resolves once no step is under way. */
  idle(): Promise<void>;
}

const SUBMISSIONS_AT_ONCE = 8;
const TURNAROUNDS_KEPT = 100;
const RELEASE_WAIT_SECONDS = DAY;
/** For how long a job waits for our sites to answer, before the consumer is told to send it elsewhere. */
const SUBMISSION_WAIT_SECONDS = 10 * MINUTE;
const ENDED_LIFE_SECONDS = 30 * DAY;

export function createDispatch({
  network: { now },
  backend,
  register,
  inbox,
  turnarounds,
  warn,
}: ProviderContext): Dispatch {
  const steps = new Map<string, Promise<void>>();
  const inTurn = pLimit(SUBMISSIONS_AT_ONCE);
  const nameOf = ({ peer, id }: JobKey): string => `${peer}/${id}`;
  const end = (key: JobKey, ending: JobStatus): void =>
    void register.update(key, { ending: { ...ending, endedAt: now() }, endedAt: now() });

  function observe(key: JobKey, task: Task): void {
    const known = register.get(key);
    const hasEnded = isFinal(task.state);
    if (!known || (known.taskId === task.id && hasEnded === (known.endedAt !== undefined))) return;
    register.update(key, { taskId: task.id, endedAt: hasEnded ? now() : undefined });
    if (task.state !== "finished") return;
    const seconds = Math.max(0, (task.attempts.at(-1)?.endedAt ?? now()) - (known.releasedAt ?? known.createdAt));
    turnarounds.set("", [...(turnarounds.get("") ?? []), seconds].slice(-TURNAROUNDS_KEPT));
  }

  async function submit(forwarded: ForwardedJob): Promise<Task | undefined> {
    const { peer, id, ticket, job, selection, releasedAt = 0 } = forwarded;
    const tasks = backend.tasksOf(peer);
    if (register.get(forwarded)?.isCancelled) return tasks.submitted(ticket);
    try {
      return await tasks.submit(job, { key: ticket, id, selection });
    } catch (error) {
      const { code, message } = failureOf(error);
      // The failure may have come after the task was stored.
      const task = await tasks.submitted(ticket);
      const mayPass = code === "unreachable" && now() - releasedAt < SUBMISSION_WAIT_SECONDS;
      if (!task && !mayPass)
        end(forwarded, { state: "Failed", rawState: "REJECTED", blame: "site", errors: [message] });
      return task;
    }
  }

  async function step(key: JobKey): Promise<void> {
    const before = register.get(key);
    if (!before || before.endedAt !== undefined) return;
    const task = before.releasedAt && !before.taskId ? await inTurn(() => submit(before)) : undefined;
    if (task) observe(key, task);

    const after = register.get(key);
    if (!after?.isCancelled || after.endedAt !== undefined) return;
    if (after.taskId) await backend.tasksOf(key.peer).act("cancel", [after.taskId]);
    else end(key, { state: "Killed", rawState: "KILLED" });
  }

  function advance(key: JobKey): Promise<void> {
    const name = nameOf(key);
    const next = (steps.get(name) ?? Promise.resolve())
      .then(() => step(key))
      .catch((error) => {
        const isShutdown = error instanceof Error && error.name === "AbortError";
        if (!isShutdown) warn({ code: "peer-job-stalled", message: `job ${name}: ${messageOf(error)}` });
      })
      .finally(() => steps.get(name) === next && steps.delete(name));
    steps.set(name, next);
    return next;
  }

  async function observeAll(peer: string, forwardedJobs: readonly ForwardedJob[]): Promise<void> {
    const found = await backend.tasksOf(peer).get(forwardedJobs.flatMap(({ taskId }) => taskId ?? []));
    const tasks = new Map(found.map((task) => [task.id, task]));
    for (const forwarded of forwardedJobs) {
      const task = tasks.get(forwarded.taskId ?? "");
      if (!task) register.update(forwarded, { endedAt: now() });
      else if (isFinal(task.state)) observe(forwarded, task);
    }
  }

  async function expire(): Promise<void> {
    for (const forwarded of register.open()) {
      if (forwarded.releasedAt || now() - forwarded.createdAt < RELEASE_WAIT_SECONDS) continue;
      end(forwarded, { state: "Failed", rawState: "EXPIRED", neverStarted: true, errors: ["it was never released"] });
    }
    for (const old of register.endedBefore(now() - ENDED_LIFE_SECONDS)) {
      const tasks = backend.tasksOf(old.peer);
      for (const { id } of await tasks.get(old.taskId ? [old.taskId] : [])) await tasks.act("clean", [id]);
      register.remove(old);
    }
  }

  return {
    advance,
    observe,
    async catchUp() {
      const open = register.open();
      const isBehind = ({ releasedAt, taskId, isCancelled }: ForwardedJob) => isCancelled || (releasedAt && !taskId);
      for (const behind of open.filter(isBehind)) if (!steps.has(nameOf(behind))) void advance(behind);
      const submitted = open.filter(({ taskId }) => taskId);
      for (const [peer, all] of groupBy(submitted, ({ peer }) => peer)) {
        for (const some of chunksOf(all, MAX_IDS_PER_MESSAGE)) await observeAll(peer, some);
      }
      await expire();
      // A task has its own copy of its inputs.
      await inbox.sweep(() => new Set(register.open().flatMap(({ ticket, taskId }) => (taskId ? [] : ticket))));
    },
    async idle() {
      while (steps.size > 0) await Promise.all(steps.values());
    },
  };
}
