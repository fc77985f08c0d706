import type { Writable } from "node:stream";
import { pause } from "../../io/pacing/pause.ts";
import { BrokerError, failureOf, hasCode } from "../../model/errors.ts";
import { isFinal, type Task } from "../../model/task.ts";
import type { CommandEnv } from "../command-env.ts";

/** One file of a job, and where its text goes. */
export interface Tail {
  open(task: Task): Promise<AsyncIterable<Buffer>>;
  readonly to: Writable;
}

/** Each look reads a file from its start, so the pauses grow with the time that this takes. */
const PAUSE_PER_SECOND_READ = 5;
const LAST_READ_TRIES = 5;

/** Passes on what is added to the files until the task has ended or is doubtful, and gives it as it is then. */
export async function followFiles(
  id: string,
  tails: readonly Tail[],
  { broker, signal, warn, configuration }: CommandEnv,
): Promise<Task> {
  const passed = new Map<Tail, number>();
  async function* unseen(tail: Tail, content: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let position = 0;
    for await (const chunk of content) {
      const added = chunk.subarray(Math.max(0, (passed.get(tail) ?? 0) - position));
      position += chunk.length;
      if (added.length === 0) continue;
      passed.set(tail, position);
      yield added;
    }
  }
  const passOn = async (task: Task, tail: Tail): Promise<unknown> => {
    try {
      for await (const text of unseen(tail, await tail.open(task))) {
        await new Promise((resolve, reject) =>
          tail.to.write(text, (error) => (error ? reject(error) : resolve(undefined))),
        );
      }
      return undefined;
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
      return hasCode(error, "not-found") ? undefined : error;
    }
  };

  for (let uri: string | undefined, lastTries = 0; ; ) {
    const [task] = await broker.tasks({ refs: [id], refresh: true, signal });
    if (!task) throw new BrokerError("not-found", "the job was removed by another command");
    if (task.uri !== uri && passed.size > 0) {
      warn({ code: "job-restarted", message: restartOf(task) });
      passed.clear();
    }
    uri = task.uri;
    const beganMs = performance.now();
    const [error] = uri ? (await Promise.all(tails.map((tail) => passOn(task, tail)))).filter(Boolean) : [];
    if (task.state === "doubtful" || (isFinal(task.state) && !error)) return task;
    if (isFinal(task.state) && ++lastTries === LAST_READ_TRIES) throw error;
    if (error) warn(failureOf(error));
    const readSeconds = (performance.now() - beganMs) / 1000;
    await pause(
      Math.max(configuration.settings.tracking.waitInterval / 2, PAUSE_PER_SECOND_READ * readSeconds),
      signal,
    );
  }
}

function restartOf({ segment }: Task): string {
  return segment ? `this is the output of segment ${segment}` : "the job was started again, and so is its output";
}
