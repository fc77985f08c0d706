import assert from "node:assert/strict";
import { test } from "node:test";
import { createJob, createTarget } from "../../src/index.ts";
import { openStore } from "../../src/tracker/record/store/open.ts";
import { createTaskRegistry } from "../../src/tracker/record/types/registry.ts";
import { temporaryFolder } from "../support/files.ts";
import { shellUser } from "../support/shell-user.ts";

const ANN = { owner: "ann", isOperator: false };
const SCRIPT = `export function estimate({ parameters: { events, setup } }, cpu) {
  return ((events + setup) * (cpu.type === "Old" ? 3 : 1)) / cpu.speed;
}`;

const target = (site, cpuModel, speed) =>
  createTarget({ site, queue: "q", endpoint: "", source: "", fetchedAt: 0, speed, nodeTypes: [{ cpuModel }] });
const TARGETS = [target("a", "Old", 1), target("b", "New", 4), target("c", "Virtual", 1), target("d", "Virtual", 2)];
const run = (kind, cpuType, speed, runSeconds, result = "finished") => ({
  kind,
  cpuType,
  speed,
  runSeconds,
  result,
  estimatorSeconds: 100,
});

function registryFor(t, bundled = []) {
  const store = openStore(`${temporaryFolder(t)}/tasks.db`);
  const warnings = [];
  const warn = ({ message }) => warnings.push(message);
  const registry = createTaskRegistry({ store, bundledTypes: async () => bundled, now: () => 0, warn });
  t.after(() => Promise.all([registry.close(), store.close()]));
  return { registry, warnings };
}

test("a job has the type that it names, or else the one that matches it most closely", async (t) => {
  const { registry } = registryFor(t, [
    { vo: "bio", type: { name: "blast", seconds: 9, executable: "run*", runtimeEnvironments: ["BLAST"] } },
  ]);
  await registry.add({ name: "any", seconds: 1, executable: "run*.sh" }, ANN);
  await registry.add({ name: "Named", seconds: 1 }, ANN);
  const blast = [{ name: "BLAST", version: "2", operator: ">=" }];
  const jobs = [
    { executable: "/opt/run-1.sh" },
    { executable: "run.sh", runtimeEnvironments: blast },
    { executable: "run.sh", taskType: "named" },
    { executable: "other" },
  ];
  assert.deepEqual(await Promise.all(jobs.map((job) => registry.kindOf(createJob(job)))), [
    "any",
    "blast",
    "Named",
    undefined,
  ]);
});

test("a script estimates from the job's parameters, for each CPU type whose sites agree on its speed", async (t) => {
  const { registry } = registryFor(t);
  await registry.add({ name: "sim", script: SCRIPT }, ANN);
  const job = createJob({ taskType: "sim", parameters: { events: "80", setup: "20" } });
  assert.deepEqual(await registry.estimate([job], TARGETS), [
    { seconds: 100, byCpuType: { Old: 300, New: 25 }, estimatorSeconds: 100, source: "the script of type sim" },
  ]);
});

test("finished jobs correct their own CPU type, others by the average, and not a new estimator", async (t) => {
  const { registry } = registryFor(t);
  await registry.add({ name: "fit", seconds: 100 }, ANN);
  const estimate = async () => (await registry.estimate([createJob({ taskType: "fit" })], TARGETS))[0];
  await registry.learn([200, 9000, 200].map((seconds) => run("fit", "Old", 1, seconds)));
  await registry.learn([run("fit", "New", 4, 1, "job-failed")]);
  assert.deepEqual((await estimate()).byCpuType, { Old: 200, New: 50 });

  await registry.learn([run("fit", "New", 4, 100)]);
  const { seconds, byCpuType, source } = await estimate();
  assert.deepEqual([seconds, byCpuType], [250, { Old: 200, New: 100 }]);
  assert.equal(source, "the constant of type fit and 4 finished jobs");

  await registry.add({ name: "fit", seconds: 60 }, ANN);
  assert.equal((await estimate()).seconds, 60);
});

test("a bad estimator or an unknown type costs the estimate, with a warning, and nothing more", async (t) => {
  const { registry, warnings } = registryFor(t);
  await registry.add({ name: "sim", script: SCRIPT }, ANN);
  await registry.add({ name: "loop", script: "export function estimate() { for (;;); }" }, ANN);
  const jobs = ["sim", "loop", "simm"].map((taskType) => createJob({ taskType }));
  assert.deepEqual(await registry.estimate(jobs, TARGETS), [undefined, undefined, undefined]);
  assert.match(warnings.join("\n"), /"sim".*above 0.*\n.*"loop".*\n.*"simm".*did you mean "sim"/);
});

test("a type is refused if it is unusable, or another user's", async (t) => {
  const { registry } = registryFor(t);
  await assert.rejects(registry.add({ name: "x" }, ANN), /either a constant time or a script/);
  await assert.rejects(registry.add({ name: "x", script: "export default 1" }, ANN), /function named estimate/);
  await registry.add({ name: "x", seconds: 1 }, ANN);
  await assert.rejects(registry.remove("X", { ...ANN, owner: "bob" }), { code: "conflict" });
  await registry.remove("X", { owner: "root", isOperator: true });
  assert.deepEqual(await registry.list(), []);
});

test("rank shows the estimate and its origin, and a real run refines it", async (t) => {
  const user = shellUser(t);
  const job = ["-C", "local:here", "-e", "&(executable=/bin/true)"];
  await user.run("arcbroker", "types", "add", "nothing", "--seconds", "2h", "--executable", "true");
  assert.match(
    (await user.run("arcbroker", "rank", ...job)).stdout,
    /Estimate: 2 h at speed 1, from the constant of type nothing\n/,
  );

  await user.run("arcsub", "--wait", ...job);
  const [{ estimate }] = (await user.json("arcbroker", "rank", ...job)).jobs;
  assert.ok(estimate.seconds < 600 && estimate.source.endsWith("1 finished job"), JSON.stringify(estimate));
  assert.match((await user.run("arcbroker", "types", "show", "nothing")).stdout, /^unknown +1 /m);
  await user.run("arcbroker", "types", "remove", "nothing");
  assert.deepEqual(await user.json("arcbroker", "types", "list"), { types: [] });
});
