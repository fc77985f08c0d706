import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import * as v from "valibot";
import { readTextFile } from "../../io/disk/files.ts";
import { parseFormatted } from "../../io/text/formatted.ts";
import { validate } from "../../io/text/validate.ts";
import { BrokerError, hasCode, messageOf } from "../../model/errors.ts";
import {
  generateSigningKey,
  MAX_ROTATIONS,
  publicKeySchema,
  rotationSchema,
  type SigningKey,
  signingKeyOf,
} from "./keys.ts";

const FORMAT = 1;
const MAX_KEY_FILE_BYTES = 256 * 1024;
const keyFileSchema = v.object({ privateKey: v.string(), rotations: v.array(rotationSchema) });

export interface CreatedKey {
  readonly publicKey: string;
  readonly keyFile: string;
  readonly publicKeyFile: string;
}

/** Writes a new signing key and, beside it, its public half. The key in `replaces` vouches for the new one. */
export async function createKeyFile(keyFile: string, { replaces }: { replaces?: string } = {}): Promise<CreatedKey> {
  const predecessor = replaces === undefined ? undefined : await readKeyFile(replaces);
  const { privateKey, publicKey, rotations } = generateSigningKey(predecessor);
  if (rotations.length > MAX_ROTATIONS) {
    throw new BrokerError("limit-exceeded", `a channel's key can be replaced at most ${MAX_ROTATIONS} times`);
  }
  const content = { format: FORMAT, privateKey: privateKey.export({ type: "pkcs8", format: "pem" }), rotations };
  const publicKeyFile = `${keyFile}.pub`;
  try {
    await mkdir(dirname(keyFile), { recursive: true, mode: 0o700 });
    await writeFile(keyFile, `${JSON.stringify(content, undefined, 2)}\n`, { flag: "wx", mode: 0o600, flush: true });
    await writeFile(publicKeyFile, `${publicKey}\n`);
  } catch (cause) {
    if (!hasCode(cause, "EEXIST") || !existsSync(keyFile)) {
      throw new BrokerError("invalid-input", `cannot write ${keyFile}: ${messageOf(cause)}`, { cause });
    }
    throw new BrokerError("conflict", `${keyFile} exists, and a key is never overwritten`, {
      suggestion: "name a new file",
    });
  }
  return { publicKey, keyFile, publicKeyFile };
}

export async function readKeyFile(file: string): Promise<SigningKey> {
  const text = await readTextFile(file, MAX_KEY_FILE_BYTES);
  try {
    const { privateKey, rotations } = parseFormatted(FORMAT, keyFileSchema, text, file);
    const key = signingKeyOf(privateKey, rotations);
    if (key.privateKey.asymmetricKeyType === "ed25519") return key;
  } catch (error) {
    // Any other message might quote the secret.
    if (hasCode(error, "unsupported")) throw error;
  }
  throw new BrokerError("invalid-input", `${file} is not a signing key`, {
    suggestion: "give the file that policy keygen wrote, not its .pub",
  });
}

/** Takes the key itself, or the path of a file that holds it. */
export async function readPublicKey(keyOrFile: string): Promise<string> {
  if (keyOrFile.trim().startsWith("ed25519:")) return validate(publicKeySchema, keyOrFile.trim());
  return validate(publicKeySchema, (await readTextFile(keyOrFile, MAX_KEY_FILE_BYTES)).trim(), keyOrFile);
}
