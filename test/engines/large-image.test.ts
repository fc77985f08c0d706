import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { shell } from "../support/tes.ts";
import { tesOnGrid } from "../support/tes-grid.ts";

const SITES = ["ce2", "ce3"];
const IMAGE_BYTES = 200 * 2 ** 20;

const sentTo = (site) => Number(readFileSync(`/sys/class/net/${site}/statistics/tx_bytes`, "utf8"));

test("a 200 MB image that 30 tasks use goes to each site once", async (t) => {
  const { tes } = await tesOnGrid(t, {}, { sites: SITES, imageFiles: { ballast: randomBytes(IMAGE_BYTES) } });
  const before = SITES.map(sentTo);
  const ids = await Promise.all(Array.from({ length: 30 }, () => tes.create({ executors: [shell("cat /mark")] })));
  const used = new Set();
  for (const id of ids) {
    const { state, log } = await tes.until(id);
    assert.deepEqual([state, log.logs[0]?.stdout], ["COMPLETE", "tools\n"], JSON.stringify(log));
    used.add(log.metadata.site);
  }
  const copies = SITES.map((site, index) => (sentTo(site) - before[index]) / IMAGE_BYTES);
  t.diagnostic(`copies sent: ${copies.map((each) => each.toFixed(2))}`);
  assert.deepEqual([used.size, ...copies.map(Math.round)], [2, 1, 1]);
});
