import assert from "node:assert/strict";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { localPathOf } from "../../src/serve/tes/local-files.ts";
import { readStepsReport } from "../../src/sites/launcher/steps.ts";
import { temporaryFolder } from "../support/files.ts";
import { LOCAL_SITE, startService } from "../support/service.ts";
import { shell, TES, tesClient } from "../support/tes.ts";

// What needs no container: here a policy holds every task. test/services/tes.test.ts runs them.

const executors = [shell("true")];

async function holding(t, service = {}) {
  const started = await startService(t, {
    settings: { ...LOCAL_SITE, policy: "./hold.js", service: { ...LOCAL_SITE.service, ...service } },
    files: { "hold.js": "export default { score: () => 1, release: () => [] };" },
    users: ["ann", "bob"],
  });
  const [ann, bob] = [started.users.ann, started.users.bob].map((user) => tesClient(started, user));
  return { service: started, ann, bob };
}

test("a bad request gets 400 with the field's name, and nothing is stored", async (t) => {
  const folder = temporaryFolder(t, { file: "" });
  const { service, ann } = await holding(t, { folders: { ann: [folder] } });
  const url = join(folder, "file");
  const first = { path: "/in/first", content: "is in order" };
  const input = (fields) => ({ inputs: [first, { path: "/in/x", url, ...fields }] });
  const output = (fields) => ({ inputs: [first], outputs: [{ path: "/out/x", url, ...fields }] });
  const executor = (fields) => ({ executors: [shell("true"), shell("true", fields)] });
  const parameters = (backend_parameters) => ({ resources: { backend_parameters, backend_parameters_strict: true } });
  for (const [field, task] of [
    ["executors", { executors: undefined }],
    ["executors", { executors: [] }],
    ["ouputs", { ouputs: [] }],
    ["name", { name: "a\u0001" }],
    ["tags.a", { tags: { a: 1 } }],
    ["tags", { tags: ["a"] }],
    ["volumes.0", { volumes: ["/data/.."] }],
    ["volumes.0", { volumes: ["/in/first/below"], inputs: [first] }],
    ["executors.1.image", executor({ image: "--help" })],
    ["executors.1.image", executor({ image: `file://${folder}/none.sif` })],
    ["executors.1.command", executor({ command: [] })],
    ["executors.1.command.0", executor({ command: ["a\0"] })],
    ["executors.1.env.a b", executor({ env: { "a b": "" } })],
    ["executors.1.workdir", executor({ workdir: "here" })],
    ["executors.1.stdout", executor({ stdout: "/tmp" })],
    ["inputs.1.path", input({ path: "x" })],
    ["inputs.1.path", input({ path: "/srv/x" })],
    ["inputs.0.path", input({ path: "/in//first" })],
    ["inputs.1.url", input({ url: undefined })],
    ["inputs.1.url", input({ url: "relative" })],
    ["inputs.1.url", input({ url: "file://host/x" })],
    ["inputs.1.url", input({ url: join(folder, "none") })],
    ["inputs.1.url", input({ url: join(folder, "*") })],
    ["inputs.1.url", input({ type: "DIRECTORY" })],
    ["inputs.1.url", input({ type: "DIRECTORY", url: "https://storage.test/folder" })],
    ["inputs.1.type", input({ type: "LINK" })],
    ["outputs.0.url", output({ url: undefined })],
    ["outputs.0.path", output({ path: "/top" })],
    ["outputs.0.path_prefix", output({ path: "/out/*" })],
    ["outputs.0.path_prefix", output({ path: "/out/*", path_prefix: "/other" })],
    ["resources.cpu_cores", { resources: { cpu_cores: 1.5 } }],
    ["resources.ram_gb", { resources: { ram_gb: "2" } }],
    ["resources.backend_parameters.WallTime", parameters({ WallTime: "soon" })],
    ["resources.backend_parameters.gpus", parameters({ gpus: "-1" })],
    ["resources.backend_parameters.policy", parameters({ policy: "no-such-policy" })],
    ["resources.backend_parameters.VmSize", parameters({ VmSize: "large" })],
  ]) {
    const { status, error } = await ann.post("/tasks", { executors, ...task });
    assert.deepEqual([status, error?.message.includes(field)], [400, true], `${field}: ${error?.message}`);
  }
  for (const query of ["view=ALL", "state=DONE", "page_size=0", "page_size=2048", "page_token=%20", "tag_value=a"]) {
    const { status, error } = await ann.get(`/tasks?${query}`);
    assert.deepEqual([status, error.message.includes(query.split("=")[0])], [400, true], error.message);
  }
  assert.deepEqual((await ann.get("/tasks")).tasks, []);
  assert.deepEqual((await service.users.ann.get("/counts")).counts, {});
  assert.ok(!existsSync(join(service.home, "service/uploads")));
});

