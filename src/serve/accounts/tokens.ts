import { hash, randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import * as v from "valibot";
import { unlessMissing } from "../../io/disk/files.ts";
import { validate } from "../../io/text/validate.ts";
import { isDefined } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Clock } from "../../model/time.ts";
import { readStored, writeStored } from "./stored.ts";

/** An `operator` token acts as the user who runs the service. A `monitor` token reads the metrics, and nothing else. */
const ROLES = ["user", "operator", "monitor"] as const;

const ownerSchema = v.pipe(
  v.string(),
  v.regex(/^\w[\w.@+-]{0,127}$/, "a user's name is up to 128 letters, digits and the signs _ . @ + -"),
);

const grantSchema = v.object({
  owner: ownerSchema,
  role: v.picklist(ROLES),
  note: v.optional(v.string()),
  issuedAt: v.number(),
  expiresAt: v.optional(v.number()),
});

/** What a token allows. The ID is the start of the token's hash, and no secret. */
export type Grant = v.InferOutput<typeof grantSchema> & { readonly id: string };

export interface Bearer extends Grant {
  /** False once the token has expired or been revoked, by any process. */
  isValid(): boolean;
}

export interface Tokens {
  issue(terms: Omit<Grant, "id" | "issuedAt">): Promise<Grant & { readonly token: string }>;
  /** Oldest first, expired ones included. */
  list(): Promise<Grant[]>;
  /** One token by its ID, or all those of a user. */
  revoke(idOrOwner: string): Promise<Grant[]>;
  verify(token: string): Promise<Bearer | undefined>;
}

const PREFIX = "arcb_";
const ID_LENGTH = 12;
const FILE_NAME = /^[\da-f]{64}\.json$/;

/** Each token is a file named by its hash, so that commands and the service share them without a lock. */
export function openTokens(home: string, now: Clock): Tokens {
  const folder = join(home, "service", "tokens");
  /** By file, as a file never changes. Whether it is still there is asked each time. */
  const grants = new Map<string, Grant>();
  const fileOf = (token: string): string => `${hash("sha256", token)}.json`;

  async function read(file: string): Promise<Grant | undefined> {
    const stored = grants.get(file) ?? (await readStored(join(folder, file), grantSchema));
    const grant = stored && { ...stored, id: file.slice(0, ID_LENGTH) };
    if (grant) grants.set(file, grant);
    return grant;
  }

  async function readAll(): Promise<{ file: string; grant: Grant }[]> {
    const all = [];
    for (const file of (await unlessMissing(readdir(folder))) ?? []) {
      const grant = FILE_NAME.test(file) ? await read(file) : undefined;
      all.push(grant && { file, grant });
    }
    return all.filter(isDefined).sort((a, b) => a.grant.issuedAt - b.grant.issuedAt);
  }

  return {
    async issue(terms) {
      validate(ownerSchema, terms.owner);
      const token = PREFIX + randomBytes(32).toString("base64url");
      const grant = { ...terms, issuedAt: now() };
      await writeStored(join(folder, fileOf(token)), grant);
      return { id: fileOf(token).slice(0, ID_LENGTH), ...grant, token };
    },
    list: async () => (await readAll()).map(({ grant }) => grant),
    async revoke(idOrOwner) {
      const all = await readAll();
      const byId = all.filter(({ grant }) => grant.id === idOrOwner);
      const revoked = byId.length > 0 ? byId : all.filter(({ grant }) => grant.owner === idOrOwner);
      if (revoked.length === 0) throw new BrokerError("not-found", `no token has the ID or the user ${idOrOwner}`);
      for (const { file } of revoked) await rm(join(folder, file), { force: true });
      return revoked.map(({ grant }) => grant);
    },
    async verify(token) {
      const file = fileOf(token);
      const grant = await read(file);
      if (!grant) return undefined;
      const { expiresAt = Number.POSITIVE_INFINITY } = grant;
      const isValid = (): boolean => now() < expiresAt && existsSync(join(folder, file));
      return isValid() ? { ...grant, isValid } : undefined;
    },
  };
}
