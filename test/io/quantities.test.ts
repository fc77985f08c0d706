import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import * as v from "valibot";
import { durationSchema, parseDuration, parseInstant, parseSize, sizeSchema } from "../../src/io/text/quantities.ts";
import { validate } from "../../src/io/text/validate.ts";
import { refusal, SEEDED } from "../support/describing.ts";
import { survives } from "../support/fuzz.ts";

test("every spelling of an hour and a half is 5400 s", () => {
  const spellings = ["90", " 90.0 ", "1.5h", "1.5 Hours", "1h30", "1h30m", "1 hour, 30 minutes", "1 hr and 30 min."];
  for (const text of [...spellings, "01:30:00", "0-1:30:00", "PT90M", "pt1.5h", "PT1H30M", "5400s", "90\u00a0min"]) {
    assert.equal(parseDuration(text, 60), 5400, text);
  }
});

test("long and short units are what they say", () => {
  const days = {
    "1 week 2": 9,
    "2 months": 60,
    "1 year": 365,
    P1M: 30,
    P1W: 7,
    "2-12:00:00": 2.5,
    "1 day, 12:00:00": 1.5,
  };
  for (const [text, expected] of Object.entries(days)) assert.equal(parseDuration(text), expected * 86400, text);
  assert.equal(parseDuration("250 ms"), 0.25);
  assert.equal(parseDuration("P1DT1M"), 86460);
});

test("what is no duration, or could be two, is refused", async () => {
  for (const text of [
    "",
    "forever",
    "-5",
    "1 30",
    "1,5h",
    "1,500",
    "1h 1,5m",
    "P",
    "PT",
    "1e3",
    "5 parsecs",
    "1:75:00",
  ]) {
    assert.match(await refusal(() => parseDuration(text)), /is not a duration; write it like/, text);
  }
  assert.match(await refusal(() => parseDuration("1:30")), /hours and minutes or minutes and seconds/);
});

test("sizes count in powers of 1024", async () => {
  for (const text of ["2048", "2 GB", "2g", "2GiB", "2048 mb", "2 gigabytes", "2147483648 B", "2.0 Gi"]) {
    assert.equal(parseSize(text, 2 ** 20), 2 ** 31, text);
  }
  for (const text of ["", "2,000", "2 000", "-1", "2 XB", "lots"]) {
    assert.match(await refusal(() => parseSize(text)), /is not a size/, text);
  }
});

test("instants are read in ISO, compact and mail form", async () => {
  const instant = Date.UTC(2030, 0, 31, 18) / 1000;
  const zoned = ["2030-01-31T18:00:00Z", "20300131180000Z", "2030-01-31 20:00+02:00", "2030/01/31 18:00 UTC"];
  for (const text of [...zoned, "Thu, 31 Jan 2030 18:00:00 GMT"]) assert.equal(parseInstant(text), instant, text);
  const local = new Date(2030, 0, 31, 18).getTime() / 1000;
  for (const text of ["2030-01-31 18:00", "Thu Jan 31 18:00:00 2030"]) assert.equal(parseInstant(text), local, text);
  assert.equal(parseInstant("2030-01-31"), local - 18 * 3600);
  for (const text of ["01/02/2030", "2030-02-30", "2030-01-31 25:00", "soon", ""]) {
    assert.match(await refusal(() => parseInstant(text)), /is not a date and time/, text);
  }
});

test("settings take numbers or text, and a wrong one is named", async () => {
  const schema = v.object({ wait: durationSchema, size: sizeSchema });
  assert.deepEqual(validate(schema, { wait: "5 min", size: 10 }), { wait: 300, size: 10 });
  assert.deepEqual(validate(schema, { wait: 0.5, size: "1 kB" }), { wait: 0.5, size: 1024 });
  assert.match(await refusal(() => validate(schema, { wait: -1, size: 1 })), /^wait: "-1" is not a duration/);
});

test("any text gives a finite amount or an error", () => {
  const text = fc.string({ unit: fc.constantFrom(..."0123456789.,:- +hmsdwPTZgb") });
  const property = fc.asyncProperty(text, fc.constantFrom(parseDuration, parseSize, parseInstant), (input, parse) =>
    survives(() => assert.ok(Number.isFinite(parse(input)))),
  );
  return fc.assert(property, SEEDED);
});
