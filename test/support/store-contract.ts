import assert from "node:assert/strict";
import { test } from "node:test";
import { outcome } from "./scheduling.ts";

const task = (id, fields = {}) => ({ id, version: 1, owner: "ann", state: "queued", labels: [], body: id, ...fields });
const idsOf = async (store, filter) => (await store.find(filter)).map(({ id }) => id);

/** What every store must do. `prepare(t)` makes an empty one, and gives a function that opens a connection to it. */
export function storeContract(name, prepare, options = {}) {
  const check = (title, body) =>
    test(`${name}: ${title}`, options, async (t) => {
      const connect = await prepare(t);
      const stores = [];
      const open = () => stores[stores.push(connect()) - 1];
      try {
        await body(open(), open);
      } finally {
        await Promise.all(stores.map((store) => store.close()));
      }
    });

  check("an empty store finds nothing", async (store) => {
    const answers = [store.find({}), store.count("ann"), store.owners(), store.outcomes(5), store.documents("")];
    assert.deepEqual(await Promise.all(answers), [[], {}, [], [], []]);
  });

  check("summaries follow their tasks, outlast them, and are tallied and searched", async (store) => {
    const summarised = (id, state, fields, version = 1) =>
      task(id, { state, version, summary: { id, campaign: "scan", state, createdAt: 10.5, ...fields } });
    await store.add([
      summarised("a", "held", { name: "50%_Å\0\ud800" }),
      summarised("b", "held", { parameters: { mass: "5000" } }),
      summarised("c", "queued", { campaign: "other" }),
    ]);
    await store.update([summarised("b", "failed", { site: "x", cause: "exit code 1", endedAt: 20 }, 2)]);
    await store.remove([
      { id: "b", version: 2 },
      { id: "c", version: 1 },
    ]);

    const tallies = await store.summaries.tallies("ann", "scan");
    assert.deepEqual(tallies.map(Object.values).sort(), [
      ["scan", "failed", "x", "exit code 1", 1, 10, 20, undefined],
      ["scan", "held", undefined, undefined, 1, 10, undefined, undefined],
    ]);
    const found = async (filter) =>
      (await store.summaries.find({ owner: "ann", ...filter })).map(
        ({ id, state, isCleaned }) => `${id} ${state} ${isCleaned}`,
      );
    assert.deepEqual(await found({ after: "a" }), ["b failed true", "c cancelled true"]);
    assert.deepEqual(
      [await found({ search: "0%_å" }), await found({ search: "5_" }), await found({ owner: "bob" })],
      [["a held undefined"], [], []],
    );
    assert.deepEqual(
      [await found({ search: " Å  50 " }), await found({ search: "å 51" }), await found({ search: "C" })],
      [["a held undefined"], [], ["c cancelled true"]],
    );
    assert.deepEqual(await store.summaries.ids({ owner: "ann", newestFirst: true, offset: 1 }), ["b", "a"]);
    assert.deepEqual(await store.summaries.ids({ owner: "ann", withoutCleaned: true }), ["a"]);
    assert.deepEqual(await store.summaries.count({ owner: "ann", site: "x" }), [
      { state: "failed", tasks: 1, cleaned: 1 },
    ]);
    assert.deepEqual((await store.summaries.cohorts("ann", "scan", 4)).map(Object.values).sort(), [
      ["failed", 2, undefined, 5, 1],
      ["held", 2, undefined, undefined, 1],
    ]);
    await store.summaries.forget(60);
    assert.equal((await found({})).length, 3);
    await store.summaries.forget(-60);
    assert.deepEqual(await found({}), ["a held undefined", "b failed true"], "a campaign is forgotten whole");

    await store.summaries.mark(["a"], "retired");
    await store.update([summarised("a", "cancelled", { endedAt: 30 }, 2)]);
    assert.deepEqual(
      [await found({}), await found({ retired: "only" })],
      [["b failed true"], ["a cancelled undefined"]],
    );
    await store.add([summarised("b", "held", {}, 7)]);
    assert.deepEqual(await found({}), ["b held undefined"], "a cleaned task may come back");
  });

  check("text comes back as it went in, through another connection", async (store, open) => {
    const body = JSON.stringify({ name: `it's "$1" ?1 \\ \0 \ud800 å 😀; DROP TABLE arcbroker_tasks` });
    const owner = `/O=Grid/CN=Å 'n' "$2"`;
    await store.add([task("a", { body, owner, labels: ["'$1%"] })]);
    assert.deepEqual(await open().find({ owner, labels: ["'$1%"] }), [{ id: "a", version: 1, body }]);
  });

  check("filters combine, and owners are kept apart", async (store) => {
    await store.add([
      task("a", { labels: ["x", "y"] }),
      task("b", { labels: ["y"], state: "held" }),
      task("c", { labels: ["x"], owner: "bob" }),
    ]);
    assert.deepEqual(await idsOf(store, { labels: ["x", "y"] }), ["c", "b", "a"]);
    assert.deepEqual(new Set(await store.labelsInUse(["x", "z"])), new Set(["x"]));
    assert.deepEqual(await idsOf(store, { owner: "ann", labels: ["x"] }), ["a"]);
    assert.deepEqual(await idsOf(store, { owner: "ann", ids: ["b", "c", "z"] }), ["b"]);
    assert.deepEqual(await idsOf(store, { states: ["held", "failed"] }), ["b"]);
    assert.deepEqual(await idsOf(store, { states: [] }), []);
    assert.deepEqual(await store.count("ann"), { queued: 1, held: 1 });
    assert.deepEqual((await store.owners()).toSorted(), ["ann", "bob"]);
  });

  check("pages follow the IDs' bytes, even past a task that has gone", async (store) => {
    await store.add(["a-10", "a-2", "a0", "B"].map((id) => task(id)));
    assert.deepEqual(await idsOf(store, { limit: 2 }), ["a0", "a-2"]);
    assert.deepEqual(await idsOf(store, { before: "a-15" }), ["a-10", "B"]);
    assert.deepEqual(await idsOf(store, { after: "B", oldestFirst: true, limit: 2 }), ["a-10", "a-2"]);
  });

  check("pages of some states, or of one label, are in order and end at their bounds", async (store) => {
    const states = ["held", "queued", "failed"];
    await store.add([..."abcdefghi"].map((id, at) => task(id, { state: states[at % 3], labels: [`l${at % 2}`] })));
    const found = async (filter) => (await idsOf(store, { owner: "ann", ...filter })).join("");
    assert.equal(await found({ states: ["queued", "held", "held"], limit: 5 }), "hgedb");
    assert.equal(await found({ states: ["queued", "held"], after: "a", before: "h", oldestFirst: true }), "bdeg");
    assert.equal(await found({ labels: ["l0"], after: "a", oldestFirst: true, limit: 2 }), "ce");
    assert.equal(await found({ labels: ["l0"], before: "i", states: ["held", "failed"], limit: 2 }), "gc");
  });

  check("only the next version is written, and its labels replace the old", async (store) => {
    await store.add([task("a", { labels: ["old"] }), task("b", { labels: ["old"] })]);
    const next = { version: 2, labels: ["new"], state: "running", body: "changed" };
    assert.deepEqual(await store.update([task("a", next), task("b", { ...next, version: 3 }), task("z", next)]), ["a"]);
    assert.deepEqual(await store.find({ labels: ["new"], states: ["running"] }), [
      { id: "a", version: 2, body: "changed" },
    ]);
    assert.deepEqual(await idsOf(store, { labels: ["old"] }), ["b"]);
  });

  check("of hundreds of tasks written at once, each keeps, loses and gains labels by itself", async (store) => {
    const ids = Array.from({ length: 600 }, (_, number) => String(1000 + number));
    await store.add(ids.map((id) => task(id, { labels: ["kept", "lost"] })));
    const written = await store.update(ids.slice(1).map((id) => task(id, { version: 2, labels: ["gained", "kept"] })));
    assert.equal(written.length, 599);
    const counts = ["kept", "lost", "gained"].map(async (label) => (await idsOf(store, { labels: [label] })).length);
    assert.deepEqual(await Promise.all(counts), [600, 1, 599]);
  });

  check("only the current version is removed, and its labels go with it", async (store) => {
    await store.add([task("a", { labels: ["key"] }), task("b")]);
    assert.deepEqual(await store.remove([task("a"), task("b", { version: 2 })]), ["a"]);
    assert.equal(await store.add([task("c")], ["key"]), true);
    assert.deepEqual(await idsOf(store, {}), ["c", "b"]);
  });

  check("a batch is added whole or not at all", async (store) => {
    const batch = Array.from({ length: 1200 }, (_, index) => task(`t${index}`));
    await assert.rejects(store.add([...batch, task("t0")]), { code: "store-failed" });
    assert.deepEqual(await store.count("ann"), {});
    await store.add(batch);
    assert.equal((await store.update(batch.map((each) => ({ ...each, version: 2 })))).length, 1200);
  });

  check("of connections that race, from the very first use, exactly one wins", async (_, open) => {
    const stores = Array.from({ length: 6 }, open);
    const winners = async (act) => (await Promise.all(stores.map(act))).filter(Boolean).length;
    assert.equal(await winners((store, i) => store.add([task(`t${i}`, { labels: ["key"] })], ["key"])), 1);
    const [id] = await idsOf(stores[0], {});
    assert.equal(await winners(async (store) => (await store.update([task(id, { version: 2 })])).length), 1);
    assert.equal(await winners((store, i) => store.putDocument("lease", i, 0)), 1);
  });

  check("outcomes keep their order, and only the latest are kept", async (store) => {
    const outcomes = [..."abcde"].map((site) => outcome(site));
    await store.addOutcomes(outcomes.slice(0, 2), 3);
    assert.deepEqual(await store.outcomes(10), outcomes.slice(0, 2));
    await store.addOutcomes(outcomes.slice(2), 3);
    assert.deepEqual(await store.outcomes(10), outcomes.slice(2));
    assert.deepEqual(await store.outcomes(1), outcomes.slice(4));
  });

  check("documents are listed by prefix, and changed only from their current version", async (store) => {
    for (const key of ["type/å", "type/a_", "typed", "tYpe/b"]) await store.putDocument(key, { key }, 0);
    assert.equal(await store.putDocument("type/a_", [1], 2), false);
    assert.equal(await store.putDocument("type/a_", [2], 1), true);
    assert.deepEqual(await store.documents("type/"), [
      { key: "type/a_", version: 2, value: [2] },
      { key: "type/å", version: 1, value: { key: "type/å" } },
    ]);
    assert.equal(await store.putDocument("type/a_", undefined, 2), true);
    assert.deepEqual(await store.documents("type/a"), []);
  });
}
