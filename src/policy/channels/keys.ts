import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, sign, verify } from "node:crypto";
import * as v from "valibot";

const PREFIX = "ed25519:";
export const MAX_ROTATIONS = 100;

/** 32 bytes in base64url, whose last digit has two spare bits: allowing them would give one key four spellings. */
export const publicKeySchema = v.pipe(
  v.string(),
  v.regex(/^ed25519:[\w-]{42}[AEIMQUYcgkosw048]$/, `a public key is "${PREFIX}" followed by 43 characters`),
);

/** An old key's word that a new one replaces it. */
export const rotationSchema = v.object({ from: publicKeySchema, to: publicKeySchema, signature: v.string() });
export type Rotation = v.InferOutput<typeof rotationSchema>;

export interface SigningKey {
  readonly privateKey: KeyObject;
  readonly publicKey: string;
  /** From the channel's first key to this one, so that a member who missed some can still follow. */
  readonly rotations: readonly Rotation[];
}

/** Signed along with the text, so that a signature made for one purpose is worthless for another. */
type Purpose = "bundle" | "rotation" | "peer-request";

export function generateSigningKey(predecessor?: SigningKey): SigningKey {
  const key = signingKeyOf(generateKeyPairSync("ed25519").privateKey, []);
  if (!predecessor) return key;
  const signature = signText("rotation", key.publicKey, predecessor);
  return {
    ...key,
    rotations: [...predecessor.rotations, { from: predecessor.publicKey, to: key.publicKey, signature }],
  };
}

export function signingKeyOf(secret: KeyObject | string, rotations: readonly Rotation[]): SigningKey {
  const privateKey = typeof secret === "string" ? createPrivateKey(secret) : secret;
  return { privateKey, publicKey: PREFIX + createPublicKey(privateKey).export({ format: "jwk" }).x, rotations };
}

export function signText(purpose: Purpose, text: string, { privateKey }: SigningKey): string {
  return sign(null, signedBytes(purpose, text), privateKey).toString("base64url");
}

export function isSignedBy(publicKey: string, purpose: Purpose, text: string, signature: string): boolean {
  const key = createPublicKey({
    format: "jwk",
    key: { kty: "OKP", crv: "Ed25519", x: publicKey.slice(PREFIX.length) },
  });
  return verify(null, signedBytes(purpose, text), key, Buffer.from(signature, "base64url"));
}

/** The key that `trusted` has handed over to, through any number of rotations; itself if it has not. */
export function successorOf(trusted: string, rotations: readonly Rotation[]): string {
  return rotations.reduce(
    (key, { from, to, signature }) => (from === key && isSignedBy(key, "rotation", to, signature) ? to : key),
    trusted,
  );
}

function signedBytes(purpose: Purpose, text: string): Buffer {
  return Buffer.from(`arcbroker ${purpose} 1\n${text}`);
}
