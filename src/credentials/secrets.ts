import { stat } from "node:fs/promises";
import { readFileBytes } from "../io/disk/files.ts";
import { shellWord } from "../io/text/shell.ts";
import { BrokerError } from "../model/errors.ts";

export const MAX_CREDENTIAL_BYTES = 1024 * 1024;

/** Reads a file that holds a secret, which nobody else may have written or be able to read. */
export async function readSecret(path: string, secret = "a private key"): Promise<Buffer> {
  const content = await readFileBytes(path, MAX_CREDENTIAL_BYTES);
  await requireOwnFile(path);
  if ((await stat(path)).mode & 0o077) {
    throw new BrokerError("credentials", `${path} holds ${secret}, and others have access to it`, {
      suggestion: `run chmod 600 ${shellWord(path)}`,
    });
  }
  return content;
}

export async function requireOwnFile(path: string): Promise<void> {
  const { uid } = await stat(path);
  if (uid === userId() || uid === 0) return;
  throw new BrokerError("credentials", `${path} belongs to another user`, { suggestion: "use a file of your own" });
}

export function userId(): number {
  return process.getuid?.() ?? 0;
}
