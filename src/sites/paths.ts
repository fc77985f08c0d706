import { BrokerError } from "../model/errors.ts";

/** The parts of a path inside a job's directory. A path that would leave it is refused. */
export function partsOfJobPath(path: string): string[] {
  const parts = path.split("/").filter((part) => part !== "" && part !== ".");
  if (parts.length === 0 || parts.includes("..") || path.includes("\0")) {
    throw new BrokerError("invalid-input", `${JSON.stringify(path)} names no file inside the job's directory`);
  }
  return parts;
}
