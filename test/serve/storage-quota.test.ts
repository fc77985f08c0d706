import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../support/programs.ts";
import { eventsOf, LOCAL_SITE, startService } from "../support/service.ts";

const idsOf = ({ tasks }) => tasks.map(({ id }) => id);
/** No site takes it, so it becomes a failed task at once. */
const bulky = (kilobytes) => ({ executable: "/bin/true", queue: "absent", arguments: ["x".repeat(kilobytes * 1024)] });

function assertFull({ status, error }) {
  assert.deepEqual([status, error?.code], [413, "limit-exceeded"]);
  assert.match(error.message, /storage quota of 200 kB/);
}

test("the storage quota", async (t) => {
  const service = await startService(t, {
    settings: { ...LOCAL_SITE, service: { ...LOCAL_SITE.service, storageQuota: "200 kB" } },
    users: ["ann", "bob", "carl", "dora", "eve"],
  });
  const { ann, bob, carl, dora, eve } = service.users;
  const submit = (user, request, headers) => user.post("/tasks", { hold: false, ...request }, headers);
  /** A refusal may rest on a measurement that is a moment old. */
  const accepted = (ask) => eventually(async () => [await ask()].find(({ status }) => status === 200));

  await t.test("refuses a whole batch, outlasts a restart, and has room again after cleaning", async () => {
    const first = () => submit(ann, { jobs: [bulky(150)] }, { "idempotency-key": "first" });
    const refs = idsOf(await first());
    assertFull(await submit(ann, { jobs: [bulky(1), bulky(60)] }));
    assertFull(await submit(ann, { jobs: Array(50).fill(bulky(0)) }));
    assertFull(await ann.post("/tasks/resubmit", { refs, sites: ["here"], exclude: Array(20).fill("x".repeat(4000)) }));
    await service.stop();
    await service.start();
    assertFull(await submit(ann, { jobs: [bulky(60)] }));
    assert.deepEqual([idsOf(await first()), idsOf(await ann.get("/tasks"))], [refs, refs]);

    await ann.post("/tasks/clean", { refs });
    await accepted(() => submit(ann, { jobs: [bulky(150)] }));
  });

  await t.test("holds against requests that come together", async () => {
    await Promise.all(Array.from({ length: 10 }, () => submit(bob, { jobs: [bulky(60)] })));
    assert.deepEqual((await bob.get("/counts")).counts, { failed: 3 });
  });

  await t.test("counts each distinct input once, for its own user", async () => {
    const withInput = (letter) => ({
      jobs: [{ executable: "/bin/true", stdin: "in" }],
      files: [{ path: "in", text: letter.repeat(120_000) }],
    });
    assert.equal((await submit(carl, withInput("a"))).status, 200);
    assert.equal((await submit(carl, withInput("a"))).status, 200);
    assertFull(await submit(carl, withInput("b")));
    assert.equal((await submit(dora, withInput("b"))).status, 200);
  });

  await t.test("keeps a job waiting until its parent's output fits", async () => {
    const events = await eventsOf(eve);
    const refs = idsOf(await submit(eve, { jobs: [bulky(120)] }));
    const parent = { name: "a", executable: "/bin/sh", arguments: ["-c", "head -c 100000 /dev/zero"], stdout: "out" };
    const inputs = [{ name: "in", source: { kind: "parent", parent: "a", file: "out" } }];
    const [, child] = idsOf(await submit(eve, { jobs: [parent, { executable: "/bin/true", inputs }] }));
    await events.until(({ warning }) => /storage quota/.test(warning?.message));
    assert.equal((await eve.get(`/tasks/${child}`)).task.state, "waiting");
    await eve.post("/tasks/clean", { refs });
    assert.equal((await eve.post("/tasks/wait", { refs: [child], seconds: 60 })).tasks[0].state, "finished");
  });
});
