import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { commandPath, run } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";

const JOB = '&(jobname=j$(INDEX))(executable=code/run.sh)(inputfiles=(code ""))(arguments=$(INDEX))(stdout=out)';

test("the client needs no /proc and no program but Node", async (t) => {
  const user = shellUser(t, { files: { "code/run.sh": '#!/bin/sh\necho "ran $1"' } });
  mkdirSync(user.path("bin"));
  symlinkSync(process.execPath, user.path("bin/node"));
  const env = { ...user.env, X509_USER_PROXY: user.path("proxy") };
  const hiding = [
    "--user",
    "--map-current-user",
    "--keep-caps",
    "--mount",
    "sh",
    "-c",
    `mount -t tmpfs none /proc && PATH=${user.path("bin")} exec node "$@"`,
    "sh",
  ];
  async function arcbroker(words, more = {}) {
    const { status, stdout, stderr } = await run("unshare", [...hiding, commandPath("arcbroker"), ...words], {
      cwd: user.home,
      env: { ...env, ...more },
    });
    assert.equal(status, 0, stderr);
    return stdout;
  }
  assert.equal((await run("unshare", [...hiding, "-p", "fs.readdirSync('/proc').length"])).stdout, "0\n");

  await arcbroker(["proxy"]);
  await arcbroker(["sub", "-C", "ce3.grid.test", "--campaign", "bare", "--array", "1-2", "-e", JOB]);
  assert.match(await arcbroker(["status", "bare"]), /^bare: 2 tasks/);
  await arcbroker(["wait", "bare", "--fetch", "results"]);
  assert.equal(readFileSync(user.path("results/j2/out"), "utf8"), "ran 2\n");

  const ARCBROKER_TOKEN = (await arcbroker(["token", "issue", "--operator"])).trim();
  const service = spawn(
    "unshare",
    [...hiding, commandPath("arcbroker"), "serve", "--port", "0", "-C", "ce3.grid.test"],
    { env: { ...process.env, ...env } },
  );
  t.after(() => service.kill("SIGKILL"));
  const [line] = await Promise.race([once(createInterface(service.stdout), "line"), once(service, "exit")]);
  const ARCBROKER_SERVER = line.replace("Listening on ", "");
  const through = { ARCBROKER_SERVER, ARCBROKER_TOKEN, ARCBROKER_HOME: user.path("client") };
  assert.equal(await arcbroker(["run", "--", "echo", "served"], through), "served\n");
  const metrics = await fetch(`${ARCBROKER_SERVER}/v1/metrics`, {
    headers: { authorization: `Bearer ${ARCBROKER_TOKEN}` },
  });
  assert.match(await metrics.text(), /^process_cpu_seconds_total /m);
});
