import { createInterface } from "node:readline";
import { BrokerError } from "../model/errors.ts";

/** Prompts on a terminal, without echo. Otherwise it takes the first line of standard input. */
export async function readPassPhrase(path: string, signal: AbortSignal): Promise<string> {
  const terminal = process.stdin.isTTY === true;
  // With no output, nothing that is typed is shown.
  const lines = createInterface({ input: process.stdin, terminal, signal });
  // In raw mode Ctrl-C is a key, not a signal.
  lines.on("SIGINT", () => process.emit("SIGINT", "SIGINT"));
  if (terminal) process.stderr.write(`Pass phrase for ${path}: `);
  try {
    for await (const line of lines) return line;
  } finally {
    lines.close();
    if (terminal) process.stderr.write("\n");
  }
  signal.throwIfAborted();
  throw new BrokerError("credentials", `${path} needs a pass phrase`, {
    suggestion: "run this on a terminal, or give the pass phrase on standard input",
  });
}
