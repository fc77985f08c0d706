import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { openSqlite } from "../../src/io/disk/sqlite.ts";
import { BrokerError } from "../../src/model/errors.ts";
import { loadPolicy } from "../../src/policy/catalogue.ts";
import { sealBundle, verifyBundle } from "../../src/policy/channels/envelope.ts";
import { generateSigningKey } from "../../src/policy/channels/keys.ts";
import { subscribedPolicies, subscribedPolicy, subscribedTaskTypes } from "../../src/policy/channels/subscribed.ts";
import { listChannels, pinChannel, subscribe, unsubscribe } from "../../src/policy/channels/subscriptions.ts";
import { temporaryFolder } from "../support/files.ts";
import { eventually } from "../support/programs.ts";
import { bundleOf, NOW, subscribedMember } from "./channel.ts";

test("an update arrives with the next use of the policy", async (t) => {
  const member = await subscribedMember(t);
  member.serve(2, { taskTypes: [{ name: "sim", seconds: 60, match: { executable: "sim" } }] });
  const expected = {
    name: "atlas/fast",
    source: "// version 2",
    parameters: { weight: 2 },
    version: 2,
    isDefault: true,
  };
  assert.deepEqual(await member.policy("FAST"), expected);
  assert.deepEqual(await subscribedPolicy("ATLAS", undefined, member.context), expected);
  assert.deepEqual(await subscribedPolicies(member.context.home), [expected]);
  assert.deepEqual(await subscribedTaskTypes(member.context.home), [
    { vo: "atlas", type: { name: "sim", seconds: 60, match: { executable: "sim" } } },
  ]);
  assert.deepEqual(member.warnings, []);
});

test("half of a VO policy's name is answered with the whole", async (t) => {
  const { context } = await subscribedMember(t);
  for (const half of ["ATLAS", "fast"]) {
    await assert.rejects(loadPolicy(half, context), { code: "not-found", suggestion: "write atlas/fast" });
  }
  await assert.rejects(loadPolicy("nothing-like-it", context), { suggestion: /^the policies are .*atlas\/fast$/ });
});

test("a long-running broker asks only every recheckSeconds", async (t) => {
  const member = await subscribedMember(t);
  member.serve(2);
  assert.equal((await member.policy("fast", { recheckSeconds: 10 })).version, 1);
  member.time += 10;
  assert.equal((await member.policy("fast", { recheckSeconds: 10 })).version, 2);
  assert.equal(member.requests, 2);
});

const edited = (member, edit) => {
  member.serve(3);
  member.served = edit(member.served);
};
const REFUSALS = {
  tampered: [
    (member) => edited(member, (text) => text.replace("// version", "// Version")),
    /signature does not match/,
  ],
  "signed by a stranger": [(member) => member.serve(3, {}, generateSigningKey()), /signature does not match/],
  replayed: [(member) => member.serve(1), /version 1, a replay/],
  "changed under one version": [(member) => member.serve(2, { policies: [], default: undefined }), /differs from/],
  expired: [(member) => member.serve(3, { expiresAt: NOW - 60 }), /expired 1 min ago/],
  "of another VO": [(member) => member.serve(3, { vo: "cms" }), /of cms, not atlas/],
  oversized: [(member) => edited(member, (text) => text + " ".repeat(2 ** 20)), /larger than 1 MB/],
  "cut off": [(member) => edited(member, (text) => text.slice(0, 200)), /not valid JSON/],
  "of a newer format": [(member) => edited(member, () => '{"format":2}'), /format 2.*upgrade arcbroker/],
  "escaping by a policy's name": [
    (member) => member.serve(3, { default: undefined, policies: [{ name: "../../x", script: "", parameters: {} }] }),
    /policies.0.name: a name has/,
  ],
  "escaping by a task type's name": [(member) => member.serve(3, { taskTypes: [{ name: "/tmp/x" }] }), /a name has/],
  "escaping by the VO's name": [(member) => member.serve(3, { vo: ".." }), /vo: a name has/],
  "nested too deep": [
    (member) => member.serve(3, { taskTypes: [{ name: "x", deep: JSON.parse(`${"[".repeat(50)}${"]".repeat(50)}`) }] }),
    /nested at most 20/,
  ],
  gone: [(member) => edited(member, () => (reply) => reply.writeHead(404).end()), /answered 404/],
};

for (const [kind, [spoil, reason]] of Object.entries(REFUSALS)) {
  test(`a bundle that is ${kind} leaves the last good one in force`, async (t) => {
    const member = await subscribedMember(t);
    member.serve(2);
    await member.update();
    spoil(member);
    await assert.rejects(member.update(), reason);
    assert.equal((await member.policy("fast")).source, "// version 2");
    assert.match(member.warnings.join(), /going on with version 2 of atlas/);
    assert.deepEqual(readdirSync(member.context.home), ["channels.db"]);
    member.serve(3);
    assert.equal((await member.policy("fast")).version, 3);
  });
}

