import assert from "node:assert/strict";
import { test } from "node:test";
import * as v from "valibot";
import { validate } from "../../src/io/text/validate.ts";

const monitor = (type, entries) => v.strictObject({ type: v.literal(type), ...entries });
const schema = v.strictObject({
  policy: v.optional(v.string()),
  local: v.optional(v.record(v.string(), v.strictObject({ slots: v.optional(v.number()) }))),
  monitors: v.optional(
    v.array(v.variant("type", [monitor("a", { maxAge: v.optional(v.number()) }), monitor("b", {})])),
  ),
});

for (const [data, key, suggestion] of [
  [{ Policy: "x" }, "Policy", 'did you mean "policy"?'],
  [{ local: { laptop: { slot: 2 } } }, "local.laptop.slot", 'did you mean "slots"?'],
  [{ monitors: [{ type: "a", max_age: 1 }] }, "monitors.0.max_age", 'did you mean "maxAge"?'],
  [{ monitors: [{ type: "b", maxAge: 1 }] }, "monitors.0.maxAge", undefined],
  [{ slots: 2 }, "slots", undefined],
]) {
  test(`the unknown key ${key} gets ${suggestion ?? "no suggestion"}`, () => {
    assert.throws(() => validate(schema, data), { message: `unknown key ${key}`, suggestion });
  });
}
