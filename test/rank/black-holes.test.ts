import assert from "node:assert/strict";
import { test } from "node:test";
import { HOUR, MINUTE } from "../../src/model/time.ts";
import { BlackHoles } from "../../src/rank/host/black-holes.ts";
import {
  arrival,
  arrivals,
  countBySite,
  decideAfresh,
  NOW,
  outcome,
  placedAt,
  schedulerFor,
  site,
} from "../support/scheduling.ts";

const BATCH = NOW - HOUR;
const targets = [site("hole", { totalSlots: 64 }), site("sound"), site("other", { totalSlots: 2 })];

const failures = (siteName, count, fields) =>
  Array.from({ length: count }, (_, index) =>
    outcome(siteName, {
      taskId: `${siteName}${index}`,
      result: "job-failed",
      runSeconds: 1,
      createdAt: BATCH,
      ...fields,
    }),
  );
const success = (siteName, fields) => outcome(siteName, { createdAt: BATCH, runSeconds: HOUR, ...fields });
const survivor = (siteName, id) => placedAt(siteName, id, {}, { placedAt: NOW - 400, startedAt: NOW - 305 });

test("black holes, under a policy that knows nothing of them", async (t) => {
  const scheduler = await schedulerFor(t, "best-suitable");
  /** Why the site that the policy would choose is passed over for a job. */
  async function verdict(outcomes, { placed, ...job } = {}) {
    const [{ rejected }] = await decideAfresh(scheduler, { targets, outcomes, placed }, [arrival(0, {}, job)]);
    return rejected.find((target) => target.site === "hole")?.code;
  }

  await t.test("a site that quickly fails what succeeds elsewhere is avoided, by that owner", async () => {
    const outcomes = [...failures("hole", 3), success("sound")];
    assert.equal(await verdict(outcomes), "black-hole");
    assert.equal(await verdict(outcomes, { kind: "another" }), "black-hole");
    assert.equal(await verdict(outcomes, { owner: "bob" }), undefined);
    assert.equal(
      await verdict([...outcomes, success("hole", { kind: "another", endedAt: NOW })], { kind: "another" }),
      undefined,
    );
    assert.equal(await verdict([...outcomes, success("hole")]), undefined);
  });

  await t.test("until there is proof, only that kind of job is kept away", async () => {
    for (const otherBatch of [
      [],
      [success("sound", { createdAt: BATCH - 1 })],
      [success("sound", { createdAt: NOW })],
    ]) {
      const outcomes = [...failures("hole", 3), ...otherBatch];
      assert.equal(await verdict(outcomes), "failing-quickly");
      assert.equal(await verdict(outcomes, { kind: "another" }), undefined);
    }
  });

  await t.test("few, slow or scattered failures, and those of a job that fails everywhere, ban nothing", async () => {
    assert.equal(await verdict([...failures("hole", 2), success("sound")]), undefined);
    assert.equal(await verdict([...failures("hole", 9, { runSeconds: HOUR }), success("sound")]), undefined);
    assert.equal(await verdict([success("hole"), ...failures("hole", 9), success("sound")]), undefined);
    assert.equal(
      await verdict([...failures("hole", 5), success("sound")], { placed: [survivor("hole", "s")] }),
      undefined,
    );
    assert.equal(await verdict([...failures("hole", 30), ...failures("sound", 3)]), undefined);
    assert.equal(await verdict([success("sound"), ...failures("hole", 30), ...failures("sound", 10)]), undefined);
    const again = failures("hole", 3).map((failure) => ({ ...failure, site: "other" }));
    assert.equal(await verdict([...failures("hole", 3), success("sound"), ...again]), undefined);
  });

  await t.test("a few failures elsewhere clear a site, once no job is out that may yet succeed", async () => {
    const outcomes = [...failures("hole", 26), ...failures("sound", 2), ...failures("other", 2)];
    assert.equal(await verdict(outcomes), undefined);
    assert.equal(await verdict(outcomes, { placed: [placedAt("sound", "waiting")] }), "failing-quickly");
    assert.equal(await verdict([success("sound"), ...outcomes]), "black-hole");
  });

  await t.test("two black holes do not vouch for each other while jobs run elsewhere", async () => {
    const outcomes = [...failures("hole", 3), ...failures("other", 3)];
    assert.equal(await verdict(outcomes, { placed: [survivor("sound", "s")] }), "failing-quickly");
  });

  await t.test("it is tried again with one job, and in full once that keeps running", async () => {
    const outcomes = [...failures("hole", 3, { endedAt: NOW - 20 * MINUTE }), success("sound")];
    assert.equal(countBySite(await decideAfresh(scheduler, { targets, outcomes }, arrivals(10))).hole, 1);
    const placed = [survivor("hole", "probe")];
    assert.equal(countBySite(await decideAfresh(scheduler, { targets, outcomes, placed }, arrivals(10))).hole, 10);
  });
});

test("the blame for a quick failure is open only while a job like it may yet tell", () => {
  const kin = { owner: "ann", kind: "work" };
  function blame(outcomes, ...live) {
    const blackHoles = new BlackHoles();
    for (const each of outcomes) blackHoles.learn(each);
    return blackHoles.blame(
      { ...kin, site: "hole" },
      live.map((job) => ({ ...kin, ...job })),
      NOW,
    );
  }
  assert.equal(blame(failures("hole", 1)), "job");
  assert.equal(blame(failures("hole", 1), { site: "hole" }), "unknown");
  assert.equal(blame(failures("hole", 1), { site: "hole", startedAt: NOW - 305 }), "job");
  assert.equal(blame([...failures("hole", 1), success("hole")], { site: "sound" }), "job");
  assert.equal(blame(failures("hole", 3), { site: "hole" }, { site: "sound", kind: "another" }), "job");
  assert.equal(blame(failures("hole", 3), { site: "sound" }), "unknown");
  assert.equal(blame([...failures("hole", 3), ...failures("sound", 3)], { site: "sound" }), "job");
  assert.equal(blame([...failures("hole", 3), success("sound")]), "site");
});
