import assert from "node:assert/strict";
import { execSync, spawn, spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { campaignUser } from "../support/campaign-user.ts";
import { ROOT, temporaryFolder } from "../support/files.ts";
import { needsPostgres, startPostgres } from "../support/postgres.ts";
import { eventually, run } from "../support/programs.ts";

const ROWS = Array.from({ length: 6 }, (_, index) => `R${index} ${index}`);

function build(t, commit) {
  const folder = temporaryFolder(t);
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  execSync(
    `git archive ${commit} | tar -x -C "${folder}" && cd "${folder}" && "${process.execPath}" scripts/bundle.js`,
    { cwd: ROOT },
  );
  return join(folder, "dist", "arcbroker.js");
}

async function outlastsOlderAgent(t, older, store) {
  const settings = `tracking.interval = 0.1\ntracking.store = "${store}"\n[local.here]\ndefault = true\nslots = 2`;
  const user = campaignUser(t, ROWS, { settings });
  const options = { cwd: user.home, env: { ...process.env, ...user.env } };
  await run(process.execPath, [older, "sub", "-e", "&(executable=/bin/true)"], options);
  const agent = spawn(process.execPath, [older, "agent"], options);
  t.after(() => agent.kill("SIGKILL"));
  let said = "";
  for (const stream of [agent.stdout, agent.stderr])
    stream.on("data", (chunk) => {
      said += chunk;
    });
  await eventually(() => said.includes("finished"));

  // Nothing is held for that agent either.
  await user.submit(0, "--pack", "2");
  await eventually(() => /arcbroker_(tasks|documents)/.test(said));
  await user.wait();
  assert.deepEqual([user.starts(), (await user.status()).counts, agent.exitCode], [ROWS, { finished: 6 }, null]);
  agent.kill("SIGKILL");
}

for (const commit of ["0fc7aab", "f9eb8ad"]) {
  const skip =
    spawnSync("git", ["cat-file", "-e", commit], { cwd: ROOT }).status !== 0 && "needs the project's history";
  test(`an agent of ${commit} that still runs cannot write to a store that has been upgraded`, { skip }, async (t) => {
    const older = build(t, commit);
    await t.test("SQLite", (inner) => outlastsOlderAgent(inner, older, "tasks.db"));
    await t.test("PostgreSQL", needsPostgres, async (inner) => {
      const server = await startPostgres();
      await outlastsOlderAgent(inner, older, await server.createDatabase()).finally(() => server.stop());
    });
  });
}
