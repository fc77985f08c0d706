import { execFile } from "node:child_process";
import type { Environment } from "../disk/home.ts";

export interface ProgramResult {
  readonly output: string;
  /** Why it could not start, or did not end well. */
  readonly failure?: string;
}

interface ProgramOptions {
  readonly directory?: string;
  readonly environment?: Environment;
  /** What a failure calls it, in place of its own name. */
  readonly name?: string;
  /** For its standard input. */
  readonly input?: string;
  readonly signal: AbortSignal;
  readonly maxBytes: number;
}

/** Runs a program without a shell. `signal` kills it. */
export function runProgram(
  [program = "", ...args]: readonly string[],
  { directory, environment, name = program, input, signal, maxBytes }: ProgramOptions,
): Promise<ProgramResult> {
  return new Promise((resolve) => {
    const options = { cwd: directory, env: environment, signal, maxBuffer: maxBytes };
    const child = execFile(program, args, options, (error, output, errors) => {
      if (!error) return resolve({ output });
      // An abort sends only SIGTERM, and a program that ignores it would keep this process alive.
      child.kill("SIGKILL");
      const reason = error.code === "ENOENT" ? "it is not installed" : errors.trim() || error.message;
      return resolve({ output, failure: `${name} failed: ${reason.split("\n", 1)[0]}` });
    });
    // A program need not read it.
    child.stdin?.on("error", () => {}).end(input);
  });
}
