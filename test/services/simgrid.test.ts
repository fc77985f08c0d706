import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { measureAccuracy } from "../../bench/predict.ts";
import { predict } from "../../src/predict/predict.ts";
import { readTrace } from "../../src/predict/trace/read.ts";
import { candidatesOn, ignoreWarnings, machines, platformOf, processesOf } from "../predict/support.ts";
import { ROOT, temporaryFolder } from "../support/files.ts";
import { needsPrograms } from "../support/programs.ts";
import { compile, examplePath, replayInSimGrid, traceProgram } from "../support/simgrid.ts";

const NEEDS_SIMGRID = needsPrograms("smpicc", "smpirun");

/** Compiles a program, and returns the function that traces it. */
async function tracer(t, source) {
  const folder = temporaryFolder(t);
  const program = await compile("smpicc", source, folder);
  return async (ranks, args = [], settings = undefined) =>
    readTrace(await traceProgram(program, ranks, args, folder, settings), ignoreWarnings);
}

const choice = (document, trace) => processesOf(candidatesOn(document, trace)[0]);

test("the choice for a 3-D stencil on four identical machines", NEEDS_SIMGRID, async (t) => {
  const stencil = await tracer(t, examplePath("stencil.c"));
  const [of16, of24, of32] = [await stencil(16), await stencil(24), await stencil(32)];
  const ring = (linkOf) => (one, other) => {
    const position = ["1-2", "2-3", "3-4", "1-4"].indexOf(`${one}-${other}`);
    return position < 0 ? { latencyMs: 5, bandwidthMBps: 12 } : linkOf(position);
  };

  await t.test("is the one machine that has room", () => {
    assert.deepEqual(choice(machines([16, 6, 6, 6]), of16), { m1: 16 });
    assert.deepEqual(choice(machines([6, 32, 6, 6]), of32), { m2: 32 });
  });
  await t.test("is two machines where two have room", () => {
    assert.equal(Object.keys(choice(machines([10, 6, 6, 4]), of16)).length, 2);
    assert.equal(Object.keys(choice(machines([10, 12, 22, 4]), of32)).length, 2);
  });
  await t.test("is the pair with the most bandwidth", () => {
    const links = ring((position) => ({ latencyMs: 4, bandwidthMBps: [100, 25, 30, 95][position] }));
    assert.deepEqual(choice(machines([12, 12, 12, 12], links), of24), { m1: 12, m2: 12 });
  });
  await t.test("is the pair with the least latency", () => {
    const links = ring((position) => ({ latencyMs: [4, 5, 0.6, 0.8][position], bandwidthMBps: 12 }));
    assert.deepEqual(choice(machines([12, 12, 12, 12], links), of24), { m3: 12, m4: 12 });
  });
  await t.test("is the same from a trace in one file", async () => {
    const single = await stencil(16, [], ["smpi/simulate-computation:no", "tracing/smpi/format/ti-one-file:yes"]);
    assert.equal(new Set(single.ranks.map(({ file }) => file)).size, 1);
    const [apart, together] = [of16, single].map((trace) => candidatesOn(machines([8, 8]), trace)[0].seconds);
    assert.equal(together, apart);
  });
  await t.test("is refused for a trace that was cut short", async () => {
    const { file } = of16.ranks[5];
    writeFileSync(file, readFileSync(file, "utf8").split("\n").slice(0, 40).join("\n"));
    await assert.rejects(readTrace(of16.name, ignoreWarnings), /truncated: rank 5 ends at line 40/);
  });
});

test("the solver with fewer reductions gains more across sites than on one machine", NEEDS_SIMGRID, async (t) => {
  const solver = await tracer(t, examplePath("solver.c"));
  const variants = [await solver(16, ["classic"]), await solver(16, ["fused"])];
  const gainOn = (document) => {
    const candidates = predict(variants, platformOf(document), { warn: ignoreWarnings });
    const [classic, fused] = variants.map((variant) => candidates.find(({ trace }) => trace === variant).seconds);
    return classic / fused;
  };
  const acrossSites = gainOn(machines([6, 6, 6, 6]));
  assert.ok(acrossSites > 1.3 && acrossSites > gainOn(machines([16])) + 0.3, `${acrossSites}`);
});

test("a tour of MPI's calls", NEEDS_SIMGRID, async (t) => {
  const tour = await tracer(t, join(ROOT, "test/predict/fixtures/tour.c"));
  const document = machines([2, 2, 1]);

  await t.test("takes as long as in SimGrid, with computing timed as it runs", async () => {
    const trace = await tour(5, ["replayable"], []);
    const [best] = candidatesOn(document, trace);
    const { seconds } = await replayInSimGrid(best, platformOf(document), dirname(trace.name));
    assert.ok(best.computeSeconds > 0);
    assert.ok(Math.abs(best.seconds / seconds - 1) < 0.001, `${best.seconds} s against ${seconds} s`);
  });
  await t.test("is replayed with the calls that SimGrid can only trace", async () => {
    const [{ seconds }] = candidatesOn(document, await tour(5, ["only-traced"]));
    // Its dozen rounds of small messages each cross a link of 4 ms once or twice.
    assert.ok(seconds > 0.04 && seconds < 0.1, `${seconds}`);
  });
  await t.test("explains the deadlock where SimGrid left a call out", async () => {
    const trace = await tour(3, ["open-ends"]);
    assert.throws(() => candidatesOn(document, trace), { message: /deadlock: rank 1/, suggestion: /MPI_PROC_NULL/ });
  });
});

test("times and choices agree with SimGrid's on random platforms", NEEDS_SIMGRID, async (t) => {
  for await (const { name, error, regret } of measureAccuracy(2, temporaryFolder(t)))
    assert.ok(error < 0.1 && regret < 0.05, `${name}: ${error}, ${regret}`);
});
