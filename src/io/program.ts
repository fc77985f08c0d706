import { execFile } from "node:child_process";

export interface ProgramResult {
  readonly output: string;
  /** Why it could not start, or did not end well. */
  readonly failure?: string;
}

/** Runs a program without a shell. `signal` kills it. */
export function runProgram(
  [program = "", ...args]: readonly string[],
  { directory, signal, maxBytes }: { directory?: string; signal: AbortSignal; maxBytes: number },
): Promise<ProgramResult> {
  return new Promise((resolve) => {
    const child = execFile(program, args, { cwd: directory, signal, maxBuffer: maxBytes }, (error, output, errors) => {
      if (!error) return resolve({ output });
      // An abort sends only SIGTERM, and a program that ignores it would keep this process alive.
      child.kill("SIGKILL");
      const reason = error.code === "ENOENT" ? "it is not installed" : errors.trim() || error.message;
      return resolve({ output, failure: `${program} failed: ${reason.split("\n", 1)[0]}` });
    });
    child.stdin?.end();
  });
}
