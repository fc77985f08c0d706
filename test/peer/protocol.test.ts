import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { checkSettings } from "../../src/broker/settings.ts";
import { BrokerError } from "../../src/model/errors.ts";
import { readMessage } from "../../src/peer/protocol/messages.ts";
import { answerProposal, mirrored, negotiate } from "../../src/peer/protocol/negotiation.ts";

const SEEDED = { seed: 7, numRuns: 1000 };
const small = fc.integer({ min: 1, max: 12 });
const limits = (amount) =>
  fc.record({ jobs: amount, inputBytes: amount, wallSeconds: amount }, { noNullPrototype: true });
const stances = fc.record({
  role: fc.constantFrom("consumer", "provider", "peer"),
  heartbeatSeconds: fc
    .tuple(small, small, small)
    .map((three) => three.toSorted((a, b) => a - b))
    .map(([least, preferred, most]) => ({ least, preferred, most })),
  authentications: fc.constantFrom(["token"], ["signature"], ["signature", "token"]),
  givesAtMost: limits(fc.integer({ min: 3, max: 30 })),
  getsAtLeast: limits(fc.integer({ min: 1, max: 6 })),
});

const covers = (more, less) => Object.keys(less).every((name) => more[name] >= less[name]);
const consumesFrom = (a, b) => a.role !== "provider" && b.role !== "consumer";

function areCompatible(a, b) {
  const flows = [
    [a, b],
    [b, a],
  ].filter(([consumer, provider]) => consumesFrom(consumer, provider));
  return (
    flows.length > 0 &&
    flows.every(([consumer, provider]) => covers(provider.givesAtMost, consumer.getsAtLeast)) &&
    a.heartbeatSeconds.least <= b.heartbeatSeconds.most &&
    b.heartbeatSeconds.least <= a.heartbeatSeconds.most &&
    a.authentications.some((kind) => b.authentications.includes(kind))
  );
}

function assertSuits(terms, stance, other) {
  assert.equal(terms.role !== "provider", consumesFrom(stance, other));
  assert.ok(
    stance.heartbeatSeconds.least <= terms.heartbeatSeconds && terms.heartbeatSeconds <= stance.heartbeatSeconds.most,
  );
  assert.ok(stance.authentications.includes(terms.authentication));
  if (terms.role !== "consumer") assert.ok(covers(stance.givesAtMost, terms.gives));
  if (terms.role !== "provider") assert.ok(covers(terms.gets, stance.getsAtLeast));
}

test("two brokers agree exactly when they can, within the rounds, on terms that suit both", async () => {
  let agreements = 0;
  const property = fc.asyncProperty(stances, stances, fc.integer({ min: 1, max: 5 }), async (opener, other, rounds) => {
    let used = 0;
    const { terms, refusal } = await negotiate(opener, rounds, (proposal, round) => {
      assert.equal(round, ++used);
      return answerProposal(other, proposal);
    });
    assert.ok(used <= rounds);
    if (rounds > 1) assert.equal(terms !== undefined, areCompatible(opener, other));
    if (!terms) return assert.match(refusal, /proposed, .* in answer|each would be the other's/);
    agreements++;
    assertSuits(terms, opener, other);
    assertSuits(mirrored(terms), other, opener);
  });
  await fc.assert(property, SEEDED);
  assert.ok(agreements > 100);
});

const LIMITS = { jobs: 10, inputBytes: 1024, wallSeconds: 60 };
const stance = (role, least, preferred, most) => ({
  role,
  heartbeatSeconds: { least, preferred, most },
  authentications: ["token"],
  givesAtMost: LIMITS,
  getsAtLeast: { ...LIMITS, jobs: 1 },
});
const between = (opener, other, rounds) => negotiate(opener, rounds, (terms) => answerProposal(other, terms));

test("a counter-proposal is taken up, unless the rounds are over", async () => {
  const [opener, other] = [stance("peer", 5, 10, 60), stance("provider", 20, 30, 90)];
  const { terms } = await between(opener, other, 2);
  assert.deepEqual([terms.role, terms.heartbeatSeconds, terms.gets], ["consumer", 20, LIMITS]);
  assert.match((await between(opener, other, 1)).refusal, /^no agreement in 1 round: the role of peer proposed/);
});

test("a refusal gives each side's last word", async () => {
  assert.deepEqual(await between(stance("consumer", 5, 10, 60), stance("provider", 90, 90, 90), 9), {
    refusal: "a heartbeat every 60 s proposed, a heartbeat every 90 s in answer",
  });
});

test("a peer that never settles cannot keep the opener past its rounds", async () => {
  let asked = 0;
  const fickle = (terms) => ({ verdict: "counter", terms: { ...mirrored(terms), heartbeatSeconds: 20 + ++asked } });
  assert.match((await negotiate(stance("peer", 5, 10, 60), 3, fickle)).refusal, /^no agreement in 3 rounds/);
  assert.equal(asked, 3);
});

test("a message of another version is refused, and unknown fields are ignored", () => {
  assert.throws(() => readMessage({ version: 2, type: "heartbeat" }), {
    code: "unsupported",
    message: /version 1 .* not 2/,
  });
  assert.deepEqual(readMessage({ version: 1, type: "heartbeat", later: true }), { type: "heartbeat" });
  assert.throws(() => readMessage({ version: 1, type: "cancelJob", ids: ["../x"] }), {
    message: /not the ID of a job/,
  });
});

test("any document is a message or a BrokerError", () => {
  const type = fc.constantFrom("openConn", "notifyConn", "sendResourceData", "submitJob", "queryJob", "cancelJob");
  const fields = fc.dictionary(
    fc.constantFrom("terms", "ids", "phase", "about", "jobs", "offers", "id"),
    fc.jsonValue(),
  );
  const plausible = fc.tuple(type, fields).map(([name, rest]) => ({ version: 1, type: name, ...rest }));
  const property = fc.property(fc.oneof(fc.jsonValue(), plausible), (document) => {
    try {
      assert.equal(readMessage(document).type, document.type);
    } catch (error) {
      assert.ok(error instanceof BrokerError);
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 300 });
});

test("the settings allow plain HTTP on loopback alone, and need a secret", () => {
  const check = (fields) =>
    checkSettings({ peers: { beta: { role: "provider", tokenFile: "t", ...fields } } }).peers.beta;
  assert.equal(check({ url: "HTTP://LocalHost:8470/" }).url, "http://localhost:8470");
  assert.equal(check({ url: "https://beta.example" }).url, "https://beta.example");
  for (const url of ["http://beta.example", "http://127.0.0.1.example", "https://u:p@beta.example", "beta.example"]) {
    assert.throws(() => check({ url }), { message: /^peers.beta.url: expected https/ });
  }
  assert.throws(() => check({}), { message: /needs a url/ });
  assert.throws(() => check({ role: "consumer", tokenFile: undefined }), { message: /give a tokenFile/ });
  assert.throws(() => check({ role: "consumer", heartbeat: 5, minHeartbeat: "1 min" }), {
    message: /must lie between/,
  });
});
