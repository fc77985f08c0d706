import { hash, randomUUID, timingSafeEqual } from "node:crypto";
import { resolve } from "node:path";
import { readSecret } from "../../credentials/secrets.ts";
import { BrokerError } from "../../model/errors.ts";
import { type Clock, type EpochSeconds, MINUTE } from "../../model/time.ts";
import { readKeyFile, readPublicKey } from "../../policy/channels/key-file.ts";
import { isSignedBy, signText } from "../../policy/channels/keys.ts";
import type { Authentication } from "../protocol/negotiation.ts";

export const HEADERS = {
  sender: "arcbroker-peer",
  connection: "arcbroker-connection",
  /** SHA-256 of the body, in hexadecimal. A signature covers it, so a stranger's body need never be read. */
  digest: "arcbroker-digest",
  signature: "arcbroker-signature",
} as const;

/** All that a signature vouches for. */
interface Envelope {
  readonly sender: string;
  readonly recipient: string;
  readonly method: string;
  /** With its query. */
  readonly path: string;
  readonly connection: string;
  readonly digest: string;
}

/** Files are read at each use, so that a secret can be replaced without a restart. */
export interface SecretFiles {
  readonly home: string;
  readonly tokenFile?: string;
  /** Our own. */
  readonly keyFile?: string;
  /** The other broker's: the key itself, or its file. */
  readonly publicKey?: string;
}

export interface Authenticator {
  /** The headers that prove each of these kinds. */
  prove(kinds: readonly Authentication[], envelope: Envelope): Promise<Record<string, string>>;
  /** The kinds that a request's headers prove. */
  verify(headers: Headers, envelope: Envelope): Promise<Authentication[]>;
}

const CLOCK_SKEW_SECONDS = 5 * MINUTE;
const MIN_TOKEN_LENGTH = 32;

export function createAuthenticator({ home, tokenFile, keyFile, publicKey }: SecretFiles, now: Clock): Authenticator {
  /** In the order of their arrival, each with the time from which its request is too old anyway. */
  const nonces = new Map<string, EpochSeconds>();

  function isFirstUse(nonce: string): boolean {
    for (const [old, staleAt] of nonces) {
      if (staleAt > now()) break;
      nonces.delete(old);
    }
    if (nonces.has(nonce)) return false;
    nonces.set(nonce, now() + 2 * CLOCK_SKEW_SECONDS);
    return true;
  }

  async function isSigned(header: string | null, envelope: Envelope): Promise<boolean> {
    const [time = "", nonce = "", signature] = header?.split(" ") ?? [];
    if (!signature || !publicKey) return false;
    const key = await readPublicKey(publicKey.startsWith("ed25519:") ? publicKey : resolve(home, publicKey));
    if (!isSignedBy(key, "peer-request", signedText(envelope, time, nonce), signature)) return false;
    if (Math.abs(now() - Number(time)) <= CLOCK_SKEW_SECONDS) return isFirstUse(nonce);
    throw new BrokerError("credentials", "the two brokers' clocks are more than 5 minutes apart");
  }

  async function bearsToken(header: string | null): Promise<boolean> {
    if (!header || !tokenFile) return false;
    const digestOf = (text: string): Buffer => hash("sha256", text, "buffer");
    return timingSafeEqual(digestOf(header), digestOf(`Bearer ${await readToken(resolve(home, tokenFile))}`));
  }

  return {
    async prove(kinds, envelope) {
      const headers: Record<string, string> = {};
      if (tokenFile && kinds.includes("token")) {
        headers.authorization = `Bearer ${await readToken(resolve(home, tokenFile))}`;
      }
      if (keyFile && kinds.includes("signature")) {
        const key = await readKeyFile(resolve(home, keyFile));
        const [time, nonce] = [String(Math.round(now())), randomUUID()];
        const signature = signText("peer-request", signedText(envelope, time, nonce), key);
        headers[HEADERS.signature] = `${time} ${nonce} ${signature}`;
      }
      return headers;
    },
    async verify(headers, envelope) {
      const proven: Authentication[] = [];
      if (await isSigned(headers.get(HEADERS.signature), envelope)) proven.push("signature");
      if (await bearsToken(headers.get("authorization"))) proven.push("token");
      return proven;
    },
  };
}

function signedText({ sender, recipient, method, path, connection, digest }: Envelope, ...stamp: string[]): string {
  return [sender, recipient, method, path, connection, digest, ...stamp].join("\n");
}

async function readToken(path: string): Promise<string> {
  const token = (await readSecret(path)).toString().trim();
  if (token.length >= MIN_TOKEN_LENGTH && /^[!-~]+$/.test(token)) return token;
  throw new BrokerError(
    "invalid-input",
    `${path} must hold one word of at least ${MIN_TOKEN_LENGTH} ASCII characters`,
    {
      suggestion: "make one with: openssl rand -hex 32",
    },
  );
}
