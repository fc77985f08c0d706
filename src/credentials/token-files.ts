import { join } from "node:path";
import { readTextFile, unlessMissing } from "../io/disk/files.ts";
import type { Environment } from "../io/disk/home.ts";
import { MAX_CREDENTIAL_BYTES, requireOwnFile, userId } from "./secrets.ts";
import { checkedToken } from "./token.ts";

// The places are those of the WLCG Bearer Token Discovery procedure.

/** Where a token is put if the user has named no file. */
export function defaultTokenFile({ XDG_RUNTIME_DIR }: Environment): string {
  return join(XDG_RUNTIME_DIR || "/tmp", `bt_u${userId()}`);
}

/** Absent if the file is missing or empty. */
export async function readTokenFile(path: string): Promise<string | undefined> {
  const text = (await unlessMissing(readTextFile(path, MAX_CREDENTIAL_BYTES)))?.trim();
  return text ? checkedToken(text, path) : undefined;
}

export async function findDefaultToken(environment: Environment): Promise<string | undefined> {
  for (const path of new Set([defaultTokenFile(environment), defaultTokenFile({})])) {
    const token = await readTokenFile(path);
    if (!token) continue;
    // Anyone can put a file into /tmp, and so have our jobs run under their name.
    await requireOwnFile(path);
    return token;
  }
  return undefined;
}
