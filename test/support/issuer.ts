import { generateKeyPairSync } from "node:crypto";
import Provider from "oidc-provider";

const ANY_AUDIENCE = "https://wlcg.cern.ch/jwt/v1/any";
const DAY = 86_400;

export const CLIENT_ID = "arcbroker";
const SCOPES = [
  ...["create", "read", "modify", "cancel"].map((action) => `compute.${action}`),
  ...["read", "create", "modify"].map((action) => `storage.${action}:/`),
];

/**
 * A real OpenID provider that gives WLCG tokens. Its refresh tokens rotate, and using one twice revokes the login.
 * `GET /approve?code=CODE&user=NAME` stands for a person at the browser, who refuses if no user is named.
 */
export function createIssuer(url, { tokenSeconds = 120 } = {}) {
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  const client = {
    grant_types: ["urn:ietf:params:oauth:grant-type:device_code", "refresh_token"],
    response_types: [],
    redirect_uris: [],
  };
  const provider = new Provider(url, {
    clients: [
      { ...client, client_id: CLIENT_ID, token_endpoint_auth_method: "none" },
      { ...client, client_id: "confidential", client_secret: "s3cret" },
    ],
    jwks: { keys: [{ ...key, alg: "RS256", kid: "1" }] },
    scopes: ["openid", "offline_access", "wlcg.groups", ...SCOPES],
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    extraTokenClaims: () => ({ "wlcg.ver": "1.0", "wlcg.groups": ["/testvo"], nbf: Math.floor(Date.now() / 1000) }),
    rotateRefreshToken: true,
    ttl: { AccessToken: tokenSeconds, IdToken: tokenSeconds, DeviceCode: 600, Grant: DAY, RefreshToken: DAY },
    features: {
      deviceFlow: { enabled: true },
      registration: { enabled: true },
      revocation: { enabled: true },
      devInteractions: { enabled: false },
      resourceIndicators: {
        defaultResource: () => ANY_AUDIENCE,
        useGrantedResource: () => true,
        getResourceServerInfo: (_context, audience) => ({
          audience,
          scope: SCOPES.join(" "),
          accessTokenFormat: "jwt",
        }),
      },
    },
  });

  async function approve(userCode, accountId) {
    const code = await provider.DeviceCode.findByUserCode(userCode.replace("-", ""));
    const { scope, resource } = code.params;
    const grant = new provider.Grant({ accountId, clientId: code.clientId });
    grant.addOIDCScope(scope);
    grant.addResourceScope(resource, scope);
    const answer = accountId ? { accountId, grantId: await grant.save(), scope, resource } : { error: "access_denied" };
    await Object.assign(code, answer).save();
  }

  provider.use(async (context, next) => {
    if (context.path !== "/approve") return next();
    await approve(context.query.code, context.query.user);
    context.body = "done";
  });
  return { provider, approve };
}
