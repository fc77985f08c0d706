import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { identityOf } from "../../src/credentials/identity.ts";
import { findCredentials } from "../../src/credentials/lookup.ts";
import { memoryCache } from "../../src/io/disk/cache.ts";
import { temporaryFolder } from "../support/files.ts";
import { openSite } from "../support/grid.ts";
import { createAuthority, issueUser, proxyOf, tokenWith } from "../support/pki.ts";
import { eventually, run, runCommand } from "../support/programs.ts";
import {
  createOne,
  endOf,
  localInput,
  outputOf,
  progressReaches,
  shellJob,
  siteContract,
  submitOne,
} from "../support/site-contract.ts";

const environment = process.env;
const own = await findCredentials({ environment });

const connect = (name, credentials = own, options = {}) => openSite(name, credentials, options);

function remoteInput(url, options = {}) {
  return { inputs: [{ name: "data", source: { kind: "remote", url, options } }] };
}

function publish(t, content) {
  const name = randomUUID();
  writeFileSync(join(environment.MINIGRID_WEB, name), content);
  t.after(() => rmSync(join(environment.MINIGRID_WEB, name)));
  return `https://www.grid.test/${name}`;
}

/** The URL of a file that only its owner can fetch: an upload of a job that never starts. */
async function privateFile(t, credentials, content) {
  const site = connect("ce1", credentials);
  const path = join(temporaryFolder(t, { secret: content }), "secret");
  const uri = await createOne(
    t,
    site,
    shellJob("true", { inputs: [localInput("secret", path), localInput("never", path)] }),
  );
  await site.release(uri, shellJob("true", { inputs: [localInput("secret", path)] }));
  return `${uri}/session/secret`;
}

async function outputAfter(t, site, job) {
  const uri = await submitOne(t, site, job);
  const { state, errors } = await endOf(site, uri);
  assert.equal(state, "Finished", errors?.join());
  return outputOf(site, uri);
}

