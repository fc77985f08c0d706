// How long a workflow of eight one-second steps takes through TES at a local site, when each waits for the one before.
import assert from "node:assert/strict";
import { join } from "node:path";
import { buildImage, pathWithApptainer } from "../test/support/apptainer.ts";
import { temporaryFolder } from "../test/support/files.ts";
import { LOCAL_SITE, startService } from "../test/support/service.ts";
import { shell, tesClient } from "../test/support/tes.ts";

const STEPS = 8;
const RUNS = 3;

const endings = [];
const scope = { after: (end) => endings.push(end) };
const folder = temporaryFolder(scope, { 0: "" });
buildImage(join(folder, "tools.sif"), {});
const allowed = { ...LOCAL_SITE.service, folders: { ann: [folder] }, images: { tools: join(folder, "tools.sif") } };
const service = await startService(scope, {
  settings: { ...LOCAL_SITE, service: allowed },
  environment: { PATH: pathWithApptainer() },
  users: ["ann"],
});
const tes = tesClient(service, service.users.ann);

const seconds = [];
for (let run = 0; run < RUNS; run++) {
  const startMs = performance.now();
  for (let step = 0; step < STEPS; step++) {
    const { state } = await tes.run({
      inputs: [{ path: "/data/in", url: join(folder, String(step)) }],
      executors: [shell("sleep 1; cat /data/in; echo step", { stdout: "/data/out" })],
      outputs: [{ path: "/data/out", url: join(folder, String(step + 1)) }],
    });
    assert.equal(state, "COMPLETE");
  }
  seconds.push(((performance.now() - startMs) / 1000).toFixed(1));
}
console.log(`${STEPS} chained steps took ${seconds.join(", ")} s`);
for (const end of endings.reverse()) await end();
