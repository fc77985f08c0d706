import * as v from "valibot";
import { parseFormatted } from "../../io/text/formatted.ts";
import { parseJson } from "../../io/text/json.ts";
import { validate } from "../../io/text/validate.ts";
import { BrokerError } from "../../model/errors.ts";
import { type Bundle, bundleSchema } from "./bundle.ts";
import { isSignedBy, MAX_ROTATIONS, rotationSchema, type SigningKey, signText, successorOf } from "./keys.ts";

const FORMAT = 1;

const envelopeSchema = v.object({
  // JSON in a string: the signature covers exact text, so there is no canonical form to get wrong.
  payload: v.string(),
  signature: v.string(),
  rotations: v.pipe(v.array(rotationSchema), v.maxLength(MAX_ROTATIONS)),
});

export interface VerifiedBundle {
  readonly bundle: Bundle;
  readonly payload: string;
  /** The key that signed it: the trusted one, or its successor. */
  readonly key: string;
}

/** The text of the file that a web server hosts. */
export function sealBundle(bundle: Bundle, key: SigningKey): string {
  const payload = JSON.stringify(bundle);
  const envelope = { format: FORMAT, rotations: key.rotations, signature: signText("bundle", payload, key), payload };
  return `${JSON.stringify(envelope, undefined, 2)}\n`;
}

/** Reads nothing of the payload until its signature holds. */
export function verifyBundle(text: string, trustedKey: string): VerifiedBundle {
  const { payload, signature, rotations } = parseFormatted(FORMAT, envelopeSchema, text);
  const key = successorOf(trustedKey, rotations);
  if (!isSignedBy(key, "bundle", payload, signature)) {
    throw new BrokerError("refused", "its signature does not match: it was altered, or signed with another key");
  }
  return { bundle: parsePayload(payload), payload, key };
}

export function parsePayload(payload: string): Bundle {
  return validate(bundleSchema, parseJson(payload));
}
