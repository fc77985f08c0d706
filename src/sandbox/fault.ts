import { BrokerError, type SourceLocation } from "../model/errors.ts";
import type { Fault, Script } from "./protocol.ts";

const MAX_MESSAGE_CHARACTERS = 500;
const NO_ADDRESSES = /^WebAssembly\.\w+\(\): (could not allocate memory|Out of memory)/;

export function errorOf(fault: Fault, script: Script, memoryMb: number): BrokerError {
  if (fault.kind === "crash" && NO_ADDRESSES.test(fault.message)) {
    return new BrokerError("limit-exceeded", "the sandbox cannot start, as this process has too little address space", {
      suggestion:
        "raise ulimit -v to 4 GB or more, and start a program of your own with node --disable-wasm-trap-handler",
    });
  }
  const problems: Record<Fault["kind"], string> = {
    thrown: `failed: ${fault.message.slice(0, MAX_MESSAGE_CHARACTERS)}`,
    time: "took too long, and was stopped",
    memory: `ran out of memory: it may use ${memoryMb} MB`,
    crash: `crashed its sandbox: ${fault.message.slice(0, MAX_MESSAGE_CHARACTERS)}`,
  };
  const location = locationIn(fault.stack ?? "", script.file);
  return new BrokerError("policy-failed", `${script.label} ${problems[fault.kind]}`, { location });
}

/** The innermost frame that lies in the script itself. */
function locationIn(stack: string, file: string): SourceLocation {
  const start = stack.indexOf(`${file}:`);
  const [, line, column] = (start >= 0 && /^:(\d{1,9})(?::(\d{1,9}))?/.exec(stack.slice(start + file.length))) || [];
  return { file, ...(line && { line: Number(line) }), ...(column && { column: Number(column) }) };
}
