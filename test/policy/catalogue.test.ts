import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import fc from "fast-check";
import { BrokerError } from "../../src/model/errors.ts";
import { listPolicies, loadPolicy } from "../../src/policy/catalogue.ts";
import { asOneScript, refusePrivateImports } from "../../src/policy/imports.ts";
import { resolveParameters } from "../../src/policy/parameters.ts";
import { parsePolicySpec } from "../../src/policy/spec.ts";
import { describePolicy } from "../../src/rank/host/open-policy.ts";
import { temporaryFolder } from "../support/files.ts";
import { arrivals, decideAfresh, schedulerFor, site } from "../support/scheduling.ts";

const SCRIPT = 'export default { name: "declared", score: () => 1 };';
const DECLARED = {
  list: { type: "string", default: "a" },
  weight: { type: "number", default: 1, min: 0, max: 9 },
  patience: { type: "duration", default: "1h" },
  strict: { type: "boolean" },
  mode: { type: "string", choices: ["Fast", "Fair"] },
};
const resolved = (argumentText, presets) => resolveParameters(DECLARED, { name: "mine", argumentText, presets });

test("a policy is found by name in any case, in the user's folder first, or by its path", async (t) => {
  const home = temporaryFolder(t, { "policies/Sieve.js": SCRIPT, "work/a:b/mine.js": `\uFEFF${SCRIPT}\r\n` });
  const load = (spec) => loadPolicy(spec, { home, directory: `${home}/work` });
  assert.deepEqual([(await load("FASTESTQUEUE")).name, (await load("sieve")).origin], ["FastestQueue", "user"]);
  assert.equal((await load("./a:b/mine.js:x=1")).argumentText, "x=1");
  assert.equal((await describePolicy(await load("./a:b/mine.js"))).stamp.name, "declared");
  assert.deepEqual((await describePolicy(await load("Sieve"))).stamp, {
    name: "Sieve",
    hash: createHash("sha256").update(SCRIPT).digest("hex"),
  });
});

test("an unknown policy gets a suggestion", async (t) => {
  const load = (spec) => loadPolicy(spec, { home: temporaryFolder(t) });
  await assert.rejects(load("earliest-strat"), { code: "not-found", suggestion: 'did you mean "earliest-start"?' });
  await assert.rejects(load("zzz"), { suggestion: /the policies are .*gridway/ });
  await assert.rejects(load("PythonBroker:ACIXBroker.ACIXBroker"), { code: "unsupported" });
  await assert.rejects(load("./absent.js"), { code: "not-found" });
  await assert.rejects(load("atlas/fast"), { code: "not-found" });
  await assert.rejects(load(":a=1"), /names no policy/);
});

test("parameters are typed, and arguments beat presets, which beat defaults", () => {
  assert.deepEqual(resolved(""), { list: "a", weight: 1, patience: 3600 });
  assert.deepEqual(resolved("x, y ,WEIGHT = 2.5,patience=90 min,strict=No,mode=fair,"), {
    list: "x,y",
    weight: 2.5,
    patience: 5400,
    strict: false,
    mode: "Fair",
  });
  assert.deepEqual(resolved("weight=3", [{ weight: 2, patience: 5 }, { patience: "6s" }]), {
    list: "a",
    weight: 3,
    patience: 6,
  });
});

for (const [text, expected] of [
  ["wieght=1", { message: 'policy "mine" has no parameter "wieght"', suggestion: 'did you mean "weight"?' }],
  ["__proto__=1", /has no parameter/],
  ["weight=", /parameter weight of policy "mine": "" is not a number/],
  ["weight=1,5", /"1,5" is not a number/],
  ["weight=10", /10 is more than 9/],
  ["patience=soon", /is not a duration/],
  ["strict=perhaps", /neither true nor false/],
  ["mode=slow", /not one of Fast, Fair/],
]) {
  test(`the argument ${text} is refused`, () => assert.throws(() => resolved(text), expected));
}

test("any spec gives parameters or a BrokerError", () => {
  const pieces = fc.constantFrom("./", "a", ".js", ":", "/", ",", "=", " ", "weight", "patience", "1", "e", "-", "h");
  const specs = fc.oneof(
    fc.string(),
    fc.array(pieces).map((parts) => `mine:${parts.join("")}`),
  );
  const property = fc.property(specs, (spec) => {
    try {
      assert.ok(Number.isFinite(resolved(parsePolicySpec(spec).argumentText).weight));
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

for (const [source, expected] of [
  ['throw new Error("no"); export default {};', /policy "mine" failed: no/],
  ["export default 1;", /default export must be an object/],
  ["export default {};", /score is missing/],
  ["export default { score: 1 };", /score: must be a function/],
  ["export default { score() {}, fliter() {} };", { suggestion: 'did you mean "filter"?' }],
  ["export default { apiVersion: 2, novelty() {} };", /needs version 2 of the policy interface/],
  ['export default { score() {}, parameters: { n: { type: "number", default: "x" } } };', /"x" is not a number/],
  ['import "arcbroker:../package"; export default {};', /cannot import/],
]) {
  test(`the script ${source} is refused`, (t) => assert.rejects(schedulerFor(t, source), expected));
}

test("a script can build on a shipped one", async (t) => {
  const scheduler = await schedulerFor(
    t,
    'import data from "arcbroker:Data"; export default { ...data, name: "mine" };',
  );
  assert.deepEqual(scheduler.needs, ["cachedBytes"]);
});

test("of the helpers, a script may import only lib/load, and is told the way out", async (t) => {
  await schedulerFor(t, `// not "arcbroker:lib/link"\nimport { pressure } from "arcbroker:lib/load";\n${SCRIPT}`);
  for (const statement of [
    'import { Link } from "arcbroker:lib/link";',
    "import 'arcbroker:earliest-finish'; export * from 'arcbroker:lib/holding';",
    'import { gone } from "arcbroker:lib/loader";',
  ]) {
    await assert.rejects(schedulerFor(t, `\n${statement}\n${SCRIPT}`), {
      location: { file: "mine.js", line: 2 },
      suggestion: /arcbroker policy copy earliest-finish mine/,
    });
  }
});

test("every shipped policy decides as before once it is written out as one script", async (t) => {
  const targets = [site("a"), site("b", { speed: 2, totalSlots: 2 }), site("c", { freeSlots: 0, waitingJobs: 9 })];
  async function decisionsOf(policy) {
    const decisions = await decideAfresh(await schedulerFor(t, policy), { targets }, arrivals(12), { mayHold: true });
    return decisions.map(({ policy: _stamp, ...decision }) => decision);
  }
  for (const { name } of await listPolicies("/nonexistent")) {
    const policy = await loadPolicy(name, { home: "/nonexistent" });
    const script = asOneScript(policy);
    if (script !== policy.source) assert.deepEqual(await decisionsOf(script), await decisionsOf(name), name);
    else refusePrivateImports(script, name);
  }
});