describe("real A-REX", { concurrency: true }, () => {
  siteContract("A-REX", () => connect("ce3"));

  test("a token alone is enough to run a job", async (t) => {
    const credentials = await findCredentials({
      environment: { BEARER_TOKEN_FILE: environment.MINIGRID_TOKEN },
      authentication: "token",
    });
    assert.deepEqual(identityOf(credentials).vos, ["testvo"]);
    const site = connect("ce2", credentials);
    const job = shellJob("cat data", {
      inputs: [localInput("data", join(temporaryFolder(t, { data: "mine" }), "data"))],
    });
    assert.equal(await outputAfter(t, site, job), "mine");
    const [staged] = await site.create([{ job: shellJob("true", remoteInput(publish(t, ""))), marker: randomUUID() }]);
    assert.match(staged.message, /cannot take a token/);
  });

  test("a VOMS proxy admits a user whom only the VO knows, and can be delegated", async (t) => {
    const credentials = await findCredentials({ environment: { X509_USER_PROXY: environment.MINIGRID_VOMS_PROXY } });
    const { subject, vos } = identityOf(credentials);
    assert.deepEqual([subject.split("/").at(-1), vos], ["CN=Member", ["testvo"]]);
    const job = shellJob("cat data", remoteInput(await privateFile(t, credentials, "members only"), { cache: "no" }));
    assert.equal(await outputAfter(t, connect("ce2", credentials), job), "members only");
  });

  test("strangers are told that their credentials are at fault", async () => {
    const proxy = proxyOf(issueUser(createAuthority()));
    await assert.rejects(connect("ce2", { proxy }).list(), { suggestion: /does not trust the proxy/ });
    const token = tokenWith({ iss: "https://www.grid.test" });
    await assert.rejects(connect("ce2", { token }).list(), { code: "credentials" });
  });

  test("a site fetches a private file with our delegation, which is reused and renewed, and not without it", async (t) => {
    const job = shellJob("cat data", remoteInput(await privateFile(t, own, "private"), { cache: "no" }));
    const cache = memoryCache();
    const site = connect("ce2", own, { cache });
    const [first] = await site.create([{ job, marker: randomUUID() }]);
    const [second] = await connect("ce2", own, { cache }).create([{ job, marker: randomUUID() }]);
    const uris = [first.uri, second.uri];
    t.after(() => site.clean(uris));
    assert.ok(first.delegationId);
    assert.equal(second.delegationId, first.delegationId);
    assert.deepEqual([...(await site.renew(uris))], []);
    await Promise.all(uris.map((uri) => site.release(uri, job)));
    for (const uri of uris) {
      assert.equal((await endOf(site, uri)).state, "Finished");
      assert.equal(await outputOf(site, uri), "private");
    }

    const undelegated = await submitOne(t, connect("ce2", own, { delegation: "none" }), job);
    await eventually(async () => /Error with source file/.test(await text(await site.log(undelegated))), {
      everyMs: 500,
    });
  });

  test("a delegation that the site has dropped is replaced", async (t) => {
    const cache = {
      get: async (key) =>
        key.startsWith("delegation") ? { id: "0123456789ab", expiresAt: Number.POSITIVE_INFINITY } : undefined,
      set: async () => true,
    };
    const job = shellJob("cat data", remoteInput(await privateFile(t, own, "again"), { cache: "no" }));
    assert.equal(await outputAfter(t, connect("ce2", own, { cache }), job), "again");
  });

  test("a fetched file shows in the site's cache, and a missing one is the job's fault", async (t) => {
    const site = connect("ce2");
    const url = publish(t, "twelve bytes");
    assert.deepEqual([...(await site.cached([url]))], []);
    await outputAfter(t, site, shellJob("cat data", remoteInput(url)));
    assert.deepEqual([...(await site.cached([`${url}-other`, url]))], [[url, 12]]);

    const [missing] = await site.create([{ job: shellJob("true", remoteInput(`${url}-other`)), marker: randomUUID() }]);
    t.after(() => site.clean([missing.uri]));
    const { state, blame, errors } = await endOf(site, missing.uri);
    assert.deepEqual([state, blame], ["Failed", "job"], errors?.join());
  });

  test("one refusal in a bulk request leaves the other jobs alone", async (t) => {
    const site = connect("ce2");
    const jobs = ["main", "nosuch", "main"].map((queue) => shellJob("true", { queue }));
    const results = await site.create(jobs.map((job) => ({ job, marker: randomUUID() })));
    const uris = results.flatMap(({ uri }) => uri ?? []);
    t.after(() => site.kill(uris).then(() => site.clean(uris)));
    assert.deepEqual(
      results.map(({ code }) => code),
      [undefined, "refused", undefined],
    );
    assert.doesNotMatch(await site.description(uris[0]), /gate/);
  });

  test("a job that waits in Slurm has not started, and killing it leaves no trace of a run", async (t) => {
    const site = connect("ce1");
    const blocker = shellJob("sleep 500", { cores: 2 });
    await progressReaches(site, await submitOne(t, site, blocker), blocker, "started");
    const job = shellJob("echo ran");
    const uri = await submitOne(t, site, job);
    await eventually(async () => /SUBMIT -> INLRMS/.test(await text(await site.log(uri))), { everyMs: 500 });
    assert.equal(await site.progress(uri, job), "not-started");
    assert.equal((await site.status([uri])).get(uri).state, "Queuing");
    await site.kill([uri]);
    await progressReaches(site, uri, job, "ended");
    assert.equal((await endOf(site, uri)).state, "Killed");
    assert.deepEqual(await site.files(uri), []);
  });

  test("a kill that comes just too late leaves the job finished, with its output", async (t) => {
    const site = connect("ce3");
    const job = shellJob("echo done");
    const uri = await submitOne(t, site, job);
    await eventually(() => outputOf(site, uri).catch(() => ""));
    await sleep(1000);
    await site.kill([uri]);
    await endOf(site, uri);
    assert.equal(await site.progress(uri, job), "finished");
    assert.equal(await outputOf(site, uri), "done\n");
  });

  test("A-REX and arcproxy accept a proxy of ours, made from a .p12", async (t) => {
    const folder = temporaryFolder(t);
    const [p12, path] = [join(folder, "me.p12"), join(folder, "proxy")];
    const files = ["-in", environment.X509_USER_CERT, "-inkey", environment.X509_USER_KEY, "-out", p12];
    await run("openssl", ["pkcs12", "-export", "-passout", "pass:secret", ...files]);
    const made = await runCommand("arcbroker", ["proxy", "-C", p12, "-P", path], { input: "secret\n" });
    assert.equal(made.status, 0, made.stderr);

    const shown = await run("arcproxy", ["-I", "-P", path]);
    assert.equal(shown.status, 0, shown.stderr);
    assert.match(shown.stdout, /Identity: .*CN=Grid User\n.*11 hours 59 minutes/);
    assert.match(shown.stdout, /RFC compliant impersonation proxy/);
    const credentials = { proxy: readFileSync(path, "utf8") };
    const job = shellJob("cat data", remoteInput(await privateFile(t, credentials, "ours"), { cache: "no" }));
    assert.equal(await outputAfter(t, connect("ce3", credentials), job), "ours");
  });
});
