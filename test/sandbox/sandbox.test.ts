import assert from "node:assert/strict";
import { test } from "node:test";
import { openSandbox } from "../../src/sandbox/sandbox.ts";

async function open(t, source, modules = {}) {
  const sandbox = await openSandbox({ script: { label: 'script "mine"', file: "mine.js", source, modules } });
  t.after(() => sandbox.close());
  return sandbox;
}

const evaluate = async (t, body) => (await open(t, `export default () => {\n${body}\n};`)).call("default", []);

test("calls an exported function with JSON, and answers in the order asked", async (t) => {
  const sandbox = await open(t, "let sum = 0; export const add = ({ n }, unit) => (sum += n) + ' ' + unit;");
  const answers = await Promise.all([1, 2, 3].map((n) => sandbox.call("add", [{ n }, "µs\u0000😀"])));
  assert.deepEqual(answers, ["1 µs\u0000😀", "3 µs\u0000😀", "6 µs\u0000😀"]);
});

test("an exception names the script and the line, and the sandbox goes on working", async (t) => {
  const sandbox = await open(t, "export function read(job) {\n  return job.size.bytes;\n}");
  await assert.rejects(sandbox.call("read", [{}]), (error) => {
    assert.equal(error.code, "policy-failed");
    assert.match(error.message, /^script "mine" failed: cannot read property 'bytes' of undefined/);
    assert.deepEqual([error.location.file, error.location.line], ["mine.js", 2]);
    return true;
  });
  assert.equal(await sandbox.call("read", [{ size: { bytes: 7 } }]), 7);
  await assert.rejects(sandbox.call("write", []), /exports no function as "write"/);
});

test("a script that cannot load is refused with its line", async (t) => {
  const lineOf = (source) => open(t, source).catch((error) => error.location.line);
  assert.equal(await lineOf("const a = 1;\nconst b = ;"), 2);
  assert.equal(await lineOf("\r\n\r\nthrow new Error('no');"), 3);
  await assert.rejects(open(t, "await new Promise(() => {});"), /must be synchronous/);
  await assert.rejects(open(t, "for (;;);"), /took too long/);
});

test("the cause of a refusal survives a host so busy that it hears of the thread's end at the same time", async (t) => {
  const opening = open(t, "throw new Error('the real cause');");
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000);
  await assert.rejects(opening, /failed: the real cause/);
});

test("a script reaches nothing of the host", async (t) => {
  const names = ["process", "require", "fetch", "setTimeout", "WebAssembly", "std", "os", "performance", "program"];
  const found = await evaluate(t, `return ${JSON.stringify(names)}.filter((n) => n in Function("return this")());`);
  assert.deepEqual(found, []);
  await assert.rejects(open(t, 'import "node:fs";'), /cannot import "node:fs"/);
  await assert.rejects(open(t, 'import "constructor";'), /cannot import "constructor"/);
});

test("a script imports the modules that it is given", async (t) => {
  const sandbox = await open(t, 'export { twice } from "helpers";', { helpers: "export const twice = (n) => 2 * n;" });
  assert.equal(await sandbox.call("twice", [4]), 8);
});

test("time and chance are the same on every run", async (t) => {
  const body = `return [Date.now(), +new Date(), +new (new Date().constructor)(), new Date(1970, 0, 1, 5).getHours(),
    new Date() instanceof Date, Math.random(), Math.random()];`;
  const first = await evaluate(t, body);
  assert.deepEqual(first.slice(0, 5), [0, 0, 0, 5, true]);
  assert.notEqual(first[5], first[6]);
  assert.deepEqual(await evaluate(t, body), first);
});

test("a closed sandbox refuses calls, even one under way", async (t) => {
  const sandbox = await open(t, "export function spin() { for (;;); }");
  const refused = assert.rejects(sandbox.call("spin", []), { code: "conflict" });
  await new Promise(setImmediate);
  await sandbox.close();
  await refused;
  await assert.rejects(sandbox.call("spin", []), { code: "conflict" });
});

for (const [kind, body, expected] of [
  ["throws a string", 'throw "enough";', /failed: enough/],
  ["throws a huge message", 'throw new Error("x".repeat(1e7));', /no readable message/],
  ["returns a huge answer", 'return "x".repeat(17e6);', /larger than 16 MB|out of memory/],
  ["returns a promise", "return Promise.resolve(1);", /must be synchronous/],
  ["returns a cycle", "const a = {}; a.a = a; return a;", /circular/],
  ["throws a trap", "throw { get message() { for (;;); } };", /took too long/],
]) {
  test(`a script that ${kind} gets an error`, (t) => assert.rejects(evaluate(t, body), expected));
}
