import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { temporaryFolder } from "../support/files.ts";
import { generateGrid, glue2Xml } from "../support/generated-grid.ts";
import { eventually } from "../support/programs.ts";
import { scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { startRestInfo } from "../support/scripted-infosys.ts";
import { eventsOf, LOCAL_SITE, startService } from "../support/service.ts";

const description = '&(executable="/bin/echo")(jobName="secret-name")(stdout="out")';

function assertForbidden({ status, error }, setting) {
  assert.deepEqual([status, error?.code], [403, "forbidden"], error?.message);
  assert.match(error.suggestion, setting);
}

test("by default", async (t) => {
  const site = await startScriptedArex(t);
  const stranger = await startRestInfo(t, () => 500);
  const operator = scriptedUser(t, "Operator");
  const folder = temporaryFolder(t, { private: "private", "grid.xml": glue2Xml(generateGrid({ sites: 1 })) });
  const service = await startService(t, {
    settings: { local: { here: {} }, service: { sites: [site.endpoint, "here"] } },
    files: { "run.sh": "#!/bin/sh", "policy.js": "export default { score: () => 1 };" },
    environment: operator.environment,
    users: ["ann", "bob", "carl"],
  });
  const { ann, bob, carl } = service.users;
  await ann.put("/credentials", scriptedUser(t, "Ann").credentials);
  await bob.put("/credentials", scriptedUser(t, "Bob").credentials);
  const bobsEvents = await eventsOf(bob);
  const [task] = (await ann.post("/tasks", { description }, { "idempotency-key": "one" })).tasks;

  await t.test("a user neither sees nor touches another's task", async () => {
    await ann.post("/tasks/wait", { refs: [task.id] });
    for (const ref of [task.id, task.uri, "secret-name"]) {
      for (const path of ["", "/files", "/file?path=out", "/log"]) {
        assert.equal((await bob.get(`/tasks/${encodeURIComponent(ref)}${path}`)).status, 404);
      }
      for (const action of ["cancel", "clean", "resubmit", "resume", "renew", "pin", "unpin", "wait"]) {
        assert.equal((await bob.post(`/tasks/${action}`, { refs: [ref] })).status, 404, action);
      }
      assert.equal((await bob.get(`/resolve?uri=${encodeURIComponent(ref)}`)).status, 404);
    }
    const source = { kind: "parent", parent: task.id, file: "out" };
    for (const dependency of [{ after: [task.id] }, { inputs: [{ name: "in", source }] }]) {
      assert.ok((await bob.post("/tasks", { jobs: [{ executable: "/bin/true", ...dependency }] })).error);
    }
    assert.deepEqual((await bob.get("/tasks")).tasks, []);
    assert.doesNotMatch(await (await bob.fetch("/metrics")).text(), /^[^#].* [1-9]/m);

    const [own] = (await bob.post("/tasks", { jobs: [{ executable: "/bin/true" }] }, { "idempotency-key": "one" }))
      .tasks;
    assert.equal(own.owner, "bob");
    await bobsEvents.until((event) => event.task?.id === own.id);
    assert.doesNotMatch(JSON.stringify(bobsEvents.seen), new RegExp(`${task.id}|secret-name`));
    assert.equal((await ann.post("/tasks", { description }, { "idempotency-key": "one" })).tasks[0].id, task.id);
  });

  await t.test("an upload is its sender's alone", async () => {
    const { id } = await (await ann.fetch("/uploads", { method: "POST", body: "hers" })).json();
    const reply = await bob.post("/tasks", { jobs: [{ executable: "a" }], files: [{ path: "a", upload: id }] });
    assert.equal(reply.status, 404);
  });

  await t.test("a job cannot name the server's files, nor learn whether they exist", async () => {
    const path = join(folder, "private");
    const input = { name: "in", source: { kind: "local", path } };
    const works = [
      { description: '&(executable="run.sh")' },
      { description: '&(executable="/bin/cat")(stdin="settings.toml")' },
      { description: `&(executable="/bin/cat")(inputFiles=("in" "file://${path}"))` },
      { description: `&(executable="/bin/cat")(inputFiles=("in" "${path}-absent"))` },
      { jobs: [{ executable: "/bin/cat", inputs: [input] }] },
      { jobs: [{ executable: "/bin/cat", alternatives: [{ executable: "/bin/cat", inputs: [input] }] }] },
      { jobs: [{ executable: "/bin/cat", alternatives: [{ executable: "run.sh" }] }] },
    ];
    for (const work of works) {
      assertForbidden(await ann.post("/tasks", work), /allowServerFiles/);
      assert.equal((await ann.post("/rank", work)).status, 200);
    }
    const remote = { name: "in", source: { kind: "remote", url: `FILE://localhost${path}` } };
    assert.equal((await ann.post("/tasks", { jobs: [{ executable: "/bin/cat", inputs: [remote] }] })).status, 400);
    const list = `&(executable="/bin/cat")(inputFiles=("in" "@${path}"))`;
    assert.equal((await ann.post("/tasks", { description: list })).status, 400);
    const output = { name: "out", destination: remote.source };
    assert.equal((await ann.post("/tasks", { jobs: [{ executable: "/bin/cat", outputs: [output] }] })).status, 400);
  });

  await t.test("a request names only what the operator configured", async () => {
    const choices = [
      [{ policy: "./policy.js" }, /allowServerFiles/],
      [{ policy: "policy.js:a=1" }, /allowServerFiles/],
      [{ sites: [`FILE:${folder}/grid.xml`] }, /allowServerFiles/],
      [{ registries: [`file:${folder}/grid.xml`] }, /allowServerFiles/],
      [{ sites: ["local:other"] }, /allowLocalSites/],
      [{ sites: [`ssh://${new URL(stranger.url).host}`] }, /allowLocalSites/],
      [{ sites: [site.host, stranger.url] }, /allowAnyAddress/],
      [{ sites: [stranger.url], informationInterface: "none" }, /allowAnyAddress/],
      [{ registries: [`ldap://${new URL(stranger.url).host}/o=grid`] }, /allowAnyAddress/],
    ];
    for (const [choice, setting] of choices) {
      assertForbidden(await ann.post("/rank", { description, ...choice }), setting);
      assertForbidden(await ann.post("/tasks", { description, ...choice }), setting);
      assertForbidden(await ann.post("/tasks/resubmit", { refs: [task.id], ...choice }), setting);
      if (!choice.policy) assertForbidden(await ann.post("/tasks/sync", choice), setting);
    }
    const jobs = [`${stranger.url}/rest/1.0/jobs/abc`, "local://here/abc"].map((uri) => ({ uri, job: {} }));
    assert.deepEqual((await ann.post("/tasks/adopt", { jobs })).tasks, []);
    assert.equal(stranger.sockets.size, 0);
    assert.deepEqual(stranger.requests, []);
    assert.equal((await ann.post("/rank", { description, sites: [site.host] })).decisions[0].ranked[0].site, site.host);
  });

  await t.test("the server's own sites are closed even where they are among its defaults", async () => {
    assert.deepEqual(
      (await ann.get("/sites")).targets.map((target) => target.site),
      [site.host],
    );
    assert.ok((await ann.post("/tasks", { description, sites: ["here"] })).error);
    const self = await service.user("operator", "operator");
    assert.equal((await self.get("/sites")).targets.length, 2);
  });

  await t.test("the operator's proxy is never used for a user", async () => {
    const { tasks } = await carl.post("/tasks", { description, hold: false });
    assert.equal(tasks[0].uri, undefined);
    assert.deepEqual(
      new Set([...site.jobs.values()].map(({ owner }) => owner)),
      new Set(["/O=Test/CN=Ann", "/O=Test/CN=Bob"]),
    );
    assert.equal((await (await service.user("operator")).get("/account")).status, 401);
  });

  await t.test("credentials and tokens are kept from other eyes, and useless ones are refused", async () => {
    const root = join(service.home, "service");
    for (const name of readdirSync(root, { recursive: true })) {
      const stats = statSync(join(root, name));
      assert.equal(stats.mode & 0o077, 0, name);
      if (stats.isFile()) assert.ok(!readFileSync(join(root, name), "utf8").includes(ann.token));
    }
    const keyless = operator.credentials.proxy.replace(
      /-----BEGIN[ A-Z]*PRIVATE KEY[^-]*-----[^-]*-----[^-]*-----/,
      "",
    );
    for (const credentials of [{}, { proxy: "junk" }, { proxy: keyless }, { token: "a\r\nb" }]) {
      assert.equal((await bob.put("/credentials", credentials)).status, 400);
    }
    assert.match((await bob.get("/account")).identity.subject, /Bob/);
    await bob.delete("/credentials");
    assert.equal((await bob.get("/account")).identity, undefined);
  });

  await t.test("a monitor's token reads the metrics and nothing else", async () => {
    const monitor = await service.user("prometheus", "monitor");
    await bob.put("/credentials", scriptedUser(t, "Bob").credentials);
    await eventually(async () => /tasks{state="finished"} 2/.test(await (await monitor.fetch("/metrics")).text()));
    assert.equal((await monitor.get("/tasks")).status, 403);
  });

  await t.test("a revoked token stops working at once, and its stream ends", async () => {
    await service.tokens.revoke("bob");
    assert.equal((await bob.get("/account")).status, 401);
    await bobsEvents.ended;
  });
});

test("an operator can allow files and addresses, and sets the limits", async (t) => {
  const other = await startRestInfo(t, () => glue2Xml(generateGrid({ sites: 1 })));
  const limits = { maxBodySize: "10 kB", uploadQuota: "100 kB", maxJobsPerRequest: 2, maxStreams: 2 };
  const permissions = { allowLocalSites: true, allowServerFiles: true, allowAnyAddress: true };
  const service = await startService(t, {
    settings: { ...LOCAL_SITE, service: { ...permissions, ...limits, requestsPerSecond: 3 } },
    files: { "run.sh": "#!/bin/sh", "policy.js": "export default { score: () => 1 };" },
    users: ["ann", "bob", "carl"],
  });
  const { ann, bob, carl } = service.users;

  const { tasks } = await ann.post("/tasks", { jobs: [{ executable: "run.sh" }], policy: "./policy.js" });
  assert.equal((await ann.post("/tasks/wait", { refs: [tasks[0].id] })).tasks[0].state, "finished");
  await ann.put("/credentials", scriptedUser(t).credentials);
  assert.equal((await ann.get(`/sites?sites=${other.url}`)).targets.length, 1);

  assert.equal((await ann.post("/rank", { description: " ".repeat(20_000) })).status, 413);
  assert.equal((await ann.post("/rank", { jobs: [{}, {}, {}] })).status, 413);
  const upload = async (user, body) => (await user.fetch("/uploads", { method: "POST", body })).status;
  const [a, b, c] = ["a", "b", "c"].map((letter) => letter.repeat(40_000));
  assert.deepEqual([await upload(ann, a), await upload(ann, a), await upload(ann, b)], [200, 200, 200]);
  assert.deepEqual([await upload(ann, c), await upload(ann, "small"), await upload(bob, c)], [413, 200, 200]);

  const [first] = [await eventsOf(bob), await eventsOf(bob)];
  assert.equal((await bob.get("/events")).status, 429);
  first.close();
  await eventually(async () => (await upload(bob, "x")) === 200, { everyMs: 400 });

  const burst = () => Promise.all(Array.from({ length: 40 }, () => carl.fetch("/counts")));
  const refused = await eventually(async () => (await burst()).find(({ status }) => status === 429));
  assert.equal(refused.headers.get("retry-after"), "1");
  assert.equal((await ann.get("/counts")).status, 200);
});

test("bodies that stall count against their sender, and against nobody else", async (t) => {
  const service = await startService(t, { settings: { service: { maxBodySize: "1 MB" } }, users: ["ann", "bob"] });
  const { ann, bob } = service.users;
  const headers = { authorization: `Bearer ${ann.token}`, "content-type": "application/json" };
  const statuses = [];
  const stalled = Array.from({ length: 10 }, () => {
    const sent = request(`${service.url}/v1/tasks/search`, { method: "POST", headers });
    sent.on("response", ({ statusCode }) => statuses.push(statusCode)).on("error", () => {});
    sent.write(" ".repeat(900_000));
    return sent;
  });
  await eventually(() => statuses.length >= 8);
  assert.deepEqual(new Set(statuses), new Set([429]));
  const large = { refs: Array.from({ length: 3000 }, () => "x".repeat(250)) };
  assert.equal((await bob.post("/tasks/search", large)).status, 200);
  for (const sent of stalled) sent.destroy();
  await eventually(async () => (await ann.post("/tasks/search", large)).status === 200);
});
