// What the commands do to start sooner leans on V8, so test/run lts runs this file on every supported Node.
import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { shellUser } from "../support/shell-user.ts";

test("the code that a command compiled is accepted the next time, also after it has used HTTP and a policy", async (t) => {
  const site = await startScriptedArex(t);
  const user = shellUser(t, { environment: scriptedUser(t).environment });
  const commands = { sub: ["-C", site.endpoint, "-e", "&(executable=/bin/true)"], stat: ["-a"] };
  for (const [name, args] of Object.entries(commands)) {
    const compiledBy = async () => {
      const { status, stderr } = await user.run(`arc${name}`, ...args);
      assert.deepEqual([status, stderr], [0, ""]);
      return statSync(user.path("state/compiled", name)).mtimeMs;
    };
    assert.equal(await compiledBy(), await compiledBy(), name);
  }
});

test("compiled code that is damaged is made again", async (t) => {
  const user = shellUser(t, { files: { "state/settings.toml": "" } });
  await user.run("arcbroker", "types", "list");
  const path = user.path("state/compiled/types");
  for (const damage of [(code) => code.fill(0, 8192, 12_288), (code) => code.subarray(0, 5000), () => ""]) {
    const damaged = Buffer.from(damage(readFileSync(path)));
    writeFileSync(path, damaged);
    assert.equal((await user.run("arcbroker", "types", "list")).status, 0);
    assert.ok(!damaged.equals(readFileSync(path)));
  }
});
