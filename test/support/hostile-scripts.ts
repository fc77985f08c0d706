const TIME = /took too long/;
const MEMORY = /ran out of memory/;
const STACK = /stack overflow|crashed its sandbox/;

/** The body of a `score` hook of each kind that must be stopped, and what the error says. */
export const HOSTILE_SCRIPTS = [
  ["an endless loop", "for (;;);", TIME],
  ["an endless loop that catches everything", "for (;;) try { for (;;); } catch {}", TIME],
  ["a catastrophic pattern", '/^(a+)+$/.test("a".repeat(60) + "b");', TIME],
  ["endless recursion", "const again = () => again() + 1; again();", STACK],
  ["deeply nested JSON", 'JSON.parse("[".repeat(1e6));', STACK],
  ["deeply nested code", 'eval("(".repeat(1e5) + "1" + ")".repeat(1e5));', STACK],
  ["one huge buffer", "new ArrayBuffer(500e6);", MEMORY],
  ["one huge string", '"x".repeat(500e6);', MEMORY],
  ["fifty large buffers", "Array.from({ length: 50 }, () => new Uint8Array(4 * 2 ** 20).fill(1));", MEMORY],
  ["endless allocation", "for (const kept = []; ; ) kept.push(new Uint8Array(1e6));", MEMORY],
  ["one enormous power", "7n ** 10000000000n;", /too large|took too long/],
  ["repeated powers", "for (;;) 7n ** 300000n;", TIME],
  ["repeated sorts", "for (const list = new Float64Array(1e6).map(Math.random); ; ) list.slice().sort();", TIME],
  ["a worst-case string search", '"a".repeat(1e7).indexOf("a".repeat(1e5) + "b");', TIME],
  ["a search of an endless array", "Array.prototype.indexOf.call({ length: 2 ** 53 - 1 }, 1);", TIME],
  ["a join of a huge sparse array", 'new Array(2 ** 32 - 1).join("");', TIME],
];

export const scriptOf = (body) => `export default {\n  score(job, target) {\n    ${body}\n    return 1;\n  },\n};`;
