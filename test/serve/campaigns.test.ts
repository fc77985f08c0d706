import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createTickets } from "../../src/serve/accounts/tickets.ts";
import { temporaryFolder } from "../support/files.ts";
import { eventually, run } from "../support/programs.ts";
import { scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { LOCAL_SITE, startService } from "../support/service.ts";
import { storeCampaign } from "../support/stored-campaign.ts";

const idsOf = (tasks) => tasks.map(({ id }) => id);

/** Starts a bulk action, and gives it once it has ended. */
async function bulk(user, action, tasks, options) {
  const { bulk: started, error } = await user.post("/bulk", { action, tasks, options });
  assert.equal(error, undefined);
  return eventually(async () =>
    (await user.get("/bulk")).bulks.find(({ id, endedAt }) => id === started.id && endedAt),
  );
}

/** Has the system's tar unpack the response, and gives the files by path. */
async function unpack(t, response) {
  const cwd = temporaryFolder(t);
  const { status, stderr } = await run("tar", ["x"], { cwd, input: Buffer.from(await response.arrayBuffer()) });
  assert.deepEqual([status, stderr], [0, ""]);
  const files = readdirSync(cwd, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [path.slice(cwd.length + 1), readFileSync(path)]));
}

async function withScriptedSite(t, options, tracking) {
  const { credentials, environment } = scriptedUser(t);
  const site = await startScriptedArex(t, options);
  const service = await startService(t, {
    settings: { service: { sites: [site.endpoint] }, tracking },
    environment: { X509_CERT_DIR: environment.X509_CERT_DIR },
    users: ["ann"],
  });
  await service.users.ann.put("/credentials", credentials);
  return { site, service, ann: service.users.ann };
}