test("a silent server costs one deadline, and is then left alone for a while", async (t) => {
  const member = await subscribedMember(t, { deadlineSeconds: 0.2 });
  member.served = (reply) => reply.write("{");
  assert.equal((await member.policy()).version, 1);
  assert.equal((await member.policy()).version, 1);
  assert.equal(member.warnings.length, 1);
  assert.match(member.warnings[0], /did not answer in 0.2 s/);
  member.time += 120;
  await member.policy();
  assert.equal(member.warnings.length, 2);
});

test("past its expiry, the last good bundle serves with a warning", async (t) => {
  const member = await subscribedMember(t);
  member.time += 1000 + 3600;
  assert.equal((await member.policy()).version, 1);
  assert.match(member.warnings.at(-1), /version 1 of atlas expired 1 h ago/);
});

test("an update that is overtaken does not undo the newer one", async (t) => {
  const member = await subscribedMember(t);
  const held = [];
  member.served = (reply) => held.push(reply);
  const slow = member.policy();
  const heldReply = await eventually(() => held[0], { everyMs: 5 });
  member.serve(3);
  await member.update();
  heldReply.end(sealBundle(bundleOf(2), member.key));
  assert.equal((await slow).version, 3);
  assert.deepEqual(member.warnings, []);
});

test("members follow rotations that they missed, and then refuse the old keys", async (t) => {
  const member = await subscribedMember(t);
  const second = generateSigningKey(member.key);
  const third = generateSigningKey(second);
  member.serve(2, {}, third);
  assert.equal((await member.update()).key, third.publicKey);

  const thiefsKey = generateSigningKey(second);
  const stranger = generateSigningKey(generateSigningKey());
  const forged = { ...stranger, rotations: [{ ...stranger.rotations[0], from: third.publicKey }] };
  for (const key of [member.key, second, thiefsKey, forged]) {
    member.serve(3, {}, key);
    await assert.rejects(member.update(), /signature does not match/);
  }
});

test("pinning and rolling back", async (t) => {
  const member = await subscribedMember(t);
  const pin = async (wanted) => (await pinChannel(member.context.home, "atlas", wanted)).bundle.version;
  await assert.rejects(pin("previous"), /no version before 1 of atlas/);
  assert.equal(await pin("current"), 1);
  for (let version = 2; version <= 13; version++) {
    member.serve(version);
    await member.update();
  }
  const { requests } = member;
  assert.equal((await member.policy()).version, 1);
  assert.equal(member.requests, requests, "a pinned channel needs no network");
  await assert.rejects(pin(3), /only 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 1/);
  assert.deepEqual([await pin("none"), await pin("previous"), await pin("previous"), await pin(5)], [13, 12, 11, 5]);
  member.serve(6);
  await assert.rejects(member.update(), /a replay/);
});

test("subscribing again keeps the guards; unsubscribing drops them", async (t) => {
  const member = await subscribedMember(t);
  const again = ({ publicKey }) => subscribe({ address: `${member.address}/moved/`, key: publicKey }, member.context);
  member.serve(2);
  assert.equal((await again(member.key)).url, `${member.address}/moved/bundle.json`);
  member.serve(1);
  await assert.rejects(again(member.key), /a replay/);

  const stranger = generateSigningKey();
  member.serve(1, {}, stranger);
  await assert.rejects(again(member.key), /signature does not match/);
  await assert.rejects(again(stranger), /already subscribe to atlas, under another key/);
  await unsubscribe(member.context.home, "atlas");
  assert.deepEqual((await again(stranger)).versions, [1]);
});

test("unknown names get a suggestion, and a user with no channels gets no file", async (t) => {
  const member = await subscribedMember(t);
  await assert.rejects(member.policy("fats"), { code: "not-found", suggestion: 'did you mean "fast"?' });
  await assert.rejects(subscribedPolicy("altas", "fast", member.context), { suggestion: 'did you mean "atlas"?' });
  member.serve(2, { default: undefined });
  await assert.rejects(member.policy(), /has no default policy/);

  const home = temporaryFolder(t);
  await assert.rejects(subscribedPolicy("atlas", "fast", { ...member.context, home }), /do not subscribe/);
  assert.deepEqual([await listChannels(home), readdirSync(home)], [[], []]);
});

test("a newer arcbroker's store is refused", async (t) => {
  const { context } = await subscribedMember(t);
  const database = await openSqlite(join(context.home, "channels.db"));
  database.script("PRAGMA user_version = 99");
  database.close();
  await assert.rejects(listChannels(context.home), /written by a newer arcbroker/);
});

test("no edit of a bundle's file changes what it says", () => {
  const first = generateSigningKey();
  const text = sealBundle(bundleOf(1), generateSigningKey(first));
  const holds = (at, cut, added) => {
    try {
      const { payload } = verifyBundle(text.slice(0, at) + added + text.slice(at + cut), first.publicKey);
      return payload === JSON.stringify(bundleOf(1));
    } catch (error) {
      return error instanceof BrokerError;
    }
  };
  assert.deepEqual(verifyBundle(text, first.publicKey).bundle, bundleOf(1));
  fc.assert(fc.property(fc.nat(text.length), fc.nat(3), fc.string({ maxLength: 3 }), holds), {
    seed: 1,
    numRuns: 1000,
  });
});
