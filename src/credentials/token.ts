import * as v from "valibot";
import { BrokerError } from "../model/errors.ts";
import type { EpochSeconds } from "../model/time.ts";

/** The audience by which the WLCG token profile means every service. */
const ANY_AUDIENCE = "https://wlcg.cern.ch/jwt/v1/any";

const OptionalText = v.fallback(v.optional(v.string()), undefined);
const Texts = v.fallback(
  v.union([
    v.array(v.string()),
    v.pipe(
      v.string(),
      v.transform((text) => [text]),
    ),
  ]),
  [],
);
const Claims = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    iss: OptionalText,
    sub: OptionalText,
    exp: v.fallback(v.optional(v.pipe(v.number(), v.minValue(0), v.maxValue(1e12))), undefined),
    aud: Texts,
    scope: Texts,
    "wlcg.groups": Texts,
    eduperson_entitlement: Texts,
    entitlements: Texts,
  }),
);

export interface TokenClaims {
  readonly issuer?: string;
  readonly subject?: string;
  readonly expiresAt?: EpochSeconds;
  readonly audiences: readonly string[];
  readonly scopes: readonly string[];
  readonly vos: readonly string[];
}

/** `origin` is for the message, which never quotes the text. */
export function checkedToken(token: string, origin: string): string {
  if (/^[\w.~+/-]+=*$/.test(token)) return token;
  throw new BrokerError("credentials", `${origin} does not hold a bearer token`, {
    suggestion: "it must hold the token alone, on one line, without quotes or `Bearer`",
  });
}

/** What a JWT says of itself, unverified. An opaque token claims nothing. */
export function claimsOf(token: string): TokenClaims {
  const { success, output } = v.safeParse(Claims, Buffer.from(token.split(".")[1] ?? "", "base64url").toString());
  if (!success) return { audiences: [], scopes: [], vos: [] };
  const vos = [
    ...output["wlcg.groups"].map((group) => /^\/?([^/]+)/.exec(group)?.[1]),
    // AARC-G002: urn:NAMESPACE:group:VO[:SUBGROUP…][:role=ROLE]#AUTHORITY
    ...[...output.eduperson_entitlement, ...output.entitlements].map((urn) => /:group:([^:#]+)/.exec(urn)?.[1]),
  ];
  return {
    issuer: output.iss,
    subject: output.sub,
    expiresAt: output.exp,
    audiences: output.aud,
    scopes: output.scope.flatMap((scopes) => scopes.split(" ")),
    vos: [...new Set(vos.filter((vo) => vo !== undefined))],
  };
}

/** False only if every audience names some other host: a site may well accept an audience such as `arc`. */
export function isMeantFor({ audiences }: TokenClaims, hostname: string): boolean {
  return audiences.length === 0 || audiences.some((audience) => (hostNamedBy(audience) ?? hostname) === hostname);
}

export function namesHost({ audiences }: TokenClaims, hostname: string): boolean {
  return audiences.some((audience) => hostNamedBy(audience) === hostname);
}

function hostNamedBy(audience: string): string | undefined {
  if (audience === ANY_AUDIENCE) return undefined;
  if (/^https?:\/\//i.test(audience)) return URL.parse(audience)?.hostname;
  return /^([\w-]+\.[\w.-]+)(:\d+)?$/.exec(audience)?.[1]?.toLowerCase();
}
