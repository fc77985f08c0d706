import assert from "node:assert/strict";
import { test } from "node:test";
import { createAttention } from "../../src/serve/attention.ts";

test("an owner who looks is due a round: less often as time goes by, and not once they have left", () => {
  let time = 1000;
  const attention = createAttention(() => time);
  function roundsIn(seconds, operation) {
    let rounds = 0;
    for (const end = time + seconds; time < end; time += 2) {
      attention.notice("ann", operation);
      rounds += attention.dueOwners().length;
    }
    return rounds;
  }
  assert.deepEqual([roundsIn(20, "account"), roundsIn(100, "tesGet")], [0, 50]);
  roundsIn(1000, "progress");
  assert.ok(roundsIn(100, "progress") <= 5);
  attention.notice("ann", "tesCreate");
  assert.equal(roundsIn(20, "tesGet"), 10);
  roundsIn(32, "account");
  assert.equal(roundsIn(100, "account"), 0);
});
