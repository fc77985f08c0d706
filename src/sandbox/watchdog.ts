import type { Signals } from "./protocol.ts";

/** How much more than usual one request may take. */
export interface Allowance {
  /** How many calls into the script the harness may claim time for. */
  readonly calls?: number;
  /** How many things the script may have to look at within a single call. */
  readonly items?: number;
}

const STRETCH_MS = 1000;
const STRETCH_MS_PER_ITEM = 0.05;
const EARNED_MS_PER_CALL = 1;
/** QuickJS does not look for an interruption during its built-in functions, so after this the thread is ended. */
const GRACE_MS = 200;
const TICK_MS = 50;

/**
 * Times one request, until the function that it returns is called. The script spends a credit that each call into it
 * tops up, so a batch of any size passes and a single endless call does not. The credit is CPU time, which a loaded or
 * suspended machine does not use up.
 */
export function watch(signals: Signals, { calls = 0, items = 0 }: Allowance, endThread: () => void): () => void {
  const fullCreditMs = STRETCH_MS + items * STRETCH_MS_PER_ITEM;
  let creditMs = fullCreditMs;
  let claimableCalls = calls;
  let lastCpuMs: number | undefined;

  const timer = setInterval(() => {
    const { user, system } = process.cpuUsage();
    const cpuMs = (user + system) / 1000;
    // The figure covers all threads. The cap keeps a long task on this one from being charged to the script.
    const spentMs = Math.min(cpuMs - (lastCpuMs ?? cpuMs), TICK_MS);
    lastCpuMs = cpuMs;
    if (Atomics.load(signals.running, 0) === 0) return;

    const claimed = Math.min(Atomics.exchange(signals.calls, 0, 0), claimableCalls);
    claimableCalls -= claimed;
    creditMs = Math.min(fullCreditMs, creditMs + claimed * EARNED_MS_PER_CALL - spentMs);
    if (creditMs <= 0) Atomics.store(signals.interrupt, 0, 1);
    if (creditMs <= -GRACE_MS) endThread();
  }, TICK_MS);
  return () => clearInterval(timer);
}
