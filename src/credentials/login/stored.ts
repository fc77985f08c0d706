import { rm } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { unlessMissing, writeFileAtomically } from "../../io/disk/files.ts";
import { BrokerError } from "../../model/errors.ts";
import { readSecret } from "../secrets.ts";

const VERSION = 1;

const loginSchema = v.object({
  issuer: v.string(),
  client: v.object({ id: v.string(), secret: v.optional(v.string()) }),
  /** Absent where the issuer gave none. */
  refreshToken: v.optional(v.string()),
  access: v.object({ token: v.string(), obtainedAt: v.number(), expiresAt: v.number() }),
  /** What `BEARER_TOKEN_FILE` named at the time. */
  tokenFile: v.optional(v.string()),
});
const fileSchema = v.pipe(v.string(), v.parseJson(), v.object({ version: v.literal(VERSION), ...loginSchema.entries }));

export type Login = v.InferOutput<typeof loginSchema>;

export function loginPath(home: string): string {
  return join(home, "login.json");
}

export async function readLogin(home: string): Promise<Login | undefined> {
  const path = loginPath(home);
  const content = await unlessMissing(readSecret(path, "a refresh token"));
  if (!content) return undefined;
  const { success, output } = v.safeParse(fileSchema, content.toString());
  if (success) return output;
  // The parser's own message could quote the secret.
  throw new BrokerError("credentials", `${path} is damaged, or was written by a newer arcbroker`, {
    suggestion: "run `arcbroker login ISSUER` again, or `arcbroker logout --force`",
  });
}

export function writeLogin(home: string, login: Login): Promise<void> {
  return writeFileAtomically(loginPath(home), JSON.stringify({ ...login, version: VERSION }));
}

export function removeLogin(home: string): Promise<void> {
  return rm(loginPath(home), { force: true });
}
