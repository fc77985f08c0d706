import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { mergeCopies } from "../../src/discover/merge.ts";
import { createBroker } from "../../src/index.ts";
import { createMatcher } from "../../src/match/match.ts";
import { createJob } from "../../src/model/job.ts";
import { createTarget } from "../../src/model/target.ts";
import { REPLIES } from "../../src/peer/protocol/messages.ts";
import { changesSince, editionOf, withChanges } from "../../src/peer/resources/editions.ts";
import { summarise } from "../../src/peer/resources/summary.ts";
import { notesOf } from "../../src/peer/state.ts";
import { createBrokers, link, offerLocal } from "../support/peers.ts";
import { eventually } from "../support/programs.ts";
import { scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";

const SEEDED = { seed: 7, numRuns: 300 };
const target = (site, fields = {}) =>
  createTarget({
    site,
    queue: "q",
    endpoint: "peer://beta",
    source: "peer://beta",
    fetchedAt: 1,
    via: ["beta"],
    ...fields,
  });
const maybe = (values) => fc.option(values, { nil: undefined });
const amount = maybe(fc.integer({ min: 1, max: 8 }));
const lists = fc
  .uniqueArray(fc.tuple(fc.constantFrom(..."abcdef"), amount, amount, amount, fc.subarray(["X", "Y"])), {
    selector: ([site]) => site,
  })
  .map((rows) =>
    rows.map(([site, totalSlots, maxWallSeconds, memoryMb, names]) =>
      target(site, {
        totalSlots,
        limits: { maxWallSeconds },
        nodeTypes: memoryMb ? [{ memoryMb, cores: 1 }] : [],
        runtimeEnvironments: names.map((name) => ({ name })),
      }),
    ),
  );

test("an increment turns its base into the new list, and nothing else into anything", () => {
  const property = fc.property(lists, lists, lists, (...three) => {
    const [base, next, other] = three.map(editionOf);
    const changes = changesSince(base, next);
    assert.deepEqual(withChanges(base, changes), next);
    assert.deepEqual(withChanges(other, changesSince(undefined, next)), next);
    if (other.edition !== base.edition) assert.equal(withChanges(other, changes), undefined);
    assert.deepEqual(changesSince(next, next).offers, []);
  });
  fc.assert(property, SEEDED);
});

test("a job that fits a queue fits its summary", () => {
  const property = fc.property(
    lists,
    amount,
    amount,
    amount,
    fc.subarray(["X", "Y"]),
    (offers, cores, wallSeconds, memoryMb, names) => {
      const runtimeEnvironments = names.map((name) => ({ name, operator: "=" }));
      const match = createMatcher(createJob({ cores, wallSeconds, memoryMb, runtimeEnvironments }), { now: 1 });
      if (offers.every(match)) return;
      assert.equal(match(target("beta", summarise(offers)[0])), undefined);
    },
  );
  fc.assert(property, { ...SEEDED, numRuns: 1500 });
});

test("a queue counts once, by its shortest route, also inside summaries", () => {
  const [one, two, three] = [1, 2, 4].map((totalSlots) => target(`ce${totalSlots}`, { totalSlots }));
  const direct = { ...one, via: undefined, endpoint: "https://ce1:443/arex", publishedAt: 0 };
  const far = { ...two, via: ["delta", "beta"], endpoint: "peer://delta", publishedAt: 9 };
  assert.deepEqual(mergeCopies([one, direct, far, two]), [direct, two]);

  const summaryAt = (name, offers) => target(name, summarise(offers.map((offer) => ({ ...offer, via: [name] })))[0]);
  const merged = mergeCopies([
    summaryAt("beta", [one, two]),
    summaryAt("delta", [one, two, three]),
    summaryAt("zeta", [three]),
    direct,
  ]);
  assert.deepEqual(
    merged.map(({ id, totalSlots }) => [id, totalSlots]),
    [
      ["ce1/q", 1],
      ["beta/all", 2],
      ["delta/all", 4],
    ],
  );
});

test("a provider sends increments, a full copy after a gap, and says what it is", async (t) => {
  const { alpha, beta } = await createBrokers(t, ["alpha", "beta"]);
  link(alpha, beta, {}, { url: undefined, quota: { wallTime: "1h" } });
  offerLocal(beta, { one: 1, two: 1 });
  beta.settings.peering.policy = "Random";
  await beta.serve();
  const { client } = (await alpha.network()).peers.get("beta");
  const ask = (have, detail = "detailed") =>
    client.send({ type: "requestResourceData", detail, have }, REPLIES.requestResourceData);

  const full = await ask();
  assert.deepEqual(
    full.offers.map(({ site, via, limits }) => [site, via, limits.maxWallSeconds]),
    [
      ["one@beta", ["beta"], 3600],
      ["two@beta", ["beta"], 3600],
    ],
  );
  assert.deepEqual(full.description, { policy: "Random", takesParallelJobs: false, jobCount: 0 });
  assert.equal((await ask(full.edition)).base, full.edition);
  const afterGap = await ask("one that was never sent");
  assert.deepEqual([afterGap.base, afterGap.offers.length], [undefined, 2]);
  const summary = await ask(afterGap.edition, "summary");
  assert.deepEqual(
    summary.offers.map(({ site, totalSlots }) => [site, totalSlots]),
    [["beta", 2]],
  );
  assert.deepEqual(summary.removed, ["one@beta/local", "two@beta/local"]);
});

test("pushed resources arrive unasked, and a gap brings a full copy", async (t) => {
  const { alpha, beta } = await createBrokers(t, ["alpha", "beta"]);
  // The consumer asks once, and would not ask again for hours.
  link(alpha, beta, { updates: "push", refresh: "1h" });
  offerLocal(beta, { one: 1, two: 2 });
  await beta.serve();
  await alpha.serve();
  await alpha.sees("beta", ({ provider }) => provider?.slots === 3);

  const { database, peers } = await alpha.network();
  await peers
    .get("beta")
    .client.send({ type: "requestResourceData", detail: "detailed", pushSeconds: 0.2 }, REPLIES.done);
  notesOf(database, "offers").set("beta", { edition: "lost", offers: [] });
  notesOf(database, "receipt").set("beta", { ...peers.get("beta").copy.receipt(), edition: "lost" });
  await eventually(() => peers.get("beta").copy.targets().length === 2);
});

test("a consumer with no credential ranks and uses the ARC site of its provider", async (t) => {
  const { alpha, beta } = await createBrokers(t, ["alpha", "beta"]);
  const arex = await startScriptedArex(t);
  const user = scriptedUser(t);
  link(alpha, beta, {}, { url: undefined });
  Object.assign(beta.env, user.environment);
  beta.settings.peering.sites = [arex.endpoint];
  await beta.serve();
  await alpha.configuration();
  const broker = await createBroker({ environment: { ...alpha.env, X509_CERT_DIR: user.environment.X509_CERT_DIR } });
  t.after(() => broker.close());

  const [offered] = (await broker.discover()).targets;
  assert.deepEqual([offered.site, offered.endpoint, offered.trustedAuthorities], [arex.host, "peer://beta", undefined]);
  const [task] = await broker.submit([createJob({ executable: "/bin/true" })]);
  assert.equal(task.decision.ranked[0].site, arex.host);
  const [ended] = await broker.wait([task.id]);
  assert.deepEqual([ended.state, ended.attempts[0].status.owner, arex.runs.size], ["finished", undefined, 1]);

  const both = await broker.discover({ sites: ["beta", arex.endpoint], credentials: user.credentials, fresh: true });
  assert.deepEqual([both.targets.map(({ endpoint }) => endpoint), both.failures], [[arex.endpoint], []]);
});
