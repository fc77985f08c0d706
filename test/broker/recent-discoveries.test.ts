import assert from "node:assert/strict";
import { test } from "node:test";
import { createRecentDiscoveries } from "../../src/broker/recent-discoveries.ts";

test("a discovery is reused for a moment, unless it may depend on who asked", async () => {
  let time = 0;
  let asked = 0;
  const warnings = [];
  const recent = createRecentDiscoveries(1, () => time);
  async function timesAsked(site, { code = "unreachable", fresh = false } = {}) {
    await recent({ sites: [site] }, { fresh, warn: (warning) => warnings.push(warning) }, async (warn) => {
      asked++;
      warn({ code: "stale", message: site });
      return { targets: [{}], failures: [{ code }] };
    });
    return asked;
  }

  assert.deepEqual([await timesAsked("a"), await timesAsked("a"), warnings.length], [1, 1, 2]);
  assert.equal(await timesAsked("a", { fresh: true }), 2);
  time = 1;
  assert.equal(await timesAsked("a"), 3);
  assert.deepEqual([await timesAsked("b", { code: "credentials" }), await timesAsked("b")], [4, 5]);
});
