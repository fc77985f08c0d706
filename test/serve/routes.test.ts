import assert from "node:assert/strict";
import { test } from "node:test";
import { startService } from "../support/service.ts";

const LOCAL = { local: { here: { default: true, slots: 4 } }, service: { allowLocalSites: true } };

test("a job with files goes in, and its output comes out", async (t) => {
  const service = await startService(t, { settings: LOCAL, users: ["ann"] });
  const { ann } = service.users;
  const upload = await (await ann.fetch("/uploads", { method: "POST", body: "<b>data</b>" })).json();
  const description = '&(executable="run.sh")(inputFiles=("in.txt" "data/in"))(stdout="out.html")';
  const files = [
    { path: "./run.sh", text: "#!/bin/sh\ncat in.txt" },
    { path: "data/in", upload: upload.id },
  ];
  assert.equal((await ann.post("/rank", { description })).decisions[0].ranked[0].site, "here");
  const { tasks } = await ann.post("/tasks", { description, files });
  const [task] = (await ann.post("/tasks/wait", { refs: [tasks[0].id] })).tasks;
  assert.equal(task.state, "finished");
  assert.ok(!JSON.stringify(task).includes(service.home));

  const output = await ann.fetch(`/tasks/${task.id}/file?path=out.html`);
  assert.equal(await output.text(), "<b>data</b>");
  assert.equal(output.headers.get("content-type"), "application/octet-stream");
  assert.equal((await (await fetch(`${service.url}/openapi.json`)).json()).openapi, "3.1.0");
  assert.match(await (await fetch(service.url)).text(), /<title>/);
  assert.equal(await service.stop(), 0);
  assert.equal(service.log, "");
});
