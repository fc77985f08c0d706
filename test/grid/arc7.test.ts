import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { identityOf } from "../../src/credentials/identity.ts";
import { findCredentials } from "../../src/credentials/lookup.ts";
import { claimsOf } from "../../src/credentials/token.ts";
import { systemClock } from "../../src/model/time.ts";
import { withLauncher } from "../../src/sites/launcher/launching-site.ts";
import { gridToken, minigrid, openSite, PATIENT, STORAGE } from "../support/grid.ts";
import { commandPath, eventually, run } from "../support/programs.ts";
import { jobIdsIn, shellUser } from "../support/shell-user.ts";
import { createOne, endOf, shellJob, siteContract, submitOne } from "../support/site-contract.ts";
import { runTokenCampaign } from "../support/token-campaign.ts";
import { startVictim } from "../support/victims.ts";

const { proxy } = await findCredentials({ environment: process.env });
const [CE4, CE5, CE6] = ["ce4", "ce5", "ce6"].map((name) => ["-C", `${name}.grid.test`]);
const PATIENCE = { seconds: 400, everyMs: 2000 };
const job = (name, more = "") => `&(executable=/bin/hostname)(stdout=out)(jobname=${name})${more}`;
const storing = (url, work = "true") =>
  `&(executable=/bin/sh)(arguments=-c "${work}; echo stored")(stdout=out)(outputfiles=(out "${url}"))`;

/** Someone with a token under a name of their own, and with the grid user's proxy only if asked. */
async function tokenUser(t, { hasProxy = false, subject = randomUUID(), ...token } = {}) {
  // Registered first, so that it runs while the home folder is still there.
  t.after(() => user.run("arckill", "-a"));
  const user = shellUser(t, { files: PATIENT });
  const renewToken = async (options) => writeFileSync(user.path("token"), await gridToken({ subject, ...options }));
  await renewToken(token);
  Object.assign(user.env, { BEARER_TOKEN_FILE: user.path("token") }, !hasProxy && { X509_USER_PROXY: "/none" });
  return Object.assign(user, {
    subject,
    renewToken,
    arc: (...command) => run("arc7", command, { cwd: user.home, env: user.env }),
    async submit(...args) {
      const { status, stdout, stderr } = await user.run("arcsub", ...args);
      assert.equal(status, 0, stderr);
      return jobIdsIn(stdout);
    },
    async ended(...refs) {
      const isOver = ({ state }) => ["Finished", "Failed", "Killed"].includes(state);
      return eventually(async () => {
        const { jobs } = await user.json("arcstat", ...refs);
        return jobs.length > 0 && jobs.every(isOver) && jobs;
      }, PATIENCE);
    },
  });
}

function storedFile(t) {
  const name = randomUUID();
  const path = join(process.env.MINIGRID_STORAGE, "se", name);
  t.after(() => rmSync(path, { force: true }));
  return { url: `${STORAGE.se}/${name}`, read: () => readFileSync(path, "utf8") };
}

const STORAGE_SCOPES = "storage.read:/ storage.create:/";

