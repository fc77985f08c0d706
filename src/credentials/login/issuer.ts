import * as oidc from "openid-client";
import type { HttpClient } from "../../io/net/http.ts";
import { BrokerError, messageOf } from "../../model/errors.ts";
import { HOUR, systemClock } from "../../model/time.ts";
import { checkedToken, claimsOf } from "../token.ts";
import type { Login } from "./stored.ts";

export type Tokens = Pick<Login, "access" | "refreshToken">;

export interface Approval {
  readonly url: string;
  readonly code: string;
}

/** An OpenID provider, as one client sees it. */
export interface Issuer {
  readonly client: Login["client"];
  /** The device flow. `ask` must send the user to the page. */
  authorize(ask: (approval: Approval) => void, signal?: AbortSignal): Promise<Tokens>;
  refresh(refreshToken: string): Promise<Tokens>;
  /** False where the issuer offers no revocation. */
  revoke(refreshToken: string): Promise<boolean>;
}

export interface IssuerOptions {
  readonly http: HttpClient;
  /** Without one, a client is registered. */
  readonly client?: Login["client"];
  /** Without them, those of the WLCG profile that the issuer offers. */
  readonly scopes?: readonly string[];
}

const BASIC_SCOPES = ["openid", "offline_access"];
const WLCG_SCOPES = [
  "wlcg.groups",
  ...["create", "read", "modify", "cancel"].map((action) => `compute.${action}`),
  ...["read", "create", "modify"].map((action) => `storage.${action}:/`),
];
const MAX_REPLY_BYTES = 1024 * 1024;

export async function openIssuer(address: string, options: IssuerOptions): Promise<Issuer> {
  const url = new URL(address);
  const explaining = <Result>(work: Promise<Result>): Promise<Result> =>
    work.catch((error) => Promise.reject(explain(error, address)));
  const transport = { [oidc.customFetch]: fetchWith(options.http) };
  const discovered = await explaining(oidc.discovery(url, "unknown", undefined, undefined, transport));
  const server = discovered.serverMetadata();
  if (!server.device_authorization_endpoint) throw new BrokerError("unsupported", `${address} has no device login`);
  const offered = WLCG_SCOPES.filter((scope) => server.scopes_supported?.includes(scope) ?? true);
  const scope = [...new Set([...BASIC_SCOPES, ...(options.scopes ?? offered)])].join(" ");

  async function register(): Promise<Login["client"]> {
    if (!server.registration_endpoint) {
      const suggestion = "ask your VO for a client's ID, and give it with --client-id";
      throw new BrokerError("unsupported", `${address} does not let programs register themselves`, { suggestion });
    }
    const wanted = {
      client_name: "arcbroker",
      grant_types: ["urn:ietf:params:oauth:grant-type:device_code", "refresh_token"],
      response_types: [],
      redirect_uris: [],
      scope,
    };
    const given = (
      await explaining(oidc.dynamicClientRegistration(url, wanted, undefined, transport))
    ).clientMetadata();
    return { id: given.client_id, secret: given.client_secret };
  }

  const client = options.client ?? (await register());
  const authentication = client.secret ? oidc.ClientSecretBasic(client.secret) : oidc.None();
  const configuration = Object.assign(new oidc.Configuration(server, client.id, undefined, authentication), transport);
  return {
    client,
    async authorize(ask, signal) {
      const started = await explaining(oidc.initiateDeviceAuthorization(configuration, { scope }));
      ask({ url: started.verification_uri_complete ?? started.verification_uri, code: started.user_code });
      const polling = oidc.pollDeviceAuthorizationGrant(configuration, started, undefined, { signal });
      return tokensIn(await explaining(polling).finally(() => signal?.throwIfAborted()), address);
    },
    async refresh(refreshToken) {
      const tokens = tokensIn(await explaining(oidc.refreshTokenGrant(configuration, refreshToken)), address);
      return { ...tokens, refreshToken: tokens.refreshToken ?? refreshToken };
    },
    async revoke(refreshToken) {
      if (!server.revocation_endpoint) return false;
      await explaining(oidc.tokenRevocation(configuration, refreshToken, { token_type_hint: "refresh_token" }));
      return true;
    },
  };
}

function tokensIn(reply: oidc.TokenEndpointResponse, address: string): Tokens {
  const token = checkedToken(reply.access_token, `the reply of ${address}`);
  const obtainedAt = systemClock();
  const expiresAt = Math.min(obtainedAt + (reply.expires_in ?? HOUR), claimsOf(token).expiresAt ?? Number.MAX_VALUE);
  return { access: { token, obtainedAt, expiresAt }, refreshToken: reply.refresh_token };
}

/** Through our own client, which knows the grid's authorities. */
function fetchWith(http: HttpClient): oidc.CustomFetch {
  return async (url, { method, headers, body, signal }) => {
    const request = { method: method === "POST" ? "POST" : "GET", headers, body: body?.toString(), signal } as const;
    const reply = await http.request(url, request);
    const content = await reply.text(MAX_REPLY_BYTES);
    const fields = Object.entries(reply.headers).map(([name, value]): [string, string] => [name, String(value)]);
    return new Response(content || null, { status: reply.status, headers: fields });
  };
}

/** The library's errors hold whole replies, and so tokens: none is kept as a cause. */
function explain(error: unknown, address: string): BrokerError {
  if (error instanceof Error && error.cause instanceof BrokerError) return error.cause;
  if (!(error instanceof oidc.ResponseBodyError)) {
    return new BrokerError("bad-reply", `${address} did not answer as an OpenID provider does: ${messageOf(error)}`);
  }
  const suggestion = error.error === "invalid_grant" ? `run \`arcbroker login ${address}\` again` : undefined;
  return new BrokerError("credentials", `${address} refused: ${error.error_description ?? error.error}`, {
    suggestion,
  });
}
