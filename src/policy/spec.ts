import { BrokerError } from "../model/errors.ts";

/** `--broker`'s value, taken apart. */
export type PolicySpec = { readonly argumentText: string } & (
  | { readonly kind: "name"; readonly name: string }
  | { readonly kind: "file"; readonly path: string }
  | { readonly kind: "channel"; readonly vo: string; readonly name?: string }
);

const MAX_LENGTH = 4096;
const SCRIPT_EXTENSION = /\.m?[jt]s(?=:|$)/i;

export function parsePolicySpec(spec: string): PolicySpec {
  if (spec.length > MAX_LENGTH) {
    throw new BrokerError("limit-exceeded", `a policy and its arguments may take ${MAX_LENGTH} characters`);
  }
  const text = spec.trim();
  const isPath = /^\.{0,2}\//.test(text);
  // A folder on the way to a script may have a colon in its name.
  const colon = text.indexOf(":", isPath ? text.search(SCRIPT_EXTENSION) : 0);
  const name = (colon < 0 ? text : text.slice(0, colon)).trim();
  const argumentText = colon < 0 ? "" : text.slice(colon + 1).trim();
  if (name === "") throw new BrokerError("invalid-input", `"${spec}" names no policy`);
  if (isPath || SCRIPT_EXTENSION.test(name)) return { kind: "file", path: name, argumentText };
  const slash = name.indexOf("/");
  if (slash < 0) return { kind: "name", name, argumentText };
  return { kind: "channel", vo: name.slice(0, slash), name: name.slice(slash + 1) || undefined, argumentText };
}
