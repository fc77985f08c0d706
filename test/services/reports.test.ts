import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { machines, traceText } from "../predict/support.ts";
import { openPage } from "../support/browser.ts";
import { ROOT } from "../support/files.ts";
import { needsPrograms } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";

const PHONE = { width: 390, height: 800 };
const A4_TEXT = { width: 718, height: 1047 };

const platform = JSON.stringify(machines([20, 20, 20])).replace(/"m(\d)"/g, '"node$1.cluster.example.org"');
const files = { "hosts.json": platform, run: traceText(...Array(32).fill("compute 1e7; allreduce 1000 0 0")) };
const REPORTS = {
  simulator: {
    args: ["simulate", join(ROOT, "examples/scenario.json"), "--policy", "random,best-suitable,lower-bound"],
    answer: /finishes jobs soonest.* % sooner than .*, because/,
    deciding: ["Mean turnaround", "Against the best"],
  },
  prediction: {
    args: ["predict", "--trace", "run", "--platform", "hosts.json"],
    answer: /^The fastest of \d+ candidates is .* in all/,
    deciding: ["Time", "Longer by"],
  },
};

const boxesOf = (page, selector) =>
  page.locator(selector).evaluateAll((all) => all.map((one) => one.getBoundingClientRect().toJSON()));

for (const [name, { args, answer, deciding }] of Object.entries(REPORTS)) {
  test(`the ${name}'s report reads on a phone, in the dark and on paper`, needsPrograms("chromium"), async (t) => {
    const user = shellUser(t, { files });
    assert.equal((await user.run("arcbroker", ...args, "--report", "report.html")).status, 0);
    const { page } = await openPage(t, `file://${user.path("report.html")}`, { viewport: PHONE, colorScheme: "dark" });
    const chartColour = () =>
      page
        .locator("svg text")
        .first()
        .evaluate((text) => getComputedStyle(text).fill);

    assert.match(await page.locator("h1 + p").textContent(), answer);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width);
    const [table] = await boxesOf(page, "table");
    for (const heading of deciding) {
      const [{ right }] = await boxesOf(page, `th:text-is("${heading}")`);
      assert.ok(right <= table.right, `${heading} is off the screen`);
    }
    assert.ok(Math.min(...(await boxesOf(page, "svg text")).map(({ height }) => height)) >= 12);
    assert.equal(await chartColour(), "rgb(255, 255, 255)");

    await page.emulateMedia({ media: "print" });
    await page.setViewportSize(A4_TEXT);
    assert.equal(await chartColour(), "rgb(0, 0, 0)");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), A4_TEXT.width);
    // A figure is kept on one sheet with its caption only if it fits there.
    assert.ok(Math.max(...(await boxesOf(page, "figure")).map(({ height }) => height)) < A4_TEXT.height);
  });
}
