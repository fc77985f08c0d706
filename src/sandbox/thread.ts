import { Worker } from "node:worker_threads";
import { packagePath } from "../io/disk/package.ts";
import type { Signals, WorkerSetup } from "./protocol.ts";

export type ThreadKind = Omit<WorkerSetup, "signals">;

/** A thread that starts QuickJS, and then waits for its script. */
export interface Thread {
  readonly worker: Worker;
  readonly signals: Signals;
}

/** Only a command sets this, so the library keeps no global state. */
let spare: (Thread & ThreadKind) | undefined;

/** Starts a thread ahead of need, for the next sandbox of that kind and a little work. It does not keep the process alive. */
export function startSpareThread(kind: ThreadKind): void {
  const thread = { ...startThread({ ...kind, isBrief: true }), ...kind };
  // A spare that fails is dropped, and the fault shows in the thread that is started in its place.
  const drop = (): void => {
    if (spare === thread) spare = undefined;
  };
  thread.worker.on("error", drop).on("exit", drop).unref();
  spare = thread;
}

/** For when the work turns out to be more than a little. While the spare lives, other threads share its slow code. */
export async function endSpareThread(): Promise<void> {
  const thread = spare;
  spare = undefined;
  thread?.worker.ref();
  await thread?.worker.terminate();
}

export function takeThread(kind: ThreadKind): Thread {
  const thread = spare;
  if (!thread || thread.harnessPath !== kind.harnessPath || thread.memoryMb !== kind.memoryMb) return startThread(kind);
  spare = undefined;
  return thread;
}

function startThread(kind: ThreadKind): Thread {
  const signals: Signals = { running: sharedCell(), calls: sharedCell(), interrupt: sharedCell() };
  const workerData: WorkerSetup = { ...kind, signals };
  const worker = new Worker(packagePath("dist", "sandbox-worker.js"), { workerData, env: {}, execArgv: [] });
  return { worker, signals };
}

function sharedCell(): Int32Array {
  return new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
}
