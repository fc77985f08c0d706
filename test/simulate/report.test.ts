import assert from "node:assert/strict";
import { test } from "node:test";
import { lineChart } from "../../src/io/pages/chart.ts";
import { answerOf } from "../../src/simulate/report/answer.ts";
import { renderReport } from "../../src/simulate/report/report.ts";
import { simulate } from "../../src/simulate/simulate.ts";
import { scenarioOf } from "./scenarios.ts";

const result = (policy, meanWaitSeconds, runSeconds, fields = { run: {} }) => ({
  policy,
  metrics: { meanWaitSeconds, meanTurnaroundSeconds: meanWaitSeconds + runSeconds },
  ...fields,
});

test("the answer names the winner, the margin and the reason, and the lower bound never wins", () => {
  assert.equal(
    answerOf([result("lower-bound", 0, 300, {}), result("slow", 900, 300), result("quick", 120, 480)]),
    "quick finishes jobs soonest, in 10 min on average: 50 % sooner than slow, the next best, because its jobs wait " +
      "13 min less, although they run 3 min longer, on slower sites. No policy could do better than 5 min, the lower bound.",
  );
  assert.match(
    answerOf([result("a", 60, 600), result("b", 60, 300)]),
    /^b .* because its jobs run 5 min less, on faster sites\.$/,
  );
  assert.match(answerOf([result("a", 60, 600), result("b", 61, 600)]), /^a and b finish jobs equally soon/);
  assert.match(answerOf([result("a", 60, 600, { run: {}, isClairvoyant: true })]), /waits 1 min\. It was told/);
});

test("the page has one scale for all policies, says how it was made, and draws no empty chart", async () => {
  const scenario = scenarioOf([[1], [30, 50]], Array(20).fill([0, 600]));
  const render = async (...policies) =>
    renderReport("x", scenario, await simulate(scenario, policies, { home: "/nonexistent", seed: 7 }), { seed: 7 });
  const page = await render("arc-benchmark", "best-suitable", "es-classic");
  const scales = [...page.matchAll(/aria-label="Requested against.*?<\/figure>/g)].map(([chart]) =>
    chart.match(/<text.*?<\/text>/g).join(),
  );
  assert.deepEqual([scales.length, new Set(scales).size], [3, 1]);
  assert.match(page, /--seed 7.*true run time: es-classic\..*<td>b<\/td><td>30<\/td><td>50 %/s);
  assert.doesNotMatch(await render("lower-bound"), /<svg|NaN/);
});

test("many series with long names can each be told apart", () => {
  const series = Array.from({ length: 20 }, (_, index) => ({ name: `${"x".repeat(90)}${index}`, values: [0, 1] }));
  const chart = lineChart("", { title: "", ticks: [] }, series, 1);
  assert.equal(new Set(chart.match(/<polyline.*?>/g)).size, 20);
  assert.equal(new Set(chart.match(/>x+…x+\d+</g)).size, 20);
});
