import { BrokerError, messageOf } from "../model/errors.ts";
import { errorOf } from "./fault.ts";
import type { Fault, Reply, Script } from "./protocol.ts";
import { takeThread } from "./thread.ts";
import { type Allowance, watch } from "./watchdog.ts";

export interface SandboxOptions {
  readonly script: Script;
  /** Without a harness, calls go straight to the functions that the script exports. */
  readonly harnessPath?: string;
  readonly memoryMb?: number;
}

/** One script in QuickJS, on a thread of its own. An idle sandbox does not keep the process alive. */
export interface Sandbox {
  /**
   * Arguments and result travel as JSON, and the caller must validate the result. Every fault of the script's is a
   * `policy-failed` error; after any but a plain exception, later calls fail in the same way.
   */
  call(name: string, args: readonly unknown[], allowance?: Allowance): Promise<unknown>;
  close(): Promise<void>;
}

/** Reading a long request is not the script's fault. */
const CHARACTERS_PER_ITEM = 100;
const OUT_OF_TIME: Fault = { kind: "time", message: "" };

export async function openSandbox({ script, harnessPath, memoryMb = 64 }: SandboxOptions): Promise<Sandbox> {
  const { worker, signals } = takeThread({ harnessPath, memoryMb });
  let deliver = (_reply: Reply): void => {};
  let endedBy: BrokerError | undefined;

  worker.on("message", (reply: Reply) => deliver(reply));
  worker.on("error", (error) => deliver({ fault: { kind: "crash", message: messageOf(error) } }));
  worker.on("exit", () => {
    const fault: Fault = { kind: "crash", message: "its thread ended" };
    deliver({ fault });
    endedBy ??= errorOf(fault, script, memoryMb);
  });
  worker.postMessage(script);
  worker.unref();

  async function end(reason: BrokerError): Promise<void> {
    endedBy ??= reason;
    await worker.terminate();
  }

  async function nextResult(allowance: Allowance): Promise<unknown> {
    const stopWatching = watch(signals, allowance, () => deliver({ fault: OUT_OF_TIME }));
    const reply = await new Promise<Reply>((resolve, reject) => {
      // Decided on arrival: a thread's last reply and its end can come in the same tick.
      deliver = (arrived) => (endedBy ? reject(endedBy) : resolve(arrived));
    }).finally(stopWatching);
    const interrupted = Atomics.load(signals.interrupt, 0) === 1;
    if ("json" in reply && !interrupted) return JSON.parse(reply.json).result;

    const reported = "fault" in reply ? reply.fault : OUT_OF_TIME;
    const fault = interrupted ? { ...OUT_OF_TIME, stack: reported.stack } : reported;
    const error = errorOf(fault, script, memoryMb);
    if (fault.kind !== "thrown") await end(error);
    throw error;
  }

  const close = (): Promise<void> => end(new BrokerError("conflict", `${script.label} has been closed`));
  let previous = nextResult({});
  try {
    await previous;
  } catch (error) {
    await close();
    throw error;
  }

  return {
    call(name, args, allowance = {}) {
      const request = JSON.stringify([name, args]);
      const send = async (): Promise<unknown> => {
        if (endedBy) throw endedBy;
        worker.postMessage(request);
        return nextResult({ ...allowance, items: (allowance.items ?? 0) + request.length / CHARACTERS_PER_ITEM });
      };
      previous = previous.then(send, send);
      return previous;
    },
    close,
  };
}
