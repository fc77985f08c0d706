import * as oidc from "openid-client";
import * as v from "valibot";
import { type HttpClient, statusError } from "../../io/net/http.ts";
import { hidingSecrets, secretsIn } from "../../io/net/secrets.ts";
import { BrokerError, hasCode } from "../../model/errors.ts";
import type { Login } from "./stored.ts";

// What passes between openid-client, which holds to the standards, and issuers as they are.

const MAX_REPLY_BYTES = 1024 * 1024;
const SECRET_FIELDS = ["refresh_token", "token", "client_secret", "device_code"];

const registrationSchema = v.pipe(v.string(), v.parseJson(), v.looseObject({ client_secret: v.string() }));

/** The standard has Basic's two parts percent-encoded, down to `-` and `_`, and INDIGO IAM does not decode them. */
export function clientAuthentication({ id, secret }: Login["client"], server: oidc.ServerMetadata): oidc.ClientAuth {
  if (!secret) return oidc.None();
  if (/^[\w.~-]+$/.test(id + secret))
    return (_server, _client, _body, headers) => headers.set("authorization", `Basic ${btoa(`${id}:${secret}`)}`);
  const takesPost = server.token_endpoint_auth_methods_supported?.includes("client_secret_post");
  return takesPost ? oidc.ClientSecretPost(secret) : oidc.ClientSecretBasic(secret);
}

/** Through our own client, which knows the grid's authorities. */
export function fetchWith(http: HttpClient): oidc.CustomFetch {
  return async (url, options) => {
    const isPoll = options.body instanceof URLSearchParams && options.body.has("device_code");
    return exchange(http, url, options).catch((error) => {
      // The user is at the browser, and an outage need not end that.
      if (isPoll && hasCode(error, "unreachable", "outcome-unknown"))
        return Response.json({ error: "authorization_pending" }, { status: 400 });
      throw error;
    });
  };
}

async function exchange(
  http: HttpClient,
  url: string,
  { method, headers, body, signal }: oidc.CustomFetchOptions,
): Promise<Response> {
  const reply = await http.request(url, {
    method: method === "POST" ? "POST" : "GET",
    headers,
    body: body?.toString(),
    signal,
  });
  const form = new URLSearchParams(body instanceof URLSearchParams ? body : undefined);
  const secrets = [...secretsIn(headers.authorization), ...SECRET_FIELDS.map((name) => form.get(name))];
  // A success may rightly repeat the refresh token.
  const shown = reply.status < 300 ? reply : hidingSecrets(reply, secrets);
  const content = await shown.text(MAX_REPLY_BYTES);
  if (reply.status >= 500 || reply.status === 429) {
    throw new BrokerError("unreachable", statusError(shown, new URL(url).host).message);
  }
  // With a challenge beside it, the library would not read what the body says of the error.
  const fields = Object.entries(reply.headers).filter(([name]) => name !== "www-authenticate");
  return new Response(withExpiry(content) || null, {
    status: reply.status,
    headers: fields.map(([name, value]) => [name, String(value)]),
  });
}

/** A registration must say when its secret expires, and INDIGO IAM's does not. 0 is never. */
function withExpiry(content: string): string {
  const { success, output } = v.safeParse(registrationSchema, content);
  return success
    ? JSON.stringify({ ...output, client_secret_expires_at: Number(output.client_secret_expires_at) || 0 })
    : content;
}