test("a campaign's routes", async (t) => {
  const service = await startService(t, { settings: LOCAL_SITE, users: ["ann", "bob"] });
  const { ann, bob } = service.users;
  const { tasks } = await ann.post("/tasks", {
    campaign: "scan",
    description: '&(executable=/bin/sh)(arguments=-c "echo mass $0; exit $1" $(mass) $(code))(stdout=out)(jobname=Fit)',
    parameters: "\uFEFFmass;code\r\n125;0\r\n250;3\r\n1250;0\r\n",
  });
  const ids = idsOf(tasks);
  await ann.post("/tasks/wait", { refs: ids });

  await t.test("an array that is not in order is refused", async () => {
    const description = "&(executable=/bin/true)";
    const problemOf = async (body) => (await ann.post("/rank", body)).error;
    assert.equal((await ann.post("/rank", { description, array: "1-9:2" })).decisions.length, 5);
    assert.match((await problemOf({ description, array: "1-5000" })).message, /may have 1000 jobs/);
    assert.match((await problemOf({ jobs: [], array: "1-2" })).message, /go with a description/);
    assert.deepEqual((await problemOf({ description, parameters: "a,a\n1,2" })).location, {
      file: "parameters",
      line: 1,
    });
  });

  await t.test("tasks are found and counted by any part of a name or parameter, or by a URI", async () => {
    const found = async (query) => idsOf((await ann.get(`/summaries?${new URLSearchParams(query)}`)).summaries);
    assert.deepEqual(await found({ search: "fIT  MASS=125" }), [ids[0], ids[2]]);
    assert.deepEqual(await found({ search: (await ann.get(`/tasks/${ids[1]}`)).task.uri }), [ids[1]]);
    assert.deepEqual(await found({ newestFirst: true, offset: 1 }), [ids[1], ids[0]]);
    assert.deepEqual((await ann.get("/summaries/counts?search=250")).counts, { failed: 1, finished: 1 });
    assert.deepEqual((await bob.get(`/summaries/counts?ids=${ids[0]}`)).counts, {});
    assert.equal((await ann.get(`/summaries?search=${"a+".repeat(101)}`)).status, 413);
  });

  await t.test("progress runs from nothing done to the present counts", async () => {
    const { campaign, points } = await ann.get("/progress?campaign=scan");
    assert.equal(campaign.mainCause, "exit code 3");
    assert.deepEqual(points.at(-1), {
      at: campaign.endedAt,
      total: 3,
      running: 0,
      finished: 2,
      failed: 1,
      cancelled: 0,
    });
    assert.equal((await bob.get("/progress?campaign=scan")).status, 404);
  });

  await t.test("the end of a file comes alone", async () => {
    assert.equal(await (await ann.fetch(`/tasks/${ids[2]}/file?path=out&lastBytes=5`)).text(), "1250\n");
    assert.equal((await ann.get(`/tasks/${ids[2]}/file?path=out&lastBytes=0`)).status, 400);
  });

  await t.test("a ticket gives one download without a token, and lapses with the token", async () => {
    const request = { operation: "file", input: { ref: ids[0], path: "out" } };
    const linkOf = async (user) => `${service.url}/${(await user.post("/tickets", request)).path}`;
    const link = await linkOf(ann);
    assert.equal(await (await fetch(link)).text(), "mass 125\n");
    assert.equal((await fetch(link)).status, 404);
    assert.equal((await fetch(await linkOf(bob))).status, 404);

    const leaving = await service.user("ann");
    const orphan = await linkOf(leaving);
    await service.tokens.revoke(leaving.id);
    assert.equal((await fetch(orphan)).status, 404);
    assert.equal((await ann.post("/tickets", { operation: "file", input: {} })).status, 400);
    assert.equal((await ann.post("/tickets", { operation: "account", input: {} })).status, 400);
  });

  await t.test("a bulk action takes only its owner's tasks, and only those to which it applies", async () => {
    assert.equal((await bulk(bob, "clean", { ids })).total, 0);
    assert.equal((await bulk(ann, "cancel", { campaign: "scan" })).total, 0);
    assert.equal((await bulk(ann, "rerun", { campaign: "scan" }, { memoryMb: 123 })).total, 1);
    const after = (await ann.post("/tasks/wait", { refs: ids })).tasks;
    assert.deepEqual(
      after.map(({ attempts, job }) => [attempts.length, job.memoryMb]),
      [1, 2, 1].map((count) => [count, count === 2 ? 123 : undefined]),
    );
    assert.equal((await bulk(ann, "clean", { states: ["finished"], search: "1250" })).done, 1);
    assert.deepEqual((await ann.get("/summaries/counts")).cleaned, { finished: 1 });
    assert.equal((await bob.get("/bulk")).bulks.length, 1);
  });

  await t.test("a bulk action says why it failed on some tasks", async () => {
    await ann.post("/tasks", { campaign: "lost", description: "&(executable=/bin/true)(queue=none)", array: "1-3" });
    const { failed, problems } = await bulk(ann, "rerun", { campaign: "lost" });
    assert.deepEqual([failed, problems.map(({ count }) => count)], [3, [3]]);
  });
});

test("a bulk action that was acknowledged outlasts a crash", async (t) => {
  const service = await startService(t, { settings: LOCAL_SITE, users: ["ann"] });
  const { ann } = service.users;
  await service.stop();
  await storeCampaign(service, "big", 5000, () => ({ state: "held", delay: { kind: "retry", until: 2 ** 40 } }));
  await service.start();
  assert.equal((await ann.post("/bulk", { action: "cancel", tasks: {} })).bulk.total, 5000);
  await service.stop("SIGKILL");
  const stored = () => readdirSync(join(service.home, "service", "bulk")).filter((name) => !name.startsWith("."));
  assert.equal(stored().length, 2);

  await service.start();
  await eventually(async () => (await ann.get("/bulk")).bulks[0].endedAt);
  assert.deepEqual((await ann.get("/counts")).counts, { cancelled: 5000 });
  assert.deepEqual(stored(), []);
});

test("a task that finished before a bulk cancel reached it counts as neither cancelled nor failed", async (t) => {
  const { site, ann } = await withScriptedSite(t, {}, { interval: 600 });
  site.pause();
  await ann.post("/tasks", { description: "&(executable=/bin/true)", hold: false });
  site.pause(false);
  await eventually(() => [...site.jobs.values()][0].state === "FINISHED");
  const { total, passedOver, failed } = await bulk(ann, "cancel", {});
  assert.deepEqual([total, passedOver, failed], [1, 1, 0]);
});

