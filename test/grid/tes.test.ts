import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { buildImage, NEEDS_APPTAINER } from "../support/apptainer.ts";
import { condaPackage, needsConda } from "../support/conda.ts";
import { STORAGE } from "../support/grid.ts";
import { filesIn } from "../support/launcher-contract.ts";
import { shell } from "../support/tes.ts";
import { tesContract } from "../support/tes-contract.ts";
import { EXAMPLE, startEngine, tesOnGrid, wdlContract } from "../support/tes-grid.ts";

function startSprocket(t, { service, folder }) {
  const settings = readFileSync(join(EXAMPLE, "sprocket.toml"), "utf8")
    .replace("http://127.0.0.1:8470", service.url)
    .replace("interval = 10", "interval = 2")
    .replace("TOKEN", service.users.ann.token)
    .replaceAll("/data/ann", folder);
  writeFileSync(join(folder, "sprocket.toml"), settings);
  mkdirSync(join(folder, "inputs/file"), { recursive: true });
  return startEngine(t, `${condaPackage("sprocket")}/bin/sprocket`, ["run", "words.wdl", "inputs.json"], {
    cwd: folder,
  });
}

describe("TES on real A-REX", { ...NEEDS_APPTAINER, concurrency: true }, () => {
  tesContract(tesOnGrid);
  describe("at HTCondor, with no shared disk", { concurrency: true }, () =>
    tesContract((t, files) => tesOnGrid(t, files, { sites: ["ce5"] })),
  );

  test("the site fetches an image and inputs by URL, and sends outputs to storage", async (t) => {
    const name = randomUUID();
    const [web, disk] = [join(process.env.MINIGRID_WEB, name), join(process.env.MINIGRID_STORAGE, "se", name)];
    t.after(() => [web, disk].map((path) => rmSync(path, { recursive: true, force: true })));
    mkdirSync(web);
    buildImage(join(web, "far.sif"), { mark: "far\n" });
    writeFileSync(join(web, "data"), "data\n");
    const [from, to] = [`https://www.grid.test/${name}`, `${STORAGE.se}/${name}`];
    const { tes } = await tesOnGrid(t, {}, { sites: ["ce3"] });
    const script = "cat /mark /in/data >all; mkdir deep; echo 1 >'deep/a b.txt'; echo 2 >2.txt";
    const { state, logs, log } = await tes.run({
      executors: [shell(script, { image: `${from}/far.sif`, workdir: "/out" })],
      inputs: [{ path: "/in/data", url: `${from}/data` }],
      outputs: [
        { path: "/out/all", url: `${to}/all` },
        { path: "/out/optional", url: `${to}/optional` },
        { path: "/out", url: `${to}/tree`, type: "DIRECTORY" },
        { path: "/out/*.txt", path_prefix: "/out", url: `${to}/texts/` },
        { path: "/out/*.none", path_prefix: "/out", url: `${to}/none/` },
      ],
    });
    assert.equal(state, "COMPLETE", JSON.stringify(logs));
    const all = "far\ndata\n";
    const stored = { all, "tree/all": all, "tree/2.txt": "2\n", "tree/deep/a b.txt": "1\n", "texts/2.txt": "2\n" };
    assert.deepEqual(filesIn(disk), stored);
    assert.deepEqual(
      log.outputs.map(({ url }) => url).sort(),
      Object.keys(stored)
        .map((path) => encodeURI(`${to}/${path}`))
        .sort(),
    );
  });

  test("a task leaves a site that has no runtime, which gets no more, though the service is killed", async (t) => {
    const { service, tes, folder } = await tesOnGrid(t, {}, { sites: ["ce1", "ce3"] });
    mkdirSync(join(service.home, "policies"));
    writeFileSync(join(service.home, "policies/first.js"), "export default { score: (job, { site }) => -site[2] };");
    const task = {
      executors: [shell("cat /mark >/out/mark")],
      outputs: [{ path: "/out/mark", url: join(folder, "mark") }],
      resources: { backend_parameters: { policy: "first" } },
    };
    const id = await tes.create(task);
    await service.stop("SIGKILL");
    await service.start();
    const { state, logs } = await tes.until(id);
    assert.deepEqual([state, filesIn(folder)], ["COMPLETE", { mark: "tools\n" }], JSON.stringify(logs));
    assert.equal(logs.at(-1).metadata.site, "ce3.grid.test");
    assert.match(logs[0].system_logs.join("\n"), /^attempt \d, at ce1.* neither Apptainer nor Singularity/m);
    const next = await tes.create(task);
    assert.equal((await tes.get(`/tasks/${next}?view=BASIC`)).logs[0].metadata.site, "ce3.grid.test");
    await tes.post(`/tasks/${next}:cancel`);
  });
});

// Apart from the others, as it gives up on a request after a minute, which so many services at once can take.
describe(
  "Sprocket on real A-REX",
  { skip: NEEDS_APPTAINER.skip || needsConda("sprocket").skip, concurrency: true },
  () => wdlContract(startSprocket),
);