describe("real ARC 7", { concurrency: 10 }, () => {
  siteContract("ARC 7 on Slurm with scratch folders, with a proxy", () => openSite("ce4", { proxy }));
  siteContract(
    "ARC 7 on HTCondor, with a scoped token",
    async () => withLauncher(openSite("ce5", { token: await gridToken() }), { fetchesUrls: true }),
    { target: { batchSystem: "condor", limits: {} } },
  );

  test("neither arcrenew nor the agent erases a job's token, and a later job gets one that works", async (t) => {
    const user = await tokenUser(t, { scopes: STORAGE_SCOPES });
    const gate = `/tmp/${user.subject}`;
    t.after(() => rmSync(gate, { force: true }));
    const [early, late] = [storedFile(t), storedFile(t)];
    const { stdout, stderr } = await user.run(
      "arcsub",
      ...CE4,
      "-e",
      storing(early.url, `until [ -e ${gate} ]; do sleep 1; done`),
    );
    assert.match(stderr, /^WARNING: ce4.grid.test cannot renew a job's token.* -X/);
    const [id] = jobIdsIn(stdout);
    assert.match((await user.run("arcrenew", id)).stderr, /cannot renew a token/);
    await user.renewToken({ scopes: STORAGE_SCOPES, seconds: 7200 });
    assert.match((await user.run("arcbroker", "agent", "--once")).stderr, /cannot renew a token/);
    writeFileSync(gate, "");

    const [erased] = await user.submit(...CE4, "-e", storing(storedFile(t).url, "sleep 500"));
    const [{ attempts }] = (await user.json("arcbroker", "history", erased)).jobs;
    const renewal = `https://ce4.grid.test/arex/rest/1.1/delegations/${attempts[0].delegationId}?action=renew&type=jwt`;
    const authorization = `Authorization: Bearer ${readFileSync(user.path("token"))}`;
    const reply = await run("curl", ["--capath", process.env.X509_CERT_DIR, "-H", authorization, "-d", "", renewal]);
    assert.match(reply.stdout, /CERTIFICATE REQUEST/, "as ARC's own arcrenew would do");
    const [later] = await user.submit(...CE4, "-e", storing(late.url));

    await user.ended(id, later);
    assert.deepEqual([early.read(), late.read()], ["stored\n", "stored\n"]);
    assert.match((await user.run("arcget", id)).stdout, new RegExp(`^Output out went to storage: ${early.url}$`, "m"));
  });

  test("a campaign on a device login outlasts its first token, between protected storage and ARC 7", async (t) => {
    const { tokens, seconds, warnings } = await runTokenCampaign(t, { steps: 4, jobSeconds: 30 });
    assert.ok(seconds > 120 && tokens >= 4, `${tokens} tokens in ${seconds} s`);
    assert.match(warnings.join("\n"), /^WARNING: ce4.grid.test cannot renew a job's token.*$/);
  });

  test("a job whose token ends before it does says so, and whether it was merely late", async (t) => {
    const subject = randomUUID();
    const outcomeOf = async ({ seconds, isLate }) => {
      const token = await gridToken({ subject, scopes: STORAGE_SCOPES, seconds: 40 });
      const site = openSite("ce4", { token: await gridToken({ subject }) }, { delegable: { token } });
      const outputs = [{ name: "out", destination: { kind: "remote", url: storedFile(t).url } }];
      const storer = shellJob(`sleep ${seconds}`, { outputs });
      const uri = await createOne(t, site, storer);
      await eventually(() => !isLate || systemClock() > claimsOf(token).expiresAt, PATIENCE);
      await site.release(uri, storer);
      return endOf(site, uri);
    };
    const [late, long] = await Promise.all([{ seconds: 0, isLate: true }, { seconds: 42 }].map(outcomeOf));
    assert.deepEqual([late.tokenExpired, long.tokenExpired, long.blame], [true, undefined, "job"]);
    assert.match(late.errors[0], /^its token expired at .*, and storage refused it$/);
    assert.match(long.errors[0], /runs for longer than a token lasts, so delegate a proxy/);
  });

  test("every interface describes the queue alike", async (t) => {
    const user = shellUser(t, { files: PATIENT });
    for (const way of ["arcrest", "ldap.glue2", "ldap.nordugrid"]) {
      const { targets } = await user.json("arcinfo", ...CE4, "-Q", way, "--fresh");
      const facts = targets.map(({ endpoint, queue, totalSlots }) => [endpoint, queue, totalSlots]);
      assert.deepEqual(facts, [["https://ce4.grid.test:443/arex", "main", 16]], way);
    }
  });

  test("a queue that publishes room for one waiting job takes them all", async (t) => {
    const user = await tokenUser(t);
    const { targets } = await user.json("arcinfo", ...CE6);
    assert.match(targets[0].notes.join(), /ignored maxWaitingJobs 1/);
    assert.equal((await user.submit(...CE6, "--array", "1-5", "-e", job("first"))).length, 5);
    // Only ranked, since starting fifty jobs would keep the site busy for minutes.
    const { jobs } = await user.json("arcbroker", "rank", ...CE6, "--array", "1-50", "-e", job("next"));
    assert.equal(jobs.filter(({ action }) => action === "place").length, 50);
  });

  test("with a proxy and a token, the jobs of both identities and both clients are reached", async (t) => {
    const user = await tokenUser(t, { hasProxy: true });
    const theirs = await user.arc("arcsub", ...CE4, "-e", job("theirs"));
    assert.equal(theirs.status, 0, theirs.stderr);
    await user.submit(...CE4, "--token-authentication", "-e", job("bearer"));
    const [ours] = await user.submit(...CE4, "-e", job("proxy"));
    await user.ended("-a");

    const shown = async (name) => (await user.run("arcstat", "-l", name)).stdout;
    const ownerOf = async (name) => /Owner: (.*)/.exec(await shown(name))[1];
    const [byToken, byProxy] = [await ownerOf("theirs"), await ownerOf("proxy")];
    assert.deepEqual([byToken, await ownerOf("bearer")], Array(2).fill(`https://www.grid.test/${user.subject}`));
    const { stdout } = await user.run("arcbroker", "doctor", ...CE4);
    assert.ok(
      stdout.includes(`by the proxy, as ${byProxy}, but ARC 7's client would be known by the token, as ${byToken}`),
    );

    const seenByArc = async () => (await user.arc("arcstat", "--x509-authentication", ours)).stdout;
    await eventually(async () => /State: Finished/.test(await seenByArc()), PATIENCE);
    const fetched = await user.run("arcget", "-a", "-J");
    assert.match(fetched.stdout, /successfully retrieved: 3, successfully cleaned: 3/, fetched.stderr);
    for (const name of ["theirs", "bearer", "proxy"])
      assert.match(readFileSync(user.path(name, "out"), "utf8"), /^ce4/);
  });

  for (const [flags, owner, scopes] of [
    [["--x509-authentication", "-K"], /Grid User/, STORAGE_SCOPES],
    [["--token-authentication", "-X"], /www\.grid\.test/, "compute.create"],
  ]) {
    test(`${flags.join(" ")} is known by the one credential, and delegates the other`, async (t) => {
      const user = await tokenUser(t, { hasProxy: true, scopes });
      const file = storedFile(t);
      const [id] = await user.submit(...CE4, ...flags, "-e", storing(file.url));
      await user.ended(id);
      assert.equal(file.read(), "stored\n");
      assert.match(/Owner: .*/.exec((await user.run("arcstat", "-l", id)).stdout)[0], owner);
    });
  }

  test("a token that lacks a scope is refused with the site's reason, and that scope", async (t) => {
    const refusalFor = async (scopes) => {
      const user = await tokenUser(t, { scopes });
      const { status, stdout, stderr } = await user.run("arcsub", ...CE5, "-e", job("refused"));
      assert.deepEqual([status, jobIdsIn(stdout)], [1, []]);
      return stdout + stderr;
    };
    const reason = "ce5.grid.test refused: Token scopes do not match requires scopes; the token lacks the scope";
    assert.match(
      await refusalFor("compute.create compute.read compute.cancel"),
      new RegExp(`${reason} compute.modify`),
    );
    assert.match(await refusalFor("compute.read"), new RegExp(`${reason} compute.create`));
  });

  test("a job that ARC's client names by REST 1.1 is one job, and arcsync fills a new list", async (t) => {
    const user = await tokenUser(t);
    const theirs = jobIdsIn((await user.arc("arcsub", ...CE4, "--instances-max", "3", "-e", job("twin"))).stdout);
    assert.match(theirs.join(), /^(https:\S+\/rest\/1\.1\/jobs\/\w+,?){3}$/);
    const count = async (...args) => (await user.json(...args)).jobs.length;
    assert.deepEqual([await count("arcstat", "-a"), await count("arcsync", ...CE4)], [3, 0]);
    assert.deepEqual([await count("arcstat", "-a"), await count("arcbroker", "history")], [3, 3]);
    assert.equal(await count("arcstat", theirs[0], theirs[0].replace("/1.1/", "/1.0/").replace(":443", "")), 1);

    const list = ["-j", user.path("new.dat")];
    assert.deepEqual([await count("arcsync", ...CE4, ...list), await count("arcsync", ...CE4, ...list)], [3, 0]);
    assert.match((await user.arc("arcstat", "-a", "-u", ...list)).stdout, /Status of 3 jobs was queried/);
    await user.ended("-a");
    assert.match((await user.run("arcclean", "-a", ...list)).stdout, /deleted: 3/);
    assert.deepEqual([await count("arcstat", "-a", ...list), await count("arcstat", "-a")], [0, 0]);
  });

  test("only a job that was sent with a proxy shows how long that is valid", async (t) => {
    const expiryWith = async (credentials) => {
      const site = openSite("ce4", credentials);
      const uri = await submitOne(
        t,
        site,
        shellJob("true", { runtimeEnvironments: [{ name: "ENV/PROXY", operator: "=" }] }),
      );
      // This comes with the job's full document, up to a minute after its end.
      const published = async () =>
        [...(await site.status([uri])).values()].find(({ resultsExpireAt }) => resultsExpireAt);
      return (await eventually(published, PATIENCE)).proxyExpiresAt;
    };
    assert.deepEqual(await Promise.all([{ proxy }, { token: await gridToken() }].map(expiryWith)), [
      identityOf({ proxy }).expiresAt,
      undefined,
    ]);
  });

  test("a token that expires under --fetch is mentioned once, and the work goes on with the next", async (t) => {
    const user = await tokenUser(t);
    const sleeper = "&(executable=/bin/sh)(arguments=-c 'sleep 25; echo up')(stdout=out)(jobname=sleeper)";
    const fetching = user.run("arcsub", ...CE4, "--fetch", "results", "-e", sleeper);
    await eventually(async () => (await user.json("arcstat", "-a")).jobs[0]?.state === "Running", PATIENCE);
    const site = openSite("ce4", { token: await gridToken({ subject: user.subject }) });
    await user.renewToken({ seconds: -1 });
    await endOf(site, (await site.list())[0]);
    await user.renewToken();

    const { status, stderr } = await fetching;
    assert.equal(status, 0, stderr);
    assert.equal(stderr.match(/^WARNING: .*expired.*/gm).length, 1, stderr);
    assert.equal(readFileSync(user.path("results/sleeper/out"), "utf8"), "up\n");
  });

  test("a VO's policies can be on a server with a grid certificate", async (t) => {
    const files = {
      "vo/channel.toml": 'vo = "astro"\n[policies.any]\n',
      "vo/any.js": "export default { score: () => 1 };",
    };
    const user = shellUser(t, { files: { ...PATIENT, ...files } });
    const policy = (...args) => user.run("arcbroker", "policy", ...args);
    const name = randomUUID();
    t.after(() => rmSync(join(process.env.MINIGRID_WEB, name), { recursive: true }));
    await policy("keygen", "key");
    await policy("publish", "vo", "--key", "key", "--out", join(process.env.MINIGRID_WEB, name));
    assert.equal(
      (await policy("subscribe", `https://www.grid.test/${name}`, "key.pub", "--deadline", "1min")).stderr,
      "",
    );
    assert.equal((await user.run("arcbroker", "rank", ...CE4, "-b", "astro/any", "-e", job("ranked"))).stderr, "");
    user.env.X509_CERT_DIR = user.home;
    assert.match((await policy("update")).stderr, /is from no authority of the system's or the grid's/);
  });

  test("a job moves from a full ARC 6 site to ARC 7, and is resubmitted back", async (t) => {
    const policy = `import shipped from "arcbroker:earliest-finish";
      export default { ...shipped, name: "ce1-first", release: undefined,
        score: (job, target, context) => (shipped.score(job, target, context), target.site.startsWith("ce1") ? 1 : 0) };`;
    const user = await tokenUser(t, { hasProxy: true });
    writeFileSync(user.path("ce1-first.js"), policy);
    const load = await minigrid("site", 1, "sbatch", "--parsable", "-n", 2, "-o", "/dev/null", "--wrap", "sleep 600");
    const endLoad = () => minigrid("site", 1, "scancel", load.stdout.trim());
    t.after(endLoad);
    const sites = ["-C", "ce1.grid.test", ...CE5];
    const [first] = await user.submit(...sites, "-b", "./ce1-first.js", "-e", job("mover", "(walltime=2)"));
    assert.match(first, /^https:\/\/ce1\./);
    const agent = startVictim(t, user, "arcbroker", "agent", "--interval", "2");
    await eventually(async () => (await user.json("arcbroker", "history")).jobs[0].state === "finished", PATIENCE);
    agent.kill();
    assert.match((await user.run("arccat", first)).stdout, /^ce5/);

    await endLoad();
    assert.equal((await user.run("arcresub", "-M", ...sites, first)).status, 0);
    await user.ended(first);
    assert.match((await user.run("arccat", first)).stdout, /^ce1/);
  });

  test("ARC 7's arcsub ranks a mixed grid by our policy, through the plugin", async (t) => {
    const user = await tokenUser(t, { hasProxy: true });
    writeFileSync(
      user.path("seven.js"),
      'export default { score: (job, { site }) => (site.startsWith("ce4") ? 1 : 0) };',
    );
    assert.equal((await user.arc(process.execPath, commandPath("arcbroker"), "plugin", "install")).status, 0);
    const broker = "PythonBroker:arcbroker_plugin.Broker:./seven.js";
    const { stdout, stderr } = await user.arc(
      "timeout",
      "90",
      "arcsub",
      "-Y",
      "mixed.grid.test",
      "-b",
      broker,
      "-e",
      job("advised"),
    );
    assert.match(stderr, /^advised: ce4\.grid\.test\/main \(policy seven\)$/m);
    assert.match(jobIdsIn(stdout)[0], /^https:\/\/ce4\./);
  });
});
