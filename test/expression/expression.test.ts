import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { compileRank, compileRequirement } from "../../src/expression/expression.ts";
import { matchesWildcard } from "../../src/expression/wildcard.ts";
import { createTarget } from "../../src/model/target.ts";
import { refusal, SEEDED } from "../support/describing.ts";
import { survives } from "../support/fuzz.ts";

const figure = (value) => ({ value, measuredAt: 0, source: "test" });
const TARGET = createTarget({
  site: "ce.example.org",
  queue: "main",
  endpoint: "https://ce.example.org/arex",
  source: "test",
  fetchedAt: 0,
  batchSystem: "slurm",
  totalSlots: 64,
  freeSlots: 3,
  freeDiskMb: 10,
  totalDiskMb: 20,
  limits: { maxWallSeconds: 7200 },
  runtimeEnvironments: [{ name: "ENV/A" }, { name: "APPS/B", version: "2.1" }],
  nodeTypes: [
    { architecture: "amd64", cpuMhz: 2000, cores: 8, memoryMb: 4000, cpuModel: "AMD EPYC", benchmarks: { hep: 9 } },
    { architecture: "aarch64", cpuMhz: 3000, operatingSystem: { name: "centos", version: "7", family: "linux" } },
  ],
  figures: {
    bandwidthMbps: figure(50),
    freeMemoryMb: figure(800),
    nodesUp: figure(2),
    cpuIdleFraction: figure(0.5),
    gpus: figure(4),
  },
});

const VERDICTS = {
  'BANDWIDTH > 10 & ARCH = "x86_64"': true,
  '"AMD64" == arch && CPU_MODEL = "*epy?" & CPU_SMP = 8 & SIZE_MEM_MB = 4000 & benchmarks.HEP = 9': true,
  'ARCH = "x86_64" & CPU_MHZ > 2500': false,
  'LRMS_TYPE != "Fork" & HOSTNAME = "*.example.org" & QUEUE_NAME = "main"': true,
  'OS_NAME = "Linux" & OS_NAME = "centos" & OS_VERSION = "7"': true,
  "NODECOUNT = 64 & QUEUE_NODECOUNT = 64 & QUEUE_FREENODECOUNT = 3 & QUEUE_MAXTIME = 120 & CPU_FREE = 50": true,
  "FREE_DISK_MB = 10 & SIZE_DISK_MB = 20 & figures.gpus = 4 & maxWallSeconds = 7200": true,
  'runtimeEnvironments = "APPS/B-2*" & runtimeEnvironments != "ENV/C"': true,
  "true | false & false": true,
  "false && true | true": true,
  "latencyMs < 10": false,
  "!(latencyMs < 10)": false,
  "latencyMs < 10 | freeSlots > 0": true,
  "!known(latencyMs) & default(latencyMs, 1) = 1": true,
  "known(figures.constructor) | known(benchmarks.constructor)": false,
};

for (const [source, verdict] of Object.entries(VERDICTS)) {
  test(`${source} is ${verdict}`, () => assert.equal(compileRequirement(source).holds(TARGET), verdict));
}

test("a rank takes the best node type, and counts what is unknown as 0", () => {
  const scores = {
    "CPU_MHZ * 2 + FREE_MEM_MB": 6400,
    "freeSlots - latencyMs": 3,
    "-default(latencyMs, 100)": -100,
    "1 / latencyMs": 0,
    'queue = "main" ? min(freeSlots, 2) : 7 % 4': 2,
  };
  for (const [source, score] of Object.entries(scores)) assert.equal(compileRank(source)(TARGET), score, source);
});

test("mistakes are found before any target is seen", async () => {
  const refusals = {
    "CPU_MZH > 1": /unknown name CPU_MZH; did you mean "CPU_MHZ"\?/,
    "ARCH = x86_64": /if it is text, write "x86_64"/,
    "ARCH > 3": /> cannot be applied to text and a number/,
    "1 < freeSlots < 5": /cannot be applied to a condition and a number/,
    freeSlots: /gives a number, where a condition is needed/,
    "freeSlots > 1 AND speed > 1": /join conditions with & or \|/,
    "(freeSlots > 1": /Unclosed \(/,
    "site.constructor = 1": /only figures.NAME/,
    "exit(1)": /unknown function exit/,
    "": /expected one formula/,
    ["(".repeat(10_001)]: /longer than 10000/,
    [`${"!".repeat(500)}true`]: /more than 500 operations deep/,
  };
  for (const [source, message] of Object.entries(refusals))
    assert.match(await refusal(() => compileRequirement(source)), message);
});

test("wildcards agree with a regular expression, and do not backtrack as one does", () => {
  const text = (units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });
  const property = fc.property(text("abA"), text("ab*?"), (subject, pattern) => {
    const expression = new RegExp(`^${pattern.replaceAll("?", ".").replaceAll("*", ".*")}$`, "i");
    assert.equal(matchesWildcard(subject, pattern), expression.test(subject));
  });
  fc.assert(property, { ...SEEDED, numRuns: 2000 });
  assert.equal(matchesWildcard("a".repeat(1000), `${"*a".repeat(100)}b`), false);
});

test("any text gives a finite score or an error", async () => {
  const token = fc.constantFrom(
    ..."()+-*/%!=<&|?:,.[]\"' 01",
    "speed",
    "ARCH",
    "min",
    "figures",
    "this",
    "null",
    "1e999",
  );
  const property = fc.asyncProperty(fc.string({ unit: token, maxLength: 7 }), (source) =>
    survives(() => assert.ok(Number.isFinite(compileRank(source)(TARGET)))),
  );
  await fc.assert(property, { ...SEEDED, numRuns: 3000 });
  assert.equal(compileRank(`${"-".repeat(498)}1`)(TARGET), 1);
});
