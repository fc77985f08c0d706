import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { needsPrograms, run } from "../support/programs.ts";

const ISOLATE = ["--map-root-user", "--net"];
const skip =
  needsPrograms("gmond", "gmetad", "gmetric", "unshare", "ip").skip ||
  (spawnSync("unshare", [...ISOLATE, "true"]).status !== 0 && "needs network namespaces");

// gmetad cannot be told to listen on loopback alone, so the servers get a network that has nothing else.
test("gmond, gmetad, its summaries and a nested grid", { skip }, async () => {
  const node = [process.execPath, "--import", "tsx", join(import.meta.dirname, "ganglia-scenario.ts")];
  const args = [...ISOLATE, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...node];
  const { status, stdout, stderr } = await run("unshare", args, { env: { NODE_TEST_CONTEXT: undefined } });
  assert.equal(status, 0, stdout + stderr);
});
