import { spawn } from "node:child_process";
import { once, setMaxListeners } from "node:events";
import { PassThrough, pipeline, Readable } from "node:stream";
import type { Environment } from "../../io/disk/home.ts";
import { BrokerError, hasCode, messageOf } from "../../model/errors.ts";

export interface CommandOptions {
  readonly input?: string | Buffer | Readable;
  readonly signal?: AbortSignal;
}

/** A machine on which we can run shell commands. */
export interface Host {
  /** For messages. */
  readonly name: string;
  /** The command's output. If the command fails, the stream fails with a `BrokerError` instead of ending. */
  run(command: string, options?: CommandOptions): Readable;
}

/** By which a command says that what it was to read does not exist. */
export const NOT_FOUND_STATUS = 44;
/** By which ssh says that it, not the command, failed. */
const CONNECTION_FAILED_STATUS = 255;
const MAX_COMPLAINT_LENGTH = 2000;

/** A host that is reached by starting a program here, such as `sh` or `ssh`. */
export function createProcessHost(
  name: string,
  commandLine: (command: string) => readonly [program: string, ...args: string[]],
  environment: Environment,
): Host {
  return {
    name,
    run(command, { input = "", signal } = {}) {
      signal?.throwIfAborted();
      const [program, ...args] = commandLine(command);
      // Ctrl-C must not reach a command that is halfway through changing the queue, so it is never signalled.
      const child = spawn(program, args, { env: environment, detached: true });
      const output = new PassThrough();
      const abort = (): void => void output.destroy(signal?.reason);
      if (signal) setMaxListeners(0, signal);
      signal?.addEventListener("abort", abort);
      output.once("close", () => {
        signal?.removeEventListener("abort", abort);
        for (const stream of child.stdio) stream?.destroy();
        child.unref();
      });

      let complaint = "";
      child.stderr.setEncoding("utf8").on("data", (text) => {
        complaint = (complaint + text).slice(-MAX_COMPLAINT_LENGTH);
      });
      child.stdout.pipe(output, { end: false });
      pipeline(input instanceof Readable ? input : Readable.from([input]), child.stdin, (error) => {
        // A command that stops reading explains itself by its status.
        if (!error || hasCode(error, "EPIPE", "ECONNRESET", "ERR_STREAM_PREMATURE_CLOSE")) return;
        output.destroy(new BrokerError("invalid-input", `cannot send a file to ${name}: ${messageOf(error)}`));
      });
      once(child, "close").then(
        ([status]) => (status === 0 ? output.end() : output.destroy(commandError(name, status, complaint))),
        (cause) => output.destroy(new BrokerError("unreachable", `${name}: ${messageOf(cause)}`, { cause })),
      );
      return output;
    },
  };
}

function commandError(host: string, status: number | null, complaint: string): BrokerError {
  const message = `${host}: ${complaint.trim() || `a command ended with status ${status}`}`;
  if (status === NOT_FOUND_STATUS) return new BrokerError("not-found", message);
  return new BrokerError(status === null || status === CONNECTION_FAILED_STATUS ? "unreachable" : "refused", message);
}
