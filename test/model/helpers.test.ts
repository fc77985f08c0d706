import assert from "node:assert/strict";
import { test } from "node:test";
import { didYouMean } from "../../src/io/text/suggest.ts";
import { chunksOf, keepRecent, median, sortedBy } from "../../src/model/collections.ts";
import { formatBytes, formatDuration } from "../../src/model/format.ts";
import { createJob, requestedSecondsOf } from "../../src/model/job.ts";

test("the median is by number, and halfway between the middle two of an even count", () => {
  assert.deepEqual([[10, 9, 100], [4, 1, 2, 100], []].map(median), [10, 3, Number.NaN]);
});

test("a bounded map drops the entry that was set longest ago", () => {
  const map = new Map();
  for (const key of "abac") keepRecent(map, key, key, 2);
  assert.deepEqual([...map.keys()], ["a", "c"]);
});

test("chunks lose nothing, and sorting ignores the locale", () => {
  assert.deepEqual(chunksOf([1, 2, 3], 2), [[1, 2], [3]]);
  assert.deepEqual(sortedBy(["b", "a", "B"], String), ["B", "a", "b"]);
});

test("rounding carries over into the next unit", () => {
  assert.deepEqual([59.6, 3599.6, 5400, 86_399].map(formatDuration), ["1 min", "1 h", "1 h 30 min", "1 d"]);
  assert.deepEqual([0, 1023, 1536, 2 ** 50].map(formatBytes), ["0 B", "1023 B", "1.5 kB", "1024 TB"]);
});

test("a job requests its wall time, or else its CPU time on each core", () => {
  const jobs = [{ wallSeconds: 5, cpuSeconds: 80 }, { cpuSecondsPerCore: 7 }, { cpuSeconds: 80, cores: 4 }, {}];
  assert.deepEqual(jobs.map(createJob).map(requestedSecondsOf), [5, 7, 20, undefined]);
});

test("a slip gets a suggestion, and another word gets none", () => {
  const suggest = (typed) => didYouMean(typed, ["stdout", "stderr"]);
  assert.deepEqual(["STDUOT", "memory"].map(suggest), ['did you mean "stdout"?', undefined]);
});
