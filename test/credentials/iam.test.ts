// An issuer that departs from the standards as INDIGO IAM does.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { describe, test } from "node:test";
import { createAuthority, installAuthority, issueHost, tokenWith } from "../support/pki.ts";
import { shellUser } from "../support/shell-user.ts";

const authority = createAuthority();
const { pem: cert, keyPem: key } = issueHost(authority, "127.0.0.1");
const ID = "3f2a8c1e-77b0-4d0e-9c55-0a1b2c3d4e5f";
const REFRESH_TOKEN = "opaque-refresh-0123456789-abcdefghij";

/** `polls` are the statuses with which the first polls fail. */
async function startIam(t, { secret = "Ab-cd_ef", restricted = /^$/, polls = [] } = {}) {
  const iam = { url: "", asked: "" };
  const allowed = (scope) =>
    scope
      .split(" ")
      .filter((each) => !restricted.test(each))
      .join(" ");
  const routes = {
    "/.well-known/openid-configuration": () => [
      200,
      {
        issuer: `${iam.url}/`,
        scopes_supported: ["openid", "offline_access"],
        token_endpoint_auth_methods_supported: ["client_secret_basic", "client_secret_post", "none"],
        ...Object.fromEntries(
          ["registration", "device_authorization", "token"].map((name) => [`${name}_endpoint`, `${iam.url}/${name}`]),
        ),
      },
    ],
    "/registration": (body) => [201, { client_id: ID, client_secret: secret, scope: allowed(JSON.parse(body).scope) }],
    "/device_authorization"(body) {
      iam.asked = new URLSearchParams(body).get("scope");
      if (allowed(iam.asked) !== iam.asked) return [400, { error: "invalid_scope" }];
      return [
        200,
        { device_code: "device", user_code: "CODE", verification_uri: iam.url, expires_in: 600, interval: 0.1 },
      ];
    },
    "/token"(body, { authorization = "" }) {
      const form = new URLSearchParams(body);
      const given =
        atob(authorization.slice("Basic ".length)) || `${form.get("client_id")}:${form.get("client_secret")}`;
      if (given !== `${ID}:${secret}`)
        return [401, { error: "invalid_client", error_description: `Bad credentials ${given}` }];
      if (form.has("refresh_token")) {
        const error_description = `Invalid refresh token: ${REFRESH_TOKEN}, or ${REFRESH_TOKEN.slice(0, 25)}...`;
        return [
          401,
          { error: "invalid_token", error_description },
          { "www-authenticate": 'Bearer error="invalid_token"' },
        ];
      }
      if (polls.length > 0) return [polls.shift(), "<html>Bad gateway</html>"];
      return [
        200,
        { access_token: tokenWith({ scope: iam.asked }), token_type: "Bearer", refresh_token: REFRESH_TOKEN },
      ];
    },
  };
  const server = createServer({ cert, key }, async (request, response) => {
    const [status, document, headers] = routes[request.url](await text(request), request.headers);
    if (status === 0) request.socket.destroy();
    else response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(document));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  iam.url = `https://127.0.0.1:${server.address().port}`;

  const user = shellUser(t);
  Object.assign(user.env, { X509_CERT_DIR: user.path("authorities"), XDG_RUNTIME_DIR: user.home, X509_USER_PROXY: "" });
  installAuthority(user.env.X509_CERT_DIR, authority);
  const logIn = (...args) => user.run("arcbroker", "login", iam.url, ...args);
  function logInWith(given) {
    writeFileSync(user.path("secret"), given, { mode: 0o600 });
    return logIn("--client-id", ID, "--client-secret-file", "secret");
  }
  return { iam, user, logIn, logInWith };
}

describe("logging in at INDIGO IAM", { concurrency: 2 }, () => {
  test("a client registers, asks for scopes that are not advertised, and polls on through an outage", async (t) => {
    const { iam, logIn } = await startIam(t, { polls: [502, 0, 500] });
    const { status, stderr } = await logIn();
    assert.equal(status, 0, stderr);
    assert.match(iam.asked, /compute.create .*storage.modify:\/$/);
    assert.doesNotMatch(stderr, /WARNING/);
  });

  test("scopes that are not granted are named", async (t) => {
    const { logIn, logInWith } = await startIam(t, { restricted: /^compute.(cancel|modify)/ });
    assert.match((await logIn()).stderr, /did not grant compute.modify compute.cancel;/);
    const { status, stderr } = await logInWith("Ab-cd_ef");
    assert.deepEqual([status, /did not grant compute.create/.test(stderr)], [0, true]);
  });

  for (const secret of ["Ab-cd_ef", "a+b/c=%é d"]) {
    test(`the secret ${secret} arrives as it is, and a wrong one is not shown`, async (t) => {
      const { logInWith } = await startIam(t, { secret });
      assert.equal((await logInWith(secret)).status, 0);
      assert.match((await logInWith(`${secret}x`)).stderr, /Bad credentials [\w-]+:\[hidden\]; log in again/);
    });
  }

  test("a refresh token that the issuer quotes is not shown", async (t) => {
    const { user, logIn } = await startIam(t);
    await logIn();
    const login = JSON.parse(readFileSync(user.path("state/login.json"), "utf8"));
    writeFileSync(
      user.path("state/login.json"),
      JSON.stringify({ ...login, access: { ...login.access, expiresAt: 1 } }),
    );
    const { stdout, stderr } = await user.run("arcbroker", "login", "--json");
    assert.match(stderr, /Invalid refresh token: \[hidden\], or \[hidden\]\.\.\.; log in again/);
    assert.doesNotMatch(stdout + stderr, /opaque/);
  });
});
