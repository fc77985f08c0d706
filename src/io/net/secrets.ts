import { HIDDEN } from "../../model/errors.ts";
import type { HttpReply } from "./http.ts";

/** As much of a secret as an abridged quotation would give away. */
const TELLING_RUN = /[\w~+/-][\w.~+/-]{10,}[\w~+/-]/g;
/** Hiding every `a` would tell more than it hid. */
const SHORTEST_SECRET = 4;

/** A server may quote what it was sent, and its words go into messages and logs. */
export function hidingSecrets(reply: HttpReply, sent: readonly (string | null | undefined)[]): HttpReply {
  const secrets = sent.flatMap((secret) =>
    secret && secret.length >= SHORTEST_SECRET ? [secret, encodeURIComponent(secret)] : [],
  );
  if (secrets.length === 0) return reply;
  const withoutWhole = (text: string): string =>
    secrets.reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text);
  const withoutParts = (text: string): string =>
    withoutWhole(text).replace(TELLING_RUN, (run) => (secrets.some((secret) => secret.includes(run)) ? HIDDEN : run));
  const hide = reply.status < 300 ? withoutWhole : withoutParts;
  return { ...reply, reason: withoutParts(reply.reason), text: async (maxBytes) => hide(await reply.text(maxBytes)) };
}

/** What an `Authorization` header gives away. */
export function secretsIn(authorization = ""): (string | undefined)[] {
  const [scheme, secret = ""] = authorization.split(" ");
  return [secret, scheme === "Basic" ? /:(.*)/.exec(Buffer.from(secret, "base64").toString())?.[1] : undefined];
}