test("a user's local files are those below their folders, wherever links lead", async (t) => {
  const top = temporaryFolder(t, { "ann/file": "", "ann/tree/file": "", "ann-not/secret": "" });
  const at = (path) => join(top, path);
  symlinkSync("ann", at("alias"));
  symlinkSync("file", at("ann/in"));
  symlinkSync("../ann-not", at("ann/out"));
  symlinkSync("../../ann-not/secret", at("ann/tree/leak"));
  const { service, ann, bob } = await holding(t, { folders: { ann: [at("alias")] } });
  const operator = tesClient(service, await service.user("operator", "operator"));
  const statusesOf = (client, url) =>
    Promise.all(
      [
        { executors, inputs: [{ path: "/data/x", url }] },
        { executors, outputs: [{ path: "/data/x", url }] },
        { executors: [shell("true", { image: url.replace(/^\//, "file:///") })] },
      ].map(async (task) => (await client.post("/tasks", task)).status),
    );
  for (const [client, url, statuses] of [
    [ann, at("ann/file"), [200, 200, 200]],
    [ann, `file://${at("alias/in")}`, [200, 200, 200]],
    [ann, at("ann/tree"), [400, 200, 400]],
    [ann, at("ann-not/secret"), [403, 403, 403]],
    [ann, at("ann-not/none"), [403, 403, 403]],
    [ann, at("ann/out/secret"), [403, 403, 403]],
    [ann, at("ann/out/new/file"), [403, 403, 403]],
    [ann, `file://${top}/ann/%2e%2e/ann-not/secret`, [403, 403, 403]],
    [bob, at("ann/file"), [403, 403, 403]],
    [operator, at("ann-not/secret"), [200, 200, 200]],
  ]) {
    assert.deepEqual(await statusesOf(client, url), statuses, url);
  }
  const id = await bob.create({ executors: [shell("true", { image: at("ann/file") })] });
  assert.equal((await service.users.bob.get(`/tasks/${id}`)).task.job.inputs.length, 1, "it is the node's path");
  const policy = { resources: { backend_parameters: { policy: "./hold.js" } } };
  assert.equal((await ann.post("/tasks", { executors, ...policy })).status, 403);
  assert.deepEqual((await ann.get("/service-info")).storage, [`file://${at("alias")}`]);
});

test("a task has three views, its resources reach the job, and it is its owner's alone", async (t) => {
  const { service, ann, bob } = await holding(t);
  const backend_parameters = { WallTime: "1.5 h", gpus: "0", queue: "local" };
  const task = {
    name: "align-12-Xy7",
    executors,
    inputs: [{ path: "/in", content: "é".repeat(200_000), type: "FILE" }],
    resources: { cpu_cores: 2, ram_gb: 0.5, disk_gb: 0.25, backend_parameters },
    tags: { WORKFLOW_ID: "run 7" },
  };
  const id = await ann.create({
    ...task,
    id: "mine",
    description: null,
    tags: { ...task.tags, parent: null },
    resources: { ...task.resources, backend_parameters: { ...backend_parameters, VmSize: "large" } },
  });
  assert.deepEqual(await ann.get(`/tasks/${id}`), { status: 200, id, state: "QUEUED" });
  const { logs, creation_time, ...full } = await ann.get(`/tasks/${id}?view=FULL`);
  assert.deepEqual(full, { status: 200, id, state: "QUEUED", ...task });
  assert.match(logs[0].system_logs[0], /VmSize is not supported/);
  const basic = { ...full, creation_time, inputs: [{ path: "/in", type: "FILE" }], logs: [{ logs: [], outputs: [] }] };
  assert.deepEqual(await ann.get(`/tasks/${id}?view=BASIC`), basic);

  const { job, campaign } = (await service.users.ann.get(`/tasks/${id}`)).task;
  assert.deepEqual(
    [campaign, job.executable, job.wallSeconds, job.cores, job.coresPerNode, job.memoryMb, job.diskMb, job.queue],
    ["run-7", "align.sh", 5400, 2, 2, 256, 256, "local"],
  );

  assert.deepEqual(
    [(await bob.get(`/tasks/${id}`)).status, (await bob.post(`/tasks/${id}:cancel`)).status],
    [404, 404],
  );
  assert.deepEqual((await bob.get("/tasks")).tasks, []);
  const withPassword = (path, password) =>
    fetch(service.url + path, { headers: { authorization: `Basic ${btoa(`anyone:${password}`)}` } });
  const { token } = service.users.ann;
  assert.equal((await withPassword(`${TES}/tasks/${id}`, token)).status, 200);
  assert.equal((await withPassword(`${TES}/service-info`, "wrong")).status, 401);
  assert.equal((await withPassword("/v1/account", token)).status, 401);
  assert.equal((await tesClient(service, await service.user("watch", "monitor")).get("/tasks")).status, 403);
});

test("a list is filtered and paged, and tasks are cancelled, also across a restart", async (t) => {
  const { service, ann } = await holding(t);
  const names = Array.from({ length: 310 }, (_, index) => `${index % 2 ? "odd" : "even"}%${index}`);
  const tagsOf = (index) => [{ foo: "bar" }, { foo: "bat", baz: "" }][index] ?? {};
  const ids = await Promise.all(names.map((name, index) => ann.create({ name, executors, tags: tagsOf(index) })));
  assert.deepEqual(await ann.post(`/tasks/${ids[0]}:cancel`), { status: 200 });
  await service.stop("SIGKILL");
  await service.start();
  assert.equal((await ann.until(ids[0])).state, "CANCELED");
  assert.deepEqual(await ann.post(`/tasks/${ids[0]}:cancel`), { status: 200 });

  async function listed(query, token = "") {
    const { tasks, next_page_token } = await ann.get(`/tasks?view=BASIC&${query}&page_token=${token}`);
    for (const { id, name } of tasks) assert.equal(id, ids[names.indexOf(name)]);
    return [tasks.map(({ id }) => id), ...(next_page_token ? await listed(query, next_page_token) : [])];
  }
  const sizesOf = async (query) => (await listed(query)).map((page) => page.length);
  assert.deepEqual((await listed("page_size=100")).flat(), ids.toSorted().reverse());
  assert.deepEqual(await sizesOf(""), [256, 54]);
  assert.deepEqual(await sizesOf("page_size=155&name_prefix=odd%25"), [155]);
  assert.deepEqual(await sizesOf("name_prefix=%25"), [0]);
  assert.deepEqual(await sizesOf("page_size=300&state=QUEUED"), [300, 9]);
  assert.deepEqual(await sizesOf("state=RUNNING"), [0]);
  assert.deepEqual(await listed("state=CANCELED"), [[ids[0]]]);
  assert.deepEqual(await sizesOf("tag_key=foo"), [2]);
  assert.deepEqual(await listed("tag_key=foo&tag_value=bar"), [[ids[0]]]);
  assert.deepEqual(await listed("tag_key=foo&tag_value=bat&tag_key=baz"), [[ids[1]]]);
  assert.deepEqual(await sizesOf("tag_key=foo&tag_value=bar&tag_key=baz"), [0]);

  await service.users.ann.post("/tasks/cancel", { refs: [ids[1]] });
  assert.equal((await ann.until(ids[1])).state, "CANCELED");
  const tooLarge = await ann.run({ executors, resources: { backend_parameters: { gpus: "2" } } });
  assert.equal(tooLarge.state, "SYSTEM_ERROR");
  assert.match(tooLarge.log.system_logs.join(), /2 GPUs/);
});

test("the quotas hold, and a task that passes one fails none of those that came with it", async (t) => {
  const folder = temporaryFolder(t, { large: Buffer.alloc(2_000_000) });
  const { ann } = await holding(t, { storageQuota: "1 MB", folders: { ann: [folder] } });
  const large = { executors, inputs: [{ path: "/in", url: join(folder, "large") }] };
  const replies = await Promise.all(
    [{ executors }, { executors }, large, { executors }].map((task) => ann.post("/tasks", task)),
  );
  assert.deepEqual(
    replies.map(({ status }) => status),
    [200, 200, 413, 200],
  );
  const wordy = { executors, description: "x".repeat(600_000) };
  assert.deepEqual([(await ann.post("/tasks", wordy)).status, (await ann.post("/tasks", wordy)).status], [200, 413]);
});

test("a file: URL is read with or without escapes", () => {
  for (const url of ["/a b/c#", "file:///a%20b/c%23", "FILE://localhost/a b/c#", "file:/a b/./c#"])
    assert.equal(localPathOf(url), "/a b/c#");
  assert.equal(localPathOf("file:///100%"), "/100%");
  assert.equal(localPathOf("https://storage.test/a"), undefined);
});

test("a report that is cut anywhere gives only whole records", () => {
  const text = fc.string({ unit: "grapheme", minLength: 1 }).filter((each) => !each.includes("\0"));
  const property = fc.property(text, text, fc.nat(), (tail, path, cut) => {
    const report = `step 0 5 6 3\0stderr 0 ${tail}\0folder 1\0file 7 1/${path}\0`;
    const run = { startedAt: 5, endedAt: 6, exitCode: 3, stdout: undefined, stderr: tail };
    const files = [{ output: 1, path, sizeBytes: 7 }];
    assert.deepEqual(readStepsReport(report), { runs: [run], files, folders: new Set([1]) });
    assert.deepEqual(readStepsReport(report.slice(0, cut % report.length)).files, []);
  });
  fc.assert(property, { seed: 15 });
});
