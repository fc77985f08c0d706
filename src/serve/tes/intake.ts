import { randomUUID } from "node:crypto";
import { hasCode, messageOf } from "../../model/errors.ts";
import type { Task } from "../../model/task.ts";
import type { AuthenticatedRequest, ServiceContext } from "../context.ts";
import type { Ledger } from "./ledger.ts";
import type { Translation } from "./translate.ts";

type Call = AuthenticatedRequest["call"];

/**
 * An engine sends a scatter's tasks one by one, and gives up on a slow reply. So those that come together are submitted
 * together, which reads their image once, and each is answered as soon as it is stored, before any upload.
 */
export interface Intake {
  submit(translation: Translation, call: Call): Promise<Task>;
  /** Waits for the uploads under way. */
  drain(): Promise<void>;
}

interface Arrival {
  readonly translation: Translation;
  resolve(task: Task): void;
  reject(error: unknown): void;
}

const MAX_BATCH = 500;

export function createIntake(ledger: Ledger, { broker, guard, audience, warn }: ServiceContext): Intake {
  const queues = new Map<string, Arrival[]>();
  const submissions = new Set<Promise<unknown>>();

  async function store(batch: readonly Arrival[], call: Call): Promise<readonly Task[]> {
    const { campaign, policy } = batch[0]?.translation ?? {};
    const collection = `tes:${randomUUID()}`;
    // The engine decides when to give up, and would wait for ever on a paused campaign.
    const options = { campaign, policy, collection, maxFailures: Number.MAX_SAFE_INTEGER };
    const jobs = batch.map(({ translation }) => translation.job);
    const selection = await guard.selection({}, call);
    return new Promise((resolve, reject) => {
      const stored: Task[] = [];
      const stopListening = audience.listen(call.owner, (event) => {
        if (event.type !== "task" || event.task.collection !== collection || event.previousState) return;
        if (stored.push(event.task) === jobs.length) resolve(stored);
      });
      const submission = broker
        .submit(jobs, { ...call, ...selection, ...options })
        .then(resolve, (error) => {
          if (stored.length === 0) reject(error);
          // The agent sends on what is stored.
          else if (!call.signal.aborted) warn({ code: "submission-interrupted", message: messageOf(error) });
        })
        .finally(() => submissions.delete(submission))
        .finally(stopListening);
      submissions.add(submission);
    });
  }

  async function answer(batch: readonly Arrival[], call: Call): Promise<void> {
    try {
      const tasks = await store(batch, call);
      const taken = tasks.flatMap((task, index) => (batch[index] ? { ...batch[index], task } : []));
      ledger.add(
        call.owner,
        taken.map(({ task: { id, createdAt }, translation: { task, warnings } }) => [
          id,
          { task, warnings, createdAt },
        ]),
      );
      for (const { resolve, task } of taken) resolve(task);
    } catch (error) {
      const mayBeOneTask =
        batch.length > 1 && hasCode(error, "invalid-input", "not-found", "limit-exceeded", "conflict");
      for (const arrival of batch) await (mayBeOneTask ? answer([arrival], call) : arrival.reject(error));
    }
  }

  async function work(key: string, queue: Arrival[], call: Call): Promise<void> {
    queues.set(key, queue);
    while (queue.length > 0) await answer(queue.splice(0, MAX_BATCH), call);
    queues.delete(key);
  }

  return {
    submit: (translation, call) =>
      new Promise((resolve, reject) => {
        const key = JSON.stringify([call.owner, translation.campaign, translation.policy]);
        const arrival = { translation, resolve, reject };
        if (!queues.get(key)?.push(arrival)) void work(key, [arrival], call);
      }),
    drain: async () => void (await Promise.all(submissions)),
  };
}
