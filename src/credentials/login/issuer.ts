import * as oidc from "openid-client";
import type { HttpClient } from "../../io/net/http.ts";
import { BrokerError, messageOf } from "../../model/errors.ts";
import { DAY, HOUR, systemClock } from "../../model/time.ts";
import { checkedToken, claimsOf } from "../token.ts";
import { clientAuthentication, fetchWith } from "./exchange.ts";
import type { Login } from "./stored.ts";

export type Tokens = Pick<Login, "access" | "refreshToken">;

export interface Authorized extends Tokens, Pick<Login, "client"> {
  /** Those that were wanted, and not granted. */
  readonly missingScopes: readonly string[];
}

export interface Approval {
  readonly url: string;
  readonly code: string;
}

/** An OpenID provider, as one client sees it. */
export interface Issuer {
  /** The device flow. `ask` must send the user to the page. */
  authorize(ask: (approval: Approval) => void, signal?: AbortSignal): Promise<Authorized>;
  refresh(refreshToken: string): Promise<Tokens>;
  /** False where the issuer offers no revocation. */
  revoke(refreshToken: string): Promise<boolean>;
}

export interface IssuerOptions {
  readonly http: HttpClient;
  /** Without one, a client is registered. */
  readonly client?: Login["client"];
  /** Without them, those of the WLCG profile. */
  readonly scopes?: readonly string[];
}

const BASIC_SCOPES = ["openid", "offline_access"];
const WLCG_SCOPES = [
  "wlcg.groups",
  ...["create", "read", "modify", "cancel"].map((action) => `compute.${action}`),
  ...["read", "create", "modify"].map((action) => `storage.${action}:/`),
];
const REFUSALS_OF_SCOPE = ["invalid_scope", "invalid_client_metadata"];
const ENDS_OF_LOGIN = ["invalid_grant", "invalid_token", "invalid_client", "expired_token"];

export async function openIssuer(address: string, options: IssuerOptions): Promise<Issuer> {
  const url = new URL(address);
  const explaining = <Result>(work: Promise<Result>): Promise<Result> =>
    work.catch((error) => Promise.reject(explain(error, address)));
  const transport = { [oidc.customFetch]: fetchWith(options.http) };
  const discovered = await explaining(oidc.discovery(url, "unknown", undefined, undefined, transport));
  const server = discovered.serverMetadata();
  if (!server.device_authorization_endpoint) throw new BrokerError("unsupported", `${address} has no device login`);
  const wanted = options.scopes ?? WLCG_SCOPES;
  const configurationOf = (client: Login["client"] = options.client ?? { id: "" }) =>
    Object.assign(
      new oidc.Configuration(server, client.id, undefined, clientAuthentication(client, server)),
      transport,
    );

  /** Gives the client, and those of the scopes that it may ask for. */
  async function register(scopes: readonly string[]): Promise<[Login["client"], readonly string[]]> {
    if (!server.registration_endpoint) {
      const suggestion = "ask your VO for a client's ID, and give it with --client-id";
      throw new BrokerError("unsupported", `${address} does not let programs register themselves`, { suggestion });
    }
    const metadata = {
      client_name: "arcbroker",
      grant_types: ["urn:ietf:params:oauth:grant-type:device_code", "refresh_token"],
      response_types: [],
      redirect_uris: [],
      scope: scopes.join(" "),
    };
    const given = (await oidc.dynamicClientRegistration(url, metadata, undefined, transport)).clientMetadata();
    // INDIGO IAM leaves out the scopes that it keeps for chosen clients, and refuses a login that asks for them.
    const allowed = typeof given.scope === "string" ? given.scope.split(" ") : scopes;
    return [
      { id: given.client_id, secret: given.client_secret },
      scopes.filter((scope) => allowed.some((each) => actionOf(each) === actionOf(scope))),
    ];
  }

  async function start(scopes: readonly string[]) {
    const all = [...new Set([...BASIC_SCOPES, ...scopes])];
    const [client, asked] = options.client ? [options.client, all] : await register(all);
    return {
      client,
      asked,
      started: await oidc.initiateDeviceAuthorization(configurationOf(client), { scope: asked.join(" ") }),
    };
  }

  /** An issuer need not advertise a scope that it grants, but may refuse one that it does not know. */
  function startWithOffered(error: unknown): ReturnType<typeof start> {
    const offered = wanted.filter((scope) => server.scopes_supported?.includes(scope));
    const isOfScope = error instanceof oidc.ResponseBodyError && REFUSALS_OF_SCOPE.includes(error.error);
    return isOfScope && !options.scopes && offered.length < wanted.length ? start(offered) : Promise.reject(error);
  }

  return {
    async authorize(ask, signal) {
      const { client, asked, started } = await explaining(start(wanted).catch(startWithOffered));
      ask({ url: started.verification_uri_complete ?? started.verification_uri, code: started.user_code });
      const expiry = AbortSignal.timeout(Math.ceil(Math.min(started.expires_in, DAY) * 1000));
      const polling = oidc.pollDeviceAuthorizationGrant(configurationOf(client), started, undefined, {
        signal: AbortSignal.any(signal ? [signal, expiry] : [expiry]),
      });
      const reply = await polling.catch((error) => {
        signal?.throwIfAborted();
        throw expiry.aborted
          ? new BrokerError("credentials", "the code was not confirmed in time")
          : explain(error, address);
      });
      const tokens = tokensIn(reply, address);
      const claimed = claimsOf(tokens.access.token).scopes;
      const granted = [...(reply.scope?.split(" ") ?? (claimed.length > 0 ? [] : asked)), ...claimed];
      // By default, any path will do.
      const isGranted = (scope: string) =>
        granted.some((each) => each === scope || (!options.scopes && actionOf(each) === actionOf(scope)));
      return {
        ...tokens,
        client,
        missingScopes: wanted.filter((scope) => /^(compute|storage)\./.test(scope) && !isGranted(scope)),
      };
    },
    async refresh(refreshToken) {
      const tokens = tokensIn(await explaining(oidc.refreshTokenGrant(configurationOf(), refreshToken)), address);
      return { ...tokens, refreshToken: tokens.refreshToken ?? refreshToken };
    },
    async revoke(refreshToken) {
      if (!server.revocation_endpoint) return false;
      await explaining(oidc.tokenRevocation(configurationOf(), refreshToken, { token_type_hint: "refresh_token" }));
      return true;
    },
  };
}

function actionOf(scope: string): string | undefined {
  return scope.split(":")[0];
}

function tokensIn(reply: oidc.TokenEndpointResponse, address: string): Tokens {
  const token = checkedToken(reply.access_token, `the reply of ${address}`);
  const obtainedAt = systemClock();
  const expiresAt = Math.min(obtainedAt + (reply.expires_in ?? HOUR), claimsOf(token).expiresAt ?? Number.MAX_VALUE);
  return { access: { token, obtainedAt, expiresAt }, refreshToken: reply.refresh_token };
}

/** The library's errors hold whole replies, and so tokens: none is kept as a cause. */
function explain(error: unknown, address: string): BrokerError {
  if (error instanceof BrokerError) return error;
  if (error instanceof Error && error.cause instanceof BrokerError) return error.cause;
  if (!(error instanceof oidc.ResponseBodyError)) {
    return new BrokerError("bad-reply", `${address} did not answer as an OpenID provider does: ${messageOf(error)}`);
  }
  const suggestion = ENDS_OF_LOGIN.includes(error.error)
    ? `log in again, with \`arcbroker login ${address}\``
    : undefined;
  return new BrokerError("credentials", `${address} refused: ${error.error_description ?? error.error}`, {
    suggestion,
  });
}