test("an archive holds each file whole, or says that it does not", async (t) => {
  const files = { "r/small": "å\n", "r/empty": "", "r/large": randomBytes(700_001), [`r/${"é".repeat(120)}`]: "long" };
  const { site, ann } = await withScriptedSite(t, { run: () => ({ files }) });
  const job = (name, more = "") => `(&(executable=/bin/true)(jobname="${name}")(outputfiles=("r/" ""))${more})`;
  const description = `+${job("../a b")}${job("nowhere", "(queue=none)")}`;
  const [good, unsent] = idsOf((await ann.post("/tasks", { campaign: "scan", description })).tasks);
  await ann.post("/tasks/wait", { refs: [good, unsent] });
  const folder = `scan/_a_b.${good}`;

  const response = await ann.fetch("/archive?campaign=scan");
  assert.equal(response.headers.get("content-disposition"), 'attachment; filename="scan.tar"');
  const { "MISSING.txt": missing, ...unpacked } = await unpack(t, response);
  const expected = Object.entries(files).map(([path, content]) => [`${folder}/${path}`, Buffer.from(content)]);
  assert.deepEqual(unpacked, Object.fromEntries(expected));
  assert.equal(String(missing), `scan/nowhere.${unsent}: task ${unsent} is failed, and has no job at a site\n`);

  site.failRequests(/\/r\/(small|large)$/, 404, 100);
  const partial = await unpack(t, await ann.fetch(`/archive?ids=${good}`));
  assert.equal(Object.keys(partial).length, 3);
  assert.deepEqual(
    String(partial["MISSING.txt"])
      .match(/(small|large)(?=: )/g)
      .sort(),
    ["large", "small"],
  );
});

test("an archive whose large file breaks off is cut, and never passes for whole", async (t) => {
  const { site, ann } = await withScriptedSite(t, { run: () => ({ files: { out: randomBytes(4_000_000) } }) });
  const { tasks } = await ann.post("/tasks", { description: "&(executable=/bin/true)(stdout=out)" });
  await ann.post("/tasks/wait", { refs: idsOf(tasks) });
  site.tamper = (line, answer) => ({ ...answer(), isCut: line.endsWith("/out") });
  await assert.rejects(async () => (await ann.fetch("/archive")).arrayBuffer());
  assert.equal((await ann.get("/account")).status, 200);
});

test("a ticket lapses after a minute, or when its user has asked for eight more", () => {
  let time = 0;
  const tickets = createTickets(() => time);
  const issue = (owner) => tickets.issue({ bearer: { owner, isValid: () => true } });
  const [bobs, ...anns] = ["bob", ...Array(9).fill("ann")].map(issue);
  time = 59;
  assert.deepEqual([bobs, anns[0], anns[1]].map(tickets.redeem).map(Boolean), [true, false, true]);
  time = 60;
  assert.equal(tickets.redeem(anns[2]), undefined);
});

test("a bulk action that is resumed counts what it had done before the crash", async (t) => {
  const { site, service, ann } = await withScriptedSite(t, {}, { interval: 600 });
  site.pause();
  await ann.post("/tasks", { description: "&(executable=/bin/true)(arguments=$(INDEX))", array: "1-4", hold: false });
  await ann.post("/tasks/cancel", { refs: idsOf((await ann.get("/tasks")).tasks) });
  await eventually(async () => (await ann.get("/tasks?refresh=true&states=cancelled")).tasks.length === 4);
  const killed = new Promise((resolve) => {
    site.tamper = (line, answer) => {
      if (line.endsWith("action=new")) resolve(service.stop("SIGKILL"));
      return answer();
    };
  });
  await ann.post("/bulk", { action: "rerun", tasks: {} });
  await killed;
  site.tamper = (_, answer) => answer();
  await service.start();
  await eventually(async () => (await ann.get("/bulk")).bulks[0].endedAt);
  const { done, passedOver } = (await ann.get("/bulk")).bulks[0];
  assert.deepEqual([done, passedOver], [4, 0]);
});
