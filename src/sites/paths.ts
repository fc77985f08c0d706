import { posix } from "node:path";
import { BrokerError } from "../model/errors.ts";
import type { Job } from "../model/job.ts";

/** The parts of a path inside a job's directory. A path that would leave it is refused. */
export function partsOfJobPath(path: string): string[] {
  const parts = path.split("/").filter((part) => part !== "" && part !== ".");
  if (parts.length === 0 || parts.includes("..") || path.includes("\0")) {
    throw new BrokerError("invalid-input", `${JSON.stringify(path)} names no file inside the job's directory`);
  }
  return parts;
}

/** A program among the inputs must not be looked for on the PATH. */
export function executablePath(executable: string, { inputs }: Job): string {
  const isInput = inputs.some(({ name }) => posix.normalize(name) === posix.normalize(executable));
  return isInput && !executable.startsWith("/") ? `./${executable}` : executable;
}
