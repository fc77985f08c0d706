import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { buildImage } from "./apptainer.ts";
import { ROOT, temporaryFolder } from "./files.ts";
import { minigrid } from "./grid.ts";
import { eventually } from "./programs.ts";
import { startService } from "./service.ts";
import { tesClient } from "./tes.ts";

// For code that runs under `minigrid run`.

export const EXAMPLE = join(ROOT, "examples/workflow");

/** A service for the real sites. The user ann has left her proxy, and may use `folder`. The image `tools` has Bash. */
export async function tesOnGrid(t, files, { sites = ["ce2", "ce3"], imageFiles, programs = [] } = {}) {
  const folder = temporaryFolder(t, files);
  const image = join(temporaryFolder(t), "tools.sif");
  buildImage(image, { mark: "tools\n", ...imageFiles }, ["/bin/bash", ...programs]);
  const service = await startService(t, {
    settings: {
      service: {
        sites: sites.map((name) => `${name}.grid.test`),
        folders: { ann: [folder] },
        images: { tools: image },
      },
      tracking: { interval: 3 },
      discovery: { deadline: 120 },
    },
    files: { ".arc/client.conf": "[common]\ntimeout = 120\n" },
    environment: { X509_CERT_DIR: process.env.X509_CERT_DIR },
    users: ["ann"],
  });
  await service.users.ann.put("/credentials", { proxy: readFileSync(process.env.X509_USER_PROXY, "utf8") });
  return { service, folder, tes: tesClient(service, service.users.ann) };
}

/** `ended` gives its status, and all that it has printed. */
export function startEngine(t, program, args, { cwd, env }) {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  t.after(() => child.kill("SIGKILL"));
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      output += chunk;
    });
  }
  return { child, ended: once(child, "close").then(([status]) => ({ status, output })) };
}

export const untilTasks = (tes, state, count) =>
  eventually(async () => (await tes.get(`/tasks?state=${state}`)).tasks.length >= count, {
    seconds: 600,
    everyMs: 500,
  });

/** What an engine of WDL must do with the example. `start(t, grid)` runs words.wdl on inputs.json, in `grid.folder`. */
export function wdlContract(start, { outlivesService = false } = {}) {
  async function begin(t, command) {
    const example = readFileSync(join(EXAMPLE, "words.wdl"), "utf8");
    const files = {
      "a.txt": "one two\n",
      "b.txt": "three four five\n",
      "words.wdl": example.replace("wc -w", command),
    };
    const grid = await tesOnGrid(t, files);
    const texts = ["a.txt", "b.txt"].map((name) => join(grid.folder, name));
    writeFileSync(join(grid.folder, "inputs.json"), JSON.stringify({ "words.texts": texts, "words.image": "tools" }));
    return { ...grid, ...start(t, grid) };
  }

  test(`a scatter and gather gives the right output${outlivesService ? ", though the service is killed" : ""}`, async (t) => {
    const { service, tes, ended } = await begin(t, "test -e /mark && wc -w");
    if (outlivesService) {
      await untilTasks(tes, "QUEUED", 2);
      await service.stop("SIGKILL");
      await service.start();
    }
    const { status, output } = await ended;
    assert.equal(status, 0, output);
    assert.match(output, /"words.total": 5\b/);
    const { campaigns } = await service.users.ann.get("/campaigns");
    assert.deepEqual(
      campaigns.map(({ counts }) => counts),
      [{ finished: 3 }],
    );
  });

  test("a failing step shows its exit code and its standard error", async (t) => {
    const { ended } = await begin(t, "echo no $((6 * 7)) words >&2; exit 37; wc -w");
    const { status, output } = await ended;
    assert.notEqual(status, 0);
    assert.match(output, /(code|status):? 37\b/);
    assert.match(output, /no 42 words/);
  });

  test("aborting the engine cancels the sites' jobs", async (t) => {
    const { service, tes, child, ended } = await begin(t, "sleep 3600; wc -w");
    await untilTasks(tes, "RUNNING", 2);
    const { tasks } = await service.users.ann.get("/tasks");
    async function inSlurm({ uri }) {
      const [, site, id] = /ce(\d)\.grid.*\/(\w+)$/.exec(uri);
      return (await minigrid("site", site, "squeue", "--states=PENDING,RUNNING", "--format=%Z %o")).stdout.includes(id);
    }
    assert.deepEqual(await Promise.all(tasks.map(inSlurm)), [true, true]);
    child.kill("SIGINT");
    await ended;
    await untilTasks(tes, "CANCELED", 2);
    await eventually(async () => !(await Promise.all(tasks.map(inSlurm))).includes(true), { everyMs: 1000 });
  });
}
