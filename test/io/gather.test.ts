import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import { memoryCache } from "../../src/io/disk/cache.ts";
import { createGatherer } from "../../src/io/net/gather.ts";
import { BrokerError } from "../../src/model/errors.ts";
import { eventually } from "../support/programs.ts";

function setUp(cache = memoryCache()) {
  const clock = { now: 1000 };
  const gatherer = createGatherer({ cache, now: () => clock.now });
  const ask = (question, options) => gatherer.withDeadline({ deadlineSeconds: 120, warn() {}, ...options })(question);
  return { clock, ask, cache };
}

/** A question that keeps the signal of each request. */
function questionWith(answer, fields) {
  const signals = [];
  return { id: "q", cacheSeconds: 60, signals, ask: async ({ signal }) => answer(signals.push(signal)), ...fields };
}

const never = () => new Promise(() => {});
const failing = (code) => () => Promise.reject(new BrokerError(code, "no"));

test("an answer is reused from memory, and by another process from the cache", async (t) => {
  const { ask, clock, cache } = setUp();
  const question = questionWith((count) => ({ count }));
  const { answer } = await ask(question);
  assert.deepEqual((await setUp(cache).ask(question)).answer, { count: 1 });
  const reads = t.mock.method(cache, "get");
  assert.equal((await ask(question)).answer, answer);
  assert.equal(reads.mock.callCount(), 0);
  clock.now += 60;
  assert.deepEqual((await ask(question)).answer, { count: 2 });
  assert.deepEqual((await ask({ ...question, version: "b" })).answer, { count: 3 });
});

test("an answer that may not be reused costs no look at the cache after the first", async (t) => {
  const { ask, cache } = setUp();
  const [reads, writes] = [t.mock.method(cache, "get"), t.mock.method(cache, "set")];
  const question = questionWith((count) => count, { cacheSeconds: 0 });
  for (const expected of [1, 2, 3]) assert.equal((await ask(question)).answer, expected);
  assert.deepEqual([reads.mock.callCount(), writes.mock.callCount()], [1, 0]);
});

test("a failing source is left alone for pauses that double, up to a limit", async () => {
  const { ask, clock } = setUp();
  const question = questionWith(failing("unreachable"));
  const tries = [];
  for (clock.now = 0; clock.now <= 720; clock.now += 5) {
    if (!(await ask(question)).skipped) tries.push(clock.now);
  }
  assert.deepEqual(tries, [0, 15, 45, 105, 225, 465, 705]);
});

test("a source that was silent is retried briefly", async () => {
  const { ask, clock } = setUp();
  const question = questionWith(never);
  await ask(question, { deadlineSeconds: 0.1 });
  assert.ok(question.signals[0].aborted);
  clock.now += 119;
  assert.ok((await ask(question)).skipped);
  clock.now += 1;
  assert.equal((await ask(question)).failure.message, "no answer in 2 s");
});

test("a refusal is neither remembered nor passed on to another caller", async () => {
  const { ask } = setUp();
  const refused = questionWith(() => nextTurn().then(failing("credentials")));
  const outcomes = await Promise.all([ask(refused), ask(questionWith(() => "mine"))]);
  assert.deepEqual([outcomes[0].failure.code, outcomes[1].answer], ["credentials", "mine"]);
});

test("cancelling one caller leaves the request to the others; the last one ends it, and blames nobody", async () => {
  const { ask } = setUp();
  const question = questionWith(never);
  const callers = [new AbortController(), new AbortController()];
  const asking = callers.map(({ signal }) => ask(question, { signal }));
  await eventually(() => question.signals.length === 1, { everyMs: 1 });
  for (const [index, caller] of callers.entries()) {
    assert.equal(question.signals[0].aborted, false);
    caller.abort(new Error("cancelled"));
    await assert.rejects(asking[index], /cancelled/);
  }
  assert.ok(question.signals[0].aborted);
  assert.equal((await ask(questionWith(() => "back"))).answer, "back");
});

test("requests start 64 at a time, and silent ones give way", async () => {
  const { ask } = setUp();
  const stop = new AbortController();
  let started = 0;
  const silent = Array.from({ length: 100 }, (_, id) => questionWith(() => never(started++), { id: `${id}` }));
  const waiting = Promise.allSettled(silent.map((question) => ask(question, { signal: stop.signal })));
  await nextTurn();
  assert.equal(started, 64);
  assert.equal((await ask(questionWith(() => "served"))).answer, "served");
  stop.abort();
  await waiting;
});

test("a bug in a source is not passed off as its failure", async () => {
  await assert.rejects(setUp().ask(questionWith(() => null.field)), TypeError);
});
