import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { loggedInUser, STORAGE } from "./grid.ts";

/**
 * A user who has only a device login runs `steps` rounds of two jobs at ARC 7, under `--wait`. Each job reads from
 * protected storage and writes there, and waits for a job of the round before.
 */
export async function runTokenCampaign(t, { steps, jobSeconds }) {
  const folder = `${STORAGE.se}/${randomUUID()}`;
  const jobs = Array.from({ length: 2 * steps }, (_, n) => {
    const after = n < 2 ? "" : `(previous "task:job${n - 2}/log")`;
    return `(&(jobname=job${n})(executable=work.sh)(arguments=${jobSeconds})(stdout=log)(walltime=2)
      (inputfiles=(in "${folder}/in/${n}")${after})(outputfiles=(out "${folder}/out/${n}")))`;
  });
  const user = await loggedInUser(t, randomUUID(), {
    "work.sh": '#!/bin/sh\nsleep "$1"; tr a-z A-Z <in >out\n',
    "campaign.xrsl": `+${jobs.join("")}`,
    ...Object.fromEntries(jobs.map((_, n) => [`in/${n}`, `input ${n}`])),
  });
  async function must(...args) {
    const result = await user.run("arcbroker", ...args);
    assert.equal(result.status, 0, result.stdout + result.stderr);
    return result;
  }
  await must("cp", "-r", "in", `${folder}/`);
  await must("mkdir", `${folder}/out`);
  assert.match((await user.run("arcbroker", "ls", folder, "--no-authentication")).stderr, /403/);

  const began = performance.now();
  const { stderr } = await must("sub", "-C", "ce4.grid.test", "--wait", "campaign.xrsl");
  const seconds = (performance.now() - began) / 1000;
  await must("cp", "-r", `${folder}/out`, ".");
  for (const n of jobs.keys()) assert.equal(readFileSync(user.path(`out/${n}`), "utf8"), `INPUT ${n}`);
  const attempts = (await user.json("arcbroker", "history")).jobs.flatMap((task) => task.attempts);
  await must("clean", "-a");
  await must("rm", "-r", folder);
  await must("logout");
  const tokens = new Set(attempts.map(({ delegationId }) => delegationId)).size;
  return { jobs: jobs.length, attempts: attempts.length, tokens, seconds, warnings: stderr.match(/^WARNING.*/gm) };
}
