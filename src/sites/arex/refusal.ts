import { claimsOf } from "../../credentials/token.ts";
import type { HttpReply, HttpRequest } from "../../io/net/http.ts";
import { BrokerError } from "../../model/errors.ts";

const MAX_REASON_BYTES = 4096;

/** What `tokenscopes = wlcg` demands, by a request's method and path. For all else it is `compute.read`. */
const WLCG_SCOPES: readonly (readonly [RegExp, string])[] = [
  [/^(PUT|DELETE) jobs\//, "compute.modify"],
  [/action=(kill|clean|delete)/, "compute.cancel"],
  [/action=(new|renew|restart)|^PUT delegations/, "compute.create"],
];

/** Where ARC 7 admits the user, but not to this operation. Others may be allowed, so the site is not given up. */
export async function rejectIfForbidden(
  reply: HttpReply,
  host: string,
  { method = "GET", path, token }: Pick<HttpRequest, "method"> & { readonly path: string; readonly token?: string },
): Promise<void> {
  if (reply.status !== 403 || reply.reason !== "Operation is not allowed") return;
  const reason = (await reply.text(MAX_REASON_BYTES)) || reply.reason;
  const needed = WLCG_SCOPES.find(([request]) => request.test(`${method} ${path}`))?.[1] ?? "compute.read";
  const suggestion = claimsOf(token ?? "").scopes.includes(needed)
    ? `the token has ${needed}, so ask the site what it wants; ARC 7.0 reads several scopes in one string as one`
    : `the token lacks the scope ${needed}`;
  throw new BrokerError("refused", `${host} refused: ${reason}`, { suggestion: token && suggestion });
}
