import { generateKeyPair, type KeyObject } from "node:crypto";
import { promisify } from "node:util";
import { der, derInteger, TAG } from "./der.ts";
import { signed } from "./sign.ts";

export interface DelegationRequest {
  /** PKCS #10, in PEM. It names nobody, as a proxy's name comes from its signer. */
  readonly request: string;
  readonly privateKey: KeyObject;
}

/** RSA, which every site accepts. */
export async function createDelegationRequest(): Promise<DelegationRequest> {
  const { publicKey, privateKey } = await promisify(generateKeyPair)("rsa", { modulusLength: 2048 });
  const spki = publicKey.export({ type: "spki", format: "der" });
  const body = der(TAG.sequence, derInteger(0n), der(TAG.sequence), spki, der(TAG.explicit));
  const lines = signed(body, privateKey)
    .toString("base64")
    .replace(/.{64}(?=.)/g, "$&\n");
  return { request: `-----BEGIN CERTIFICATE REQUEST-----\n${lines}\n-----END CERTIFICATE REQUEST-----\n`, privateKey };
}
