import assert from "node:assert/strict";
import { test } from "node:test";
import { patiently, retryAfterOf } from "../../src/io/net/retry.ts";

async function triesFor(replies, patience = {}) {
  let tries = 0;
  const send = async () => {
    const [status, wait] = replies[tries++] ?? [200];
    return { status, headers: { "retry-after": wait }, discard: async () => {} };
  };
  const { status } = await patiently(send, { isRepeatable: false, seconds: 10, ...patience });
  return [status, tries];
}

test("a busy server is asked again, and a faulty one only what does no harm", async () => {
  assert.deepEqual(
    await triesFor([
      [429, "0"],
      [503, "0"],
      [429, "0"],
      [429, "0"],
    ]),
    [200, 5],
  );
  assert.deepEqual(await triesFor([[502]]), [502, 1]);
  assert.deepEqual(await triesFor([[502], [500], [504]], { isRepeatable: true }), [504, 3]);
  assert.deepEqual(await triesFor([[403, "0"]], { isRepeatable: true }), [403, 1]);
});

test("a wait that is too long is not begun, and one can be broken off", async () => {
  assert.deepEqual(await triesFor([[429, "3600"]]), [429, 1]);
  await assert.rejects(triesFor([[429, "9"]], { signal: AbortSignal.abort(new Error("stop")) }), /stop/);
});

test("Retry-After is seconds, or a date by the server's clock", () => {
  const date = "Wed, 01 Jan 2020 00:00:00 GMT";
  const waits = ["7", "Wed, 01 Jan 2020 00:01:00 GMT", "Tue, 31 Dec 2019 00:00:00 GMT", "-1", "soon", undefined];
  assert.deepEqual(
    waits.map((wait) => retryAfterOf({ headers: { date, "retry-after": wait } })),
    [7, 60, 0, undefined, undefined, undefined],
  );
});
