import assert from "node:assert/strict";
import { test } from "node:test";
import { createBroker, createJob, createTarget } from "../../dist/index.js";
import { temporaryFolder } from "../support/files.ts";

const COUNTING = `export default {
  pure: true,
  setup: () => ({ seen: 0 }),
  prepare(job, _targets, { state }) {
    if (job.name === "bad") throw new Error("bad job");
    state.seen++;
  },
  score: (_job, _target, { state }) => state.seen,
};`;

const jobs = Array.from({ length: 40 }, (_, n) =>
  createJob({ executable: "/bin/true", cores: 1 + (n % 12), wallSeconds: 600 * (1 + (n % 7)) }),
);

test("ranking for many callers at once", async (t) => {
  const fetchedAt = Date.now() / 1000;
  const targets = [4, 8, 16].map((totalSlots, speed) =>
    createTarget({
      ...{ site: `s${speed}`, queue: "q", endpoint: `local://s${speed}`, source: "mine", fetchedAt },
      ...{ totalSlots, freeSlots: 3, runningJobs: totalSlots - 3, waitingJobs: 0, speed: 3 - speed },
    }),
  );
  const home = temporaryFolder(t, { "policies/counting.js": COUNTING });
  const sources = [{ id: "mine", cacheSeconds: 3600, query: async () => targets }];
  const broker = await createBroker({ home, environment: { HOME: home, TMPDIR: home }, sources });
  t.after(() => broker.close());
  const rank = async (job, policy) => (await broker.rank([job], { policy, owner: "ann" }))[0].ranked;
  const scoresOf = async (policy) =>
    (await Promise.all(jobs.map((job) => rank(job, policy)))).map(([{ score }]) => score);

  await t.test("gives each the answer that it would get alone", async () => {
    const alone = [];
    for (const job of jobs) alone.push(await rank(job, "earliest-finish"));
    assert.deepEqual(await Promise.all(jobs.map((job) => rank(job, "earliest-finish"))), alone);
  });

  await t.test("shares no state of a policy between them", async () => {
    assert.deepEqual(new Set(await scoresOf("counting")), new Set([1]));
  });

  await t.test("fails only the caller whose job breaks the policy", async () => {
    const results = await Promise.allSettled(
      jobs.with(30, { ...jobs[0], name: "bad" }).map((job) => rank(job, "counting")),
    );
    const failed = results.flatMap(({ reason }, index) => (reason ? [[index, reason.code]] : []));
    assert.deepEqual(failed, [[30, "policy-failed"]]);
  });
});
