import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { progressOf } from "../../src/tracker/campaigns/progress.ts";
import { openStore } from "../../src/tracker/record/store/open.ts";
import { temporaryFolder } from "../support/files.ts";

test("a campaign's progress counts each task from its creation, its start and its end", async (t) => {
  const store = openStore(join(temporaryFolder(t), "tasks.db"));
  t.after(() => store.close());
  const lives = [
    { state: "finished", createdAt: 1000, startedAt: 1100, endedAt: 1300 },
    { state: "failed", createdAt: 1000, startedAt: 1200, endedAt: 1500 },
    { state: "cancelled", createdAt: 1400, endedAt: 1700 },
    { state: "running", createdAt: 1400, startedAt: 1600 },
  ];
  await store.add(
    lives.map((life, index) => {
      const id = `a-${index}`;
      const summary = { id, campaign: "scan", ...life };
      return { id, owner: "ann", state: life.state, version: 1, labels: [], body: "{}", summary };
    }),
  );
  const points = await progressOf(
    { repository: store, owner: "ann", now: () => 2000 },
    { name: "scan", createdAt: 1000 },
  );
  const countsAt = (time) => Object.values(points.findLast(({ at }) => at <= time)).slice(1);
  assert.ok(points.length > 64 && points.length <= 130);
  // Total, running, finished, failed and cancelled.
  assert.deepEqual([1000, 1250, 1450, 1650, 2000].map(countsAt), [
    [2, 0, 0, 0, 0],
    [2, 2, 0, 0, 0],
    [4, 1, 1, 0, 0],
    [4, 1, 1, 1, 0],
    [4, 1, 1, 1, 1],
  ]);
});
