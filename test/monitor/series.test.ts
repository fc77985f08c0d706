import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { forecast } from "../../src/monitor/forecast.ts";
import { parseSeries } from "../../src/monitor/readers/series.ts";
import { temporaryFolder } from "../support/files.ts";
import { readMonitor } from "../support/monitoring.ts";

const T = 1_800_000_000;
const samplesOf = (values) => values.map((value, i) => [T + i, value]);

test("a series reads alike however it was saved", () => {
  for (const text of [
    `${T} 93.5\n${T + 1} 90`,
    `# Mbit/s\r\n\r\n  ${T}\t93.5 # first\r\n${T + 1}.0   9e1\r\n`,
    `${T - 1} NaN\n${T} 93.5\n${T + 1} 90\n${T + 2} n/a\n${T + 3}`,
    `time,value\r${T},93.5\r${T + 1}, 90\r,\r`,
    `"time";"value"\n"${T}";"93.5";\n${T + 1} ; 90`,
    `Time Measure\n${T} 93.5 91.2 0.4 bandwidthTcp a b\n${T + 1} 90 92.0 0.5 bandwidthTcp a b`,
  ]) {
    assert.deepEqual(parseSeries(text), samplesOf([93.5, 90]), text);
  }
});

test("an ambiguous line is refused by its number", () => {
  for (const [line, reason] of [
    [`${T} 93,5`, /line 2: "93,5" is not a number/],
    [`${T};93,5`, /"93,5" is not a number/],
    [`${T},93,5`, /may be one number or two/],
    [`${T}000 93.5`, /not a time in seconds/],
    ["2027-01-15 08:00 93.5", /not a time in seconds/],
    [`93.5 ${T}`, /not a time in seconds/],
  ]) {
    assert.throws(() => parseSeries(`${T} 1\n${line}`), reason);
  }
});

test("several series in one file are never mixed", () => {
  const text = `${T} 1 avail a\n${T + 1} 2\n${T} 50 avail b\n${T + 2} 3 avail a`;
  assert.deepEqual(parseSeries(text, "avail a"), samplesOf([1, 2, 3]));
  assert.throws(() => parseSeries(text), /several series, among them "avail a", "avail b"/);
});

test("series come from files and commands, and one that fails leaves the others", async (t) => {
  const home = temporaryFolder(t, { "a.txt": `\uFEFF${T - 5} 4\n${T - 9} 4\n` });
  const sites = {
    a: "a.txt",
    b: { command: ["printf", "%s %s", `${T}`, "7 ;$(no-shell)"] },
    c: { command: ["sh", "-c", "echo no memory host >&2; exit 3"] },
    d: "absent.txt",
  };
  const monitor = { type: "series", figure: "bandwidthMbps", scale: 8, sites };
  const { values, times, warnings } = await readMonitor(monitor, { home, now: () => T });
  assert.deepEqual(values, { a: { bandwidthMbps: 32 }, b: { bandwidthMbps: 56 } });
  assert.equal(times.a.bandwidthMbps, T - 5);
  assert.match(warnings.sort().join("\n"), /\(c\): sh failed: no memory host\n.*\(d\): .*absent.txt does not exist/);
});

test("the forecast suits the series", () => {
  const next = (values) => forecast(samplesOf(values));
  assert.equal(next([]), undefined);
  assert.deepEqual(next([5]), { value: 5, measuredAt: T, predictor: "last value" });
  assert.equal(next([10, 20, 30, 40, 50, 60]).value, 60, "a trend is followed");
  assert.equal(next([90, 90, 90, 5, 90, 90, 90, 5, 90, 90, 5]).value, 90, "dips are ignored");
  assert.equal(next([...Array(30).fill(900), 20]).value, 20, "a steady link that is throttled is believed at once");
  const noisy = next(Array.from({ length: 40 }, (_, i) => (i % 2 ? 120 : 80)));
  assert.ok(Math.abs(noisy.value - 100) < 5, `noise is averaged out: ${noisy.value}`);
});

test("a forecast lies within the series' range, whatever the order of its lines", () => {
  const values = fc.array(fc.double({ min: 0, max: 1e6, noNaN: true }), { minLength: 1, maxLength: 80 });
  fc.assert(
    fc.property(values, (values) => {
      const lines = samplesOf(values).map((sample) => sample.join(" "));
      const next = forecast(parseSeries(lines.toReversed().join("\n")));
      assert.deepEqual(next, forecast(samplesOf(values)));
      assert.ok(next.value >= Math.min(...values) - 1e-6 && next.value <= Math.max(...values) + 1e-6);
    }),
    { seed: 1 },
  );
});
