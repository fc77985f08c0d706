import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { connectBroker, createJob } from "../../dist/index.js";
import { temporaryFolder } from "../support/files.ts";
import { createAuthority, issueHost } from "../support/pki.ts";
import { eventually, runCommand } from "../support/programs.ts";
import { runForReal, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { clientOf, LOCAL_SITE, startService } from "../support/service.ts";
import { jobIdsIn, shellUser } from "../support/shell-user.ts";

const JOB = {
  "job.xrsl": '&(executable="run.sh")(inputFiles=("in" ""))(stdout="out")(jobName="hello")',
  "run.sh": "#!/bin/sh\ncat in",
  in: "hello",
};

test("the commands work through a service over TLS, and a job outlives the service's death", async (t) => {
  const site = await startScriptedArex(t, { run: runForReal });
  const authority = createAuthority();
  const host = issueHost(authority, "127.0.0.1");
  const { X509_USER_PROXY, X509_CERT_DIR } = scriptedUser(t).environment;
  const service = await startService(t, {
    settings: { service: { sites: [site.endpoint], certificate: "host.pem", key: "host.key" } },
    files: { "host.pem": host.pem, "host.key": host.keyPem },
    environment: { X509_CERT_DIR },
    users: ["ann"],
  });
  const user = shellUser(t, {
    files: {
      ...JOB,
      "state/settings.toml": `[server]\nurl = "${service.url}/"\ncaFile = "~/ca.pem"`,
      "state/token": `\uFEFF${service.users.ann.token}\r\n`,
      "ca.pem": authority.pem,
    },
    environment: { X509_USER_PROXY },
  });

  site.pause();
  const submitted = await user.run("arcsub", "job.xrsl");
  const [id] = jobIdsIn(submitted.stdout);
  assert.ok(id, submitted.stderr);
  await service.stop("SIGKILL");
  assert.match((await user.run("arcstat", "-a")).stderr, /cannot connect/);

  // Only the service's agent, with the proxy that it kept, has any reason to ask the site now.
  await service.start();
  const requestsBefore = site.requests.length;
  site.pause(false);
  await eventually(() => site.requests.length > requestsBefore);
  await user.until("Finished", "-a");
  assert.match((await user.run("arccat", "hello")).stdout, /hello/);
  assert.equal((await user.run("arcget", "-J", id)).status, 0);
  assert.equal(readFileSync(user.path("hello", "out"), "utf8"), "hello");

  const fetched = await user.run("arcsub", "--fetch", "results", "-C", site.host, "job.xrsl");
  assert.equal(fetched.status, 0, fetched.stderr);
  assert.equal(readFileSync(user.path("results", "hello", "out"), "utf8"), "hello");
});

test("a submission whose reply is lost makes one task, and a wait outlasts a restart", async (t) => {
  const service = await startService(t, { settings: LOCAL_SITE, users: ["ann"] });
  let repliesToLose = 1;
  const relay = createServer((near) => {
    const far = connect(Number(new URL(service.url).port), "127.0.0.1");
    near.pipe(far);
    far.on("data", (chunk) => (chunk.includes('{"tasks"') && repliesToLose-- > 0 ? near.destroy() : near.write(chunk)));
    near.on("error", () => {}).on("close", () => far.destroy());
    far.on("error", () => {}).on("close", () => near.destroy());
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  t.after(() => relay.close());
  const home = temporaryFolder(t);
  const url = `http://127.0.0.1:${relay.address().port}`;
  const broker = await connectBroker({
    url,
    token: service.users.ann.token,
    environment: { HOME: home, TMPDIR: home },
  });
  t.after(() => broker.close());

  const gate = join(home, "gate");
  const script = `for i in $(seq 1200); do [ -e ${gate} ] && exit; sleep 0.1; done`;
  const [task] = await broker.submit([createJob({ executable: "/bin/sh", arguments: ["-c", script] })]);
  assert.ok(repliesToLose < 0);
  assert.equal((await broker.tasks()).length, 1);
  await assert.rejects(broker.tasks({ owner: "bob" }), { code: "forbidden" });

  const waiting = broker.wait([task.id]);
  await service.stop();
  await service.start();
  writeFileSync(gate, "");
  assert.equal((await waiting)[0].state, "finished");
});

test("the operator issues, lists and revokes tokens while the service runs", async (t) => {
  const service = await startService(t);
  const token = (...args) => runCommand("arcbroker", ["token", ...args], { env: service.env });
  const ann = clientOf(service, (await token("issue", "ann", "--expires", "30")).stdout.trim());
  assert.equal((await ann.get("/account")).owner, "ann");

  const [{ id, issuedAt, expiresAt }] = JSON.parse((await token("list", "--json")).stdout).tokens;
  assert.equal(Math.round((expiresAt - issuedAt) / 86_400), 30);
  await token("revoke", id);
  assert.equal((await ann.get("/account")).status, 401);

  const expired = await service.tokens.issue({ owner: "bob", role: "user", expiresAt: 1 });
  assert.equal((await clientOf(service, expired.token).get("/account")).status, 401);
  assert.match((await token("issue", "operator")).stderr, /--operator/);
  await assert.rejects(service.tokens.issue({ owner: "peer:a", role: "user" }), /a user's name/);
});

test("nothing secret is sent or received in the clear beyond loopback", async (t) => {
  // Both are refused before any socket is opened.
  await assert.rejects(startService(t, { settings: { service: { host: "service.invalid" } } }), /needs TLS/);
  const environment = { HOME: temporaryFolder(t) };
  await assert.rejects(connectBroker({ url: "http://service.invalid", token: "a", environment }), /unencrypted/);
});
