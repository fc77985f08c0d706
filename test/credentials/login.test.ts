import assert from "node:assert/strict";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { describe, test } from "node:test";
import { findCredentials } from "../../src/credentials/lookup.ts";
import { claimsOf } from "../../src/credentials/token.ts";
import { createTokenSource } from "../../src/credentials/token-source.ts";
import { BrokerError } from "../../src/model/errors.ts";
import { HOUR, MINUTE, systemClock } from "../../src/model/time.ts";
import { CLIENT_ID, createIssuer } from "../support/issuer.ts";
import { logIn } from "../support/login.ts";
import { createAuthority, installAuthority, issueHost, tokenWith } from "../support/pki.ts";
import { freePort } from "../support/programs.ts";
import { scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { shellUser } from "../support/shell-user.ts";

const TOKEN_FILE = `bt_u${process.getuid()}`;
const authority = createAuthority("Issuer's CA");
const host = issueHost(authority, "127.0.0.1");

/** A user without a proxy, and a real provider whose certificate is from an authority of the grid. */
async function setUp(t, files = {}) {
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  const { provider, approve } = createIssuer(url);
  const server = createServer({ cert: host.pem, key: host.keyPem }, provider.callback());
  await once(server.listen(port, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  t.after(stop);

  const { X509_CERT_DIR } = scriptedUser(t).environment;
  installAuthority(X509_CERT_DIR, authority);
  const user = shellUser(t, { files, environment: { X509_CERT_DIR, X509_USER_PROXY: "" } });
  Object.assign(user.env, { XDG_RUNTIME_DIR: user.home, TMPDIR: user.home });
  const path = user.path("state/login.json");
  const stored = () => JSON.parse(readFileSync(path, "utf8"));
  return {
    url,
    user,
    stop,
    path,
    stored,
    logIn: (args = ["--client-id", CLIENT_ID], name = "ann") =>
      logIn(user, [url, ...args], (code) => approve(code, name)),
    age(login = stored()) {
      const access = { ...login.access, obtainedAt: systemClock() - HOUR, expiresAt: systemClock() - MINUTE };
      writeFileSync(path, JSON.stringify({ ...login, access }), { mode: 0o600 });
    },
  };
}

describe("logging in at a real OpenID provider", { concurrency: true }, () => {
  test("commands that run at once take turns to refresh, and the refresh token stays in its file", async (t) => {
    const { user, logIn, stored, path, age } = await setUp(t);
    const arex = await startScriptedArex(t, { version: 7 });
    const { status, stdout } = await logIn();
    assert.equal(status, 0);
    assert.match(stdout, /as ann\nScopes: compute.create .*storage.modify:\/\n/);
    const first = stored();
    assert.equal(readFileSync(user.path(TOKEN_FILE), "utf8").trim(), first.access.token);
    for (const file of [path, user.path(TOKEN_FILE)]) assert.equal(statSync(file).mode & 0o777, 0o600);

    age();
    const job = '&(executable=/bin/true)(inputfiles=(in "https://data.test/in"))';
    const submit = () => user.run("arcsub", "-d", "DEBUG", "-C", arex.endpoint, "-e", job);
    const results = await Promise.all([submit(), submit(), submit(), submit()]);
    for (const result of results) assert.equal(result.status, 0, result.stderr);
    const second = stored();
    assert.notEqual(second.refreshToken, first.refreshToken);
    assert.equal(readFileSync(user.path(TOKEN_FILE), "utf8").trim(), second.access.token);
    assert.deepEqual(new Set([...arex.jobs.values()].map(({ owner }) => owner)), new Set(["ann"]));

    const files = readdirSync(user.home, { recursive: true }).map((name) => user.path(name));
    const others = files.filter((file) => file !== path && statSync(file).isFile());
    const seen = [
      ...others.map((file) => readFileSync(file, "latin1")),
      JSON.stringify([results, [...arex.delegations.values()], [...arex.jobs.values()].map((j) => j.description)]),
    ].join();
    for (const { refreshToken } of [first, second]) assert.ok(!seen.includes(refreshToken));

    age();
    assert.equal((await user.run("arcbroker", "login")).status, 0, "the login has survived");
  });

  test("logging out revokes, and a revoked login says how to get another", async (t) => {
    const { url, user, logIn, stored, path, age } = await setUp(t);
    await logIn([]);
    const login = stored();
    assert.notEqual(login.client.id, CLIENT_ID, "a client was registered");
    const { findings } = await user.json("arcbroker", "doctor");
    assert.ok(findings.some(({ message }) => message === `the token from ${url} is renewed by your login`));

    assert.deepEqual(await user.json("arcbroker", "logout"), { issuer: url, revoked: true });
    assert.deepEqual([path, user.path(TOKEN_FILE)].filter(existsSync), []);
    assert.match((await user.run("arcbroker", "logout")).stderr, /you are not logged in/);

    age(login);
    const { stdout, status } = await user.run("arcbroker", "doctor");
    assert.equal(status, 1);
    assert.match(
      stdout,
      /PROBLEM +credentials +no new token .* refused: .*log in again, with `arcbroker login https:\S+`/,
    );
  });

  test("a login that cannot be revoked is kept, unless forced", async (t) => {
    const { user, logIn, stop, path } = await setUp(t, { secret: "s3cret\r\n" });
    chmodSync(user.path("secret"), 0o600);
    assert.equal((await logIn(["--client-id", "confidential", "--client-secret-file", "secret"])).status, 0);
    stop();
    assert.match((await user.run("arcbroker", "logout")).stderr, /cannot connect.*--force/);
    assert.ok(existsSync(path));
    assert.equal((await user.json("arcbroker", "logout", "--force")).revoked, false);
    assert.ok(!existsSync(path));

    writeFileSync(path, '{"refreshToken": "secret', { mode: 0o600 });
    assert.match((await user.run("arcbroker", "logout")).stderr, /^(?!.*secret).*is damaged.*--force/);
    await user.run("arcbroker", "logout", "--force");
    assert.ok(!existsSync(path));
  });

  test("a refusal, a wrong client and a wrong address are explained, and store nothing", async (t) => {
    const { url, user, logIn, path } = await setUp(t);
    assert.match((await logIn(undefined, "")).stderr, /ERROR: .* refused: /);
    assert.match((await user.run("arcbroker", "login", url, "--client-id", "x")).stderr, /refused: client auth/);
    assert.match((await user.run("arcbroker", "login", `${url}/x`)).stderr, /did not answer as an OpenID provider/);
    assert.match((await user.run("arcbroker", "login", "iam.test")).stderr, /begins with https:/);
    assert.ok(!existsSync(path));
  });

  test("BEARER_TOKEN_FILE gets the token if it was set at the login, and otherwise wins", async (t) => {
    const { user, logIn, stored, age, path } = await setUp(t, { other: "other-token" });
    user.env.BEARER_TOKEN_FILE = user.path("mine");
    await logIn(["--client-id", CLIENT_ID, "--scope", "compute.read"]);
    age();
    const find = (file) =>
      findCredentials({ environment: { ...user.env, BEARER_TOKEN_FILE: user.path(file) }, home: user.path("state") });
    assert.equal((await find("other")).token, "other-token");
    const { token } = await find("mine");
    assert.deepEqual(claimsOf(token).scopes, ["compute.read"]);
    assert.deepEqual([stored().access.token, readFileSync(user.path("mine"), "utf8").trim()], [token, token]);

    chmodSync(path, 0o644);
    await assert.rejects(find("mine"), /holds a refresh token, and others have access/);
  });
});

test("tokenCommand is run once while its token lasts, and its faults are named without its output", async (t) => {
  const user = shellUser(t);
  const environment = { TMPDIR: user.home, TOKEN: tokenWith({ exp: systemClock() + HOUR }), PATH: process.env.PATH };
  const settings = { tokenCommand: 'echo ran >>"$TMPDIR/runs"; echo "$TOKEN"' };
  for (const _ of [1, 2]) assert.equal((await findCredentials({ environment, settings })).token, environment.TOKEN);
  assert.equal(readFileSync(user.path("runs"), "utf8"), "ran\n");

  const faults = {
    "echo secret; echo 'no such account' >&2; exit 1": /had: tokenCommand failed: no such account$/,
    "echo Bearer secret": /the output of tokenCommand does not hold a bearer token/,
    [`echo ${tokenWith({ exp: 1 })}`]: /printed a token that has expired/,
  };
  for (const [tokenCommand, message] of Object.entries(faults)) {
    await assert.rejects(findCredentials({ environment, settings: { tokenCommand } }), {
      code: "credentials",
      message,
    });
  }
});

test("a token is renewed early, earlier still for a job, and serves on while its issuer is down", async () => {
  let [time, count, isDown] = [0, 0, false];
  const warnings = [];
  async function renew() {
    count++;
    if (isDown) throw new BrokerError("unreachable", "down");
    return { token: `at ${time / MINUTE}`, obtainedAt: time, expiresAt: time + HOUR };
  }
  const source = createTokenSource({ renew, now: () => time, warn: ({ code }) => warnings.push(code) });
  const at = (minutes, use = "request") => {
    time = minutes * MINUTE;
    return source(use);
  };
  assert.deepEqual(await Promise.all([at(0), at(0), at(0)]), ["at 0", "at 0", "at 0"]);
  assert.deepEqual([await at(44), await at(46), await at(51, "delegation")], ["at 0", "at 46", "at 46"]);
  assert.deepEqual([await at(53, "delegation"), count], ["at 53", 3]);
  isDown = true;
  assert.deepEqual([await at(100), await at(100), count, warnings], ["at 53", "at 53", 4, ["token-not-renewed"]]);
  await assert.rejects(at(114), { code: "credentials", message: "no new token could be had: down" });
  isDown = false;
  assert.equal(await at(115), "at 115");
});
