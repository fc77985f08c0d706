import assert from "node:assert/strict";
import { test } from "node:test";
import * as v from "valibot";
import { OPERATIONS } from "../../src/serve/api/operations.ts";
import { eventsOf, LOCAL_SITE, startService } from "../support/service.ts";

const ECHO = '&(executable="/bin/echo")(stdout="out")';
const WAITING = '&(executable="/bin/true")(jobName="%")(runTimeEnvironment="ABSENT")';

test("the routes", async (t) => {
  const service = await startService(t, { settings: LOCAL_SITE, users: ["ann", "bob"] });
  const { ann, bob } = service.users;

  await t.test("a job with files goes in, its story is told, and its output comes out as no page", async () => {
    const events = await eventsOf(ann);
    const upload = await (await ann.fetch("/uploads", { method: "POST", body: "<b>data</b>" })).json();
    const description = '&(executable="run.sh")(inputFiles=("in.txt" "data/in")("end" ""))(stdout="o/ut.html")';
    const files = [
      { path: "./run.sh", text: "#!/bin/sh\ncat in.txt end" },
      { path: "data/in", upload: upload.id },
      { path: "end", base64: btoa("!") },
    ];
    const { tasks, decisions } = await ann.post("/tasks", { description, files, explain: true });
    assert.equal(decisions[0].ranked[0].site, "here");
    const [task] = (await ann.post("/tasks/wait", { refs: [tasks[0].id] })).tasks;
    assert.equal(task.state, "finished");

    const output = await ann.fetch(`/tasks/${encodeURIComponent(task.uri)}/file?path=o/ut.html`);
    assert.equal(await output.text(), "<b>data</b>!");
    assert.equal(output.headers.get("content-type"), "application/octet-stream");
    assert.equal(output.headers.get("content-disposition"), 'attachment; filename="ut.html"');
    assert.match(output.headers.get("content-security-policy"), /sandbox/);
    assert.equal((await ann.get(`/tasks/${task.id}/file?path=../x`)).status, 400);
    assert.equal((await ann.get(`/tasks/${task.id}/file?path=absent`)).status, 404);
    assert.equal((await ann.get(`/resolve?uri=${encodeURIComponent(task.uri)}`)).id, task.id);

    await events.until((event) => event.task?.state === "finished");
    assert.ok(events.seen.some(({ type }) => type === "decision"));
    assert.ok(!JSON.stringify([task, events.seen]).includes(service.home));
  });

  await t.test("a site that cannot tell users apart gives none the jobs of another", async () => {
    assert.deepEqual((await bob.post("/tasks/sync", {})).tasks, []);
  });

  await t.test("replies are what the OpenAPI document says", async () => {
    const [{ id }] = (await ann.get("/tasks")).tasks;
    await ann.post("/task-types", { taskType: { name: "echo", executable: "echo", seconds: "2 min" } });
    const inputs = { rank: { description: ECHO }, submit: { description: ECHO }, search: {}, pin: { refs: [id] } };
    for (const [name, { method, path, reply }] of Object.entries(OPERATIONS)) {
      if (
        typeof reply === "string" ||
        ["resolve", "progress", "recipes"].includes(name) ||
        (method !== "GET" && !inputs[name])
      )
        continue;
      const { status, ...body } = await ann[method.toLowerCase()](path.replace("{ref}", id), inputs[name]);
      assert.equal(status, 200, name);
      assert.deepEqual(v.parse(reply, body), body, name);
    }
  });

  await t.test("only health, the OpenAPI document and the dashboard need no token", async () => {
    for (const { method, path } of Object.values(OPERATIONS)) {
      const response = await fetch(`${service.url}/v1${path}`, { method });
      assert.deepEqual([response.status, (await response.json()).error.code], [401, "credentials"], path);
    }
    assert.equal((await fetch(`${service.url}/health`)).status, 200);
    assert.match((await fetch(service.url)).headers.get("content-security-policy"), /default-src 'none'/);
    assert.equal((await fetch(`${service.url}/%2e%2e/package.json`)).status, 404);

    const text = await (await fetch(`${service.url}/openapi.json`)).text();
    const { paths, components } = JSON.parse(text);
    for (const [, name] of text.matchAll(/"\$ref":"([^"]+)"/g)) {
      assert.ok(components.schemas[name.replace("#/components/schemas/", "")], name);
    }
    const rank = paths["/v1/rank"].post.requestBody.content["application/json"].schema;
    assert.deepEqual(Object.keys(rank.properties), Object.keys(OPERATIONS.rank.input.entries));
    assert.equal(rank.additionalProperties, false);
  });

  await t.test("rank reads any language, needs no files, and takes a policy", async () => {
    const adl = `<ActivityDescription xmlns="http://www.eu-emi.eu/es/2010/12/adl">
      <Application><Executable><Path>run.sh</Path></Executable></Application></ActivityDescription>`;
    const works = [
      { description: "\uFEFF&(executable=run.sh)\r\n" },
      { description: adl },
      { jobs: [{ executable: "a" }] },
    ];
    for (const work of works) {
      const [decision] = (await ann.post("/rank", { ...work, policy: "Random" })).decisions;
      assert.deepEqual([decision.action, decision.policy.name], ["place", "Random"]);
    }
  });

  await t.test("tasks come in pages, and by state", async () => {
    const description = `+${["a", "b", "c"].map((name) => `(${WAITING.replace("%", name)})`).join("")}`;
    await bob.post("/tasks", { description });
    const first = await bob.get("/tasks?limit=2&states=failed&states=held");
    const second = await bob.get(`/tasks?limit=2&before=${first.next}`);
    assert.deepEqual(
      [...first.tasks, ...second.tasks].map(({ job }) => job.name),
      ["c", "b", "a"],
    );
    assert.equal(second.next, undefined);
    assert.deepEqual((await bob.get("/tasks?states=running&refresh=true")).tasks, []);
    assert.deepEqual((await bob.get("/counts")).counts, { failed: 3 });
  });

  await t.test("a wait with a time limit gives the tasks as they stand", async () => {
    const [{ id }] = (await ann.post("/tasks", { description: '&(executable="/bin/sleep")(arguments=600)' })).tasks;
    const { tasks } = await ann.post("/tasks/wait", { refs: [id], seconds: 0.2 });
    await ann.post("/tasks/cancel", { refs: [id] });
    assert.notEqual(tasks[0].state, "finished");
    assert.equal((await ann.post("/tasks/wait", { refs: [id] })).tasks[0].state, "cancelled");
  });

  await t.test("a bad request is told what is wrong with it", async () => {
    const raw = async (body, type = "application/json") => {
      const response = await ann.fetch("/rank", { method: "POST", body, headers: { "content-type": type } });
      return { status: response.status, ...(await response.json()) };
    };
    const cases = [
      [raw("{"), 400, /not valid JSON/],
      [raw("[]"), 400, /JSON object/],
      [raw(Buffer.from([0x22, 0xff, 0x22])), 400, /UTF-8/],
      [raw(ECHO, "text/plain"), 415, /application\/json/],
      [raw(`{"jobs":${"[".repeat(100_000)}${"]".repeat(100_000)}}`), 400, /jobs/],
      [ann.post("/rank", {}), 400, /either description or jobs/],
      [ann.post("/rank", { description: ECHO, owner: "bob" }), 400, /unknown key owner/],
      [ann.post("/rank", { jobs: [{ cores: "two" }] }), 400, /jobs\.0\.cores/],
      [ann.post("/rank", { description: ECHO, policy: "Randon" }), 404, /no policy named/],
      [ann.post("/tasks", { description: ECHO, files: [{ path: "a" }] }), 400, /one of upload, text and base64/],
      [ann.post("/tasks", { description: ECHO }, { "idempotency-key": "k".repeat(300) }), 400, /Idempotency-Key/],
      [ann.get("/tasks?limit=5000"), 400, /limit/],
      [ann.get("/tasks?limit=1&limit=2"), 400, /more than once/],
      [ann.get("/tasks?states=sleeping"), 400, /states/],
      [ann.get("/tasks?constructor=1"), 400, /unknown key/],
      [ann.get("/nothing"), 404, /no GET/],
    ];
    for (const [request, status, message] of cases) {
      const reply = await request;
      assert.match(reply.error?.message ?? "no error", message);
      assert.equal(reply.status, status, reply.error.message);
    }
    const { error } = await ann.post("/rank", { description: "&(executable=a)\n(count=" });
    assert.equal(error.location.line, 2);
  });

  await t.test("a shutdown ends the streams, and the service exits cleanly", async () => {
    const events = await eventsOf(ann);
    assert.equal(await service.stop(), 0);
    await events.ended;
    assert.doesNotMatch(service.log, /Error|\n +at /);
  });
});
