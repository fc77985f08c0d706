import type { EpochSeconds } from "../model/time.ts";

/** An ES module that somebody else wrote. */
export interface Script {
  /** Names it in errors, such as `policy "sieve"`. */
  readonly label: string;
  readonly file: string;
  readonly source: string;
  /** All that it may import: sources by specifier. */
  readonly modules?: Readonly<Record<string, string>>;
}

/** What the sandbox offers to a harness, and keeps from the script. */
export interface Controls {
  /** Sets what `Date` says. */
  setClock(now: EpochSeconds): void;
  /** Restarts `Math.random`. */
  seed(seed: number): void;
  /** Counts calls into the script, each of which earns it more time. */
  countCalls(calls: number): void;
}

/** Code of ours that runs beside the script, so that a million calls into it need not each cross a thread. */
export type Harness = (script: Readonly<Record<string, unknown>>, controls: Controls) => object;

/** The script is not part of it, but the first message, so that a thread can start before its script is known. */
export interface WorkerSetup {
  /** The path of a bundled program whose default export is a `Harness`. */
  readonly harnessPath?: string;
  readonly memoryMb: number;
  /** Makes QuickJS cheaper to start and to end, and slower to run. */
  readonly isBrief?: boolean;
  readonly signals: Signals;
}

/** One-cell views of memory that both threads share, since a busy worker reads no messages. */
export interface Signals {
  /** 1 while the worker runs code that the script can influence. */
  readonly running: Int32Array;
  /** Calls into the script since the watchdog last looked. */
  readonly calls: Int32Array;
  /** 1 once the script is out of time. */
  readonly interrupt: Int32Array;
}

export interface Fault {
  readonly kind: "thrown" | "time" | "memory" | "crash";
  readonly message: string;
  readonly stack?: string;
}

/** The worker answers once when it has loaded the script, and then once for each request. */
export type Reply = { readonly json: string } | { readonly fault: Fault };
