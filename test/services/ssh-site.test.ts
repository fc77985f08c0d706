import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { outputOf as runOn } from "../../src/sites/shell/runner.ts";
import { measureLink } from "../../src/sites/ssh/measure.ts";
import { createSshSites } from "../../src/sites/ssh/ssh-sites.ts";
import { eventually, freePort, run } from "../support/programs.ts";
import { endOf, outputOf, progressReaches, shellJob, siteContract, submitOne } from "../support/site-contract.ts";
import { makeKey, NEEDS_SSH, startSshHosts } from "../support/sshd.ts";

describe("SSH sites on real sshd", NEEDS_SSH, () => {
  let hosts;
  before(async () => {
    hosts = await startSshHosts(["alpha", "beta", "gamma"]);
  });
  after(() => hosts.stop());

  const sitesWith = (settings = {}, environment = {}) =>
    createSshSites({ home: hosts.home, settings, environment: { ...hosts.environment, ...environment } });
  const discover = (sites, name) => sites.sourceNamed(name).query({ signal: new AbortController().signal });

  /** Sites with `alpha` under the client's configuration, as `edit` changes it. */
  function sitesUnder(name, edit, environment) {
    const configFile = join(hosts.folder, name);
    writeFileSync(configFile, edit(readFileSync(hosts.configFile, "utf8")));
    return sitesWith({ alpha: { configFile } }, environment);
  }

  let shared;
  siteContract("an SSH site", () => {
    shared ??= sitesWith({ odd: { host: "alpha", slots: 8, folder: "~/it's $(a) folder" } });
    return shared.site("ssh://odd");
  });

  test("a host's cores are discovered, and our jobs count against its slots", async (t) => {
    const sites = sitesWith({ three: { host: "beta", slots: 3, speed: 2 } });
    const [plain] = await discover(sites, "ssh://beta");
    assert.deepEqual(
      [plain.id, plain.endpoint, plain.totalSlots],
      ["beta/direct", "ssh://beta", availableParallelism()],
    );
    assert.ok(plain.freeSlots <= plain.totalSlots && plain.nodeTypes[0].memoryMb > 100);

    const site = sites.site("ssh://three");
    const job = shellJob("sleep 500", { cores: 2 });
    await progressReaches(site, await submitOne(t, site, job), job, "started");
    await submitOne(t, site, job);
    const [{ freeSlots, runningJobs, waitingJobs, speed }] = await discover(sites, "three");
    assert.deepEqual([freeSlots, runningJobs, waitingJobs, speed], [1, 1, 1, 2]);
    assert.ok(existsSync(join(hosts.homeOf("beta"), ".arcbroker/three/jobs")));
  });

  test("a host can be named by address and port, and many commands share one login", async (t) => {
    const endpoint = `ssh://127.0.0.1:${hosts.portOf("gamma")}`;
    const site = sitesWith().site(endpoint);
    const uris = await Promise.all([1, 2, 3].map((number) => submitOne(t, site, shellJob(`echo ${number}`))));
    for (const uri of uris) await endOf(site, uri);
    assert.equal(await outputOf(sitesWith().site(endpoint), uris[2]), "3\n");
    assert.equal(hosts.loginsAt("gamma"), 1);
  });

  test("an unknown or changed host key is refused, even where the user's configuration would accept it", async () => {
    const knownHosts = join(hosts.folder, "other_hosts");
    const lax = (text) => `StrictHostKeyChecking no\nUserKnownHostsFile ${knownHosts}\n${text}`;
    await assert.rejects(discover(sitesUnder("lax", lax), "alpha"), {
      code: "refused",
      message: /host key is unknown/,
    });
    assert.equal(existsSync(knownHosts), false);

    writeFileSync(knownHosts, `[127.0.0.1]:${hosts.portOf("alpha")} ${makeKey(join(hosts.folder, "stranger"))}`);
    const creation = sitesUnder("lax", lax)
      .site("ssh://alpha")
      .create([{ job: shellJob("true"), marker: "a" }]);
    await assert.rejects(creation, { code: "refused", message: /host key has changed/ });
  });

  test("a key that only the agent holds is used", async (t) => {
    const withoutKey = (text) => text.replace(/IdentityFile .*/, "IdentityFile none");
    await assert.rejects(discover(sitesUnder("keyless", withoutKey), "alpha"), { code: "credentials" });

    const env = { SSH_AUTH_SOCK: join(hosts.folder, "agent") };
    const agent = spawn("ssh-agent", ["-D", "-a", env.SSH_AUTH_SOCK], { stdio: "ignore" });
    t.after(() => agent.kill("SIGKILL"));
    await eventually(async () => (await run("ssh-add", [join(hosts.folder, "user_key")], { env })).status === 0);
    assert.equal((await discover(sitesUnder("keyless", withoutKey, env), "alpha")).length, 1);
  });

  test("ProxyJump is honoured", async () => {
    const before = hosts.loginsAt("beta");
    await discover(
      sitesUnder("jump", (text) => `Host alpha\n ProxyJump beta\n${text}`),
      "alpha",
    );
    assert.equal(hosts.loginsAt("beta"), before + 1);
  });

  test("a connection that the user shares is joined", async (t) => {
    const key = join(hosts.folder, "user_key");
    const socket = join(hosts.folder, "own-socket");
    const sites = sitesUnder("own", (text) => `ControlPath ${socket}\n${text}`);
    const master = spawn("ssh", ["-F", join(hosts.folder, "own"), "-M", "-N", "alpha"], { stdio: "ignore" });
    // OpenSSH before 9.6 can miss a TERM that comes just as a session ends, and would then keep this process alive.
    t.after(() => master.kill("SIGKILL"));
    await eventually(() => existsSync(socket));
    // As with a second factor, no new login can succeed.
    renameSync(key, `${key}.away`);
    t.after(() => renameSync(`${key}.away`, key));
    assert.equal((await discover(sites, "alpha")).length, 1);
  });

  test("a host that is down is unreachable", async () => {
    const down = `ssh://127.0.0.1:${await freePort()}`;
    await assert.rejects(discover(sitesWith(), down), { code: "unreachable", message: /Connection refused/ });
  });

  test("a command reaches the host unchanged, and its greeting is left out", async () => {
    const { host } = sitesWith().hostAt("ssh://alpha");
    assert.equal(await runOn(host, "printf %s '!\\\n\"'; cat", { input: "fed" }), '!\\\n"fed');
  });

  test("a link is measured between two hosts", async () => {
    const sites = sitesWith();
    const [alpha, beta] = ["ssh://alpha", "ssh://beta"].map((endpoint) => sites.hostAt(endpoint).host);
    const { latencyMs, bandwidthMBps } = await measureLink(alpha, ["ssh", ...(await beta.plainDestination())]);
    assert.ok(latencyMs > 0.005 && latencyMs < 500, `${latencyMs} ms`);
    assert.ok(bandwidthMBps > 0.1 && bandwidthMBps < 20_000, `${bandwidthMBps} MB/s`);
  });
});
