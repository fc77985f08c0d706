import assert from "node:assert/strict";
import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { DAY, HOUR, systemClock } from "../../src/model/time.ts";
import { examineClock } from "../../src/tools/doctor/clock.ts";
import { diagnose } from "../../src/tools/doctor/doctor.ts";
import { createAuthority, installAuthority, proxyOf, revocationList, tokenWith } from "../support/pki.ts";
import { commandPath, freePort } from "../support/programs.ts";
import { scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { LOCAL_SITE, startService } from "../support/service.ts";
import { shellUser } from "../support/shell-user.ts";

function patient(t, files = {}) {
  const grid = scriptedUser(t);
  const user = shellUser(t, { files, environment: grid.environment });
  /** Lines of `status: message → remedy`, by topic. */
  async function examine(environment = {}, selection = {}) {
    const findings = await diagnose({ environment: { ...user.env, ...environment }, selection });
    for (const { status, remedy } of findings) assert.equal(remedy === undefined, status === "ok");
    const lineOf = ({ status, message, remedy = "" }) => `${status}: ${message} → ${remedy}`;
    return (wanted) =>
      findings
        .filter(({ topic }) => topic === wanted)
        .map(lineOf)
        .join("\n");
  }
  return { ...user, grid, examine };
}

test("a new user gets advice and no problem, and no site is asked", async (t) => {
  const user = shellUser(t);
  const { stdout, status } = await user.run("arcbroker", "doctor");
  assert.match(stdout, /^WARNING +sites +no site is configured, so none was asked\n +To mend: .*-C HOST/m);
  assert.match(stdout, /^ok +policy +\S+, from the default$/m);
  assert.match(stdout, /^0 problems, /m);
  assert.equal(status, 0);
});

test("a problem makes the exit status 1, and a broken file hides only what depends on it", async (t) => {
  const user = patient(t, { "state/settings.toml": "polcy = 1", ".arc/client.conf": "[common]\ntimout=5\n" });
  const { stdout, status } = await user.run("arcbroker", "doctor", "--json");
  const { findings } = JSON.parse(stdout);
  const [clientConf, settings, skipped] = findings.filter(({ topic }) => topic === "settings");
  assert.match(clientConf.message, /client\.conf:2.*timout/);
  assert.match(settings.message, /settings\.toml.*polcy/);
  assert.match(skipped.message, /not checked/);
  assert.equal(findings.find(({ topic }) => topic === "credentials").status, "ok");
  assert.equal(status, 1);
});

test("credentials: expiry and permissions", async (t) => {
  const { grid, examine, path } = patient(t);
  const proxyPath = grid.environment.X509_USER_PROXY;
  const credentials = async (environment) => (await examine(environment))("credentials");
  assert.match(await credentials(), /^ok: the proxy .*Ann Lee has 1[12] h/);
  writeFileSync(proxyPath, proxyOf(grid, { lifetimeSeconds: 1800 }));
  assert.match(await credentials(), /^warning: the proxy .* min.* left → .*arcbroker proxy/);
  writeFileSync(proxyPath, proxyOf(grid, { madeAt: systemClock() - DAY }));
  const token = tokenWith({ exp: systemClock() - 2 * HOUR });
  assert.match(
    await credentials({ BEARER_TOKEN: token }),
    /^problem: .* expired 12 h ago.*\nproblem: the token .* 2 h ago/,
  );

  chmodSync(proxyPath, 0o644);
  mkdirSync(path(".globus"));
  writeFileSync(path(".globus/usercert.pem"), grid.pem);
  writeFileSync(path(".globus/userkey.pem"), grid.keyPem);
  chmodSync(path(".globus/userkey.pem"), 0o640);
  assert.match(
    await credentials(),
    /^problem: .* → run chmod 600 .*proxy\nproblem: .* → run chmod 600 .*userkey\.pem$/,
  );
  chmodSync(path(".globus/userkey.pem"), 0o400);
  assert.match(await credentials(), /^ok: the certificate .*usercert\.pem has 30 d left/m);
});

test("the CA directory: empty, without lists, and with an expired or a damaged one", async (t) => {
  const { examine, path } = patient(t);
  const authorities = async () => (await examine({ X509_CERT_DIR: path("ca") }))("authorities");
  const authority = createAuthority();
  assert.match(await authorities(), /^warning: .* holds no CA certificate.* → install the IGTF/);
  installAuthority(path("ca"), authority);
  assert.match(await authorities(), /^warning: .* 1 CA certificate, 0 with a revocation list → run fetch-crl/);
  installAuthority(path("ca"), authority, revocationList(authority, []));
  assert.match(await authorities(), /^ok: [^\n]*$/);
  installAuthority(path("ca"), authority, revocationList(authority, [], systemClock() - DAY));
  assert.match(await authorities(), /^warning: 1 revocation list expired.*\.r0 → run fetch-crl$/m);
  installAuthority(path("ca"), authority, "<html>");
  assert.match(await authorities(), /^warning: .*is damaged → run fetch-crl$/m);
});

test("it names the setting that chose the policy, and a damaged store", async (t) => {
  const files = {
    ".arc/client.conf": "[common]\nbrokername=Fastestqueu\n",
    "state/tasks.db": "not a database ".repeat(99),
  };
  const about = await patient(t, files).examine();
  assert.match(about("policy"), /^problem: Fastestqueu, from brokername in .*client\.conf:2: .*FastestQueue/);
  assert.match(about("store"), /^problem: .*tasks\.db/);
});

test("it says whose arcsub comes first", async (t) => {
  const { examine, path } = patient(t, { "arc/arcsub": "", "ours/.keep": "" });
  chmodSync(path("arc/arcsub"), 0o755);
  symlinkSync(commandPath("arcsub"), path("ours/arcsub"));
  const commands = async (...folders) =>
    (await examine({ PATH: folders.map((name) => path(name)).join(":") }))("commands");
  assert.match(await commands("ours", "arc"), /^ok: arcsub is ours, .*, before .*arc\/arcsub/);
  assert.match(await commands("arc", "ours"), /^warning: arcsub is .*arc\/arcsub.* → put .*ours earlier on PATH/);
  assert.match(await commands("none"), /^warning: no arcsub/);
});

test("every configured site and monitor is asked, default or not", async (t) => {
  const [good, other, closed] = await Promise.all(
    [{}, {}, { admit: () => false }].map((given) => startScriptedArex(t, given)),
  );
  const port = await freePort();
  const section = (name, url, more = "") => `[computing/${name}]\nurl=${url}\n${more}\n`;
  const user = patient(t, {
    ".arc/client.conf": [
      section("good", good.endpoint, "default=yes"),
      section("other", other.endpoint),
      section("closed", closed.endpoint),
      section("gone", `https://127.0.0.1:${port}/arex`),
    ].join(""),
    "state/settings.toml": `[local.desk]\nslots = 3\n
      [[monitors]]\ntype = "constant"\nsites.desk.health = 1\n
      [[monitors]]\ntype = "ganglia"\nfrom = "tcp://127.0.0.1:${port}"\nsites.desk = "desk"`,
  });
  const about = await user.examine();
  const sites = about("sites").split("\n");
  assert.equal(sites.length, 5, about("settings") + about("sites"));
  for (const start of [`ok: ${good.host}: 1 queue, 4 slots`, `ok: ${other.host}:`, "ok: desk: 1 queue, 3 slots"]) {
    assert.ok(
      sites.some((line) => line.startsWith(start)),
      start,
    );
  }
  assert.match(about("sites"), new RegExp(`^problem: .*${closed.host}`, "m"));
  assert.match(about("sites"), new RegExp(`^problem: .*:${port}`, "m"));
  assert.match(about("clock"), /^ok: /);
  assert.match(about("monitors"), /^ok: .*1 figure for 1 site.*\nproblem: going without monitor ganglia/);
});

test("the clock is judged by most sites' Date headers, or else by when they published", () => {
  const verdict = (skews, targets = []) =>
    examineClock(new Map(skews.entries()), targets).map(({ status, message }) => `${status}: ${message}`);
  assert.deepEqual(verdict([1, 4000, -2]), ["ok: within a minute of 3 sites"]);
  assert.deepEqual(verdict([120]), ["warning: this clock is 2 min behind 1 site"]);
  assert.deepEqual(verdict([-3600, -3600, 0]), ["problem: this clock is 1 h ahead of 3 sites"]);
  const target = { site: "ce", source: "https://ce", fetchedAt: 7200, publishedAt: 0 };
  assert.deepEqual(verdict([], [target]), [
    "warning: by this clock, the sites last published 2 h ago, so it may be ahead",
  ]);
  assert.deepEqual(verdict([], [{ ...target, source: "file:old.xml" }]), []);
});

test("a user of a service learns whether it answers and takes the token", async (t) => {
  const service = await startService(t, { settings: LOCAL_SITE, users: ["ann"] });
  async function examined(token) {
    const files = { "state/settings.toml": `[server]\nurl = "${service.url}"` };
    const { stdout, status } = await shellUser(t, { files, environment: { ARCBROKER_TOKEN: token } }).run(
      "arcbroker",
      "doctor",
    );
    return `${status} ${stdout.match(/^\w+ +(service|sites) .*/gm).join("\n")}`;
  }
  assert.match(
    await examined(service.users.ann.token),
    /^0 ok +service .*\nok +sites +the service offers you 1 queue$/,
  );
  assert.match(await examined("wrong"), /^1 PROBLEM +service .*token/);
  await service.stop();
  assert.match(await examined(service.users.ann.token), /^1 PROBLEM +service +cannot connect/);
});
