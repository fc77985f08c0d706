import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { commandPath, eventually } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";

function runWithin(gigabytes, { home, env }, script) {
  const words = [process.execPath, commandPath("arcbroker"), "run", "-C", "local:here", "--", "sh", "-c", script];
  const child = spawn("sh", ["-c", `ulimit -v ${gigabytes * 1024 ** 2} && exec "$@"`, "sh", ...words], {
    cwd: home,
    env: { ...process.env, ...env },
  });
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  return { child, ended: ended.then(([stdout, stderr, [status]]) => ({ stdout, stderr, status })) };
}

for (const gigabytes of [4, 12]) {
  test(`a job runs under a ulimit -v of ${gigabytes} GB`, async (t) => {
    const { ended } = runWithin(gigabytes, shellUser(t), "echo ran; exit 3");
    assert.deepEqual(await ended, { stdout: "ran\n", stderr: "", status: 3 });
  });
}

test("a limit that is too low is named", async (t) => {
  const { stderr, status } = await runWithin(1, shellUser(t), "true").ended;
  assert.match(stderr, /ERROR: .*ulimit -v/);
  assert.equal(status, 1);
});

test("a signal reaches the command through the process that started it again", async (t) => {
  const user = shellUser(t);
  const { child, ended } = runWithin(4, user, `touch ${user.path("started")}; sleep 600`);
  await eventually(() => existsSync(user.path("started")));
  child.kill("SIGTERM");
  const { stderr, status } = await ended;
  assert.deepEqual([status, /cancelling the command/.test(stderr)], [130, true]);
});
