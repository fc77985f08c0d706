// Compares `arcbroker predict` with SimGrid's own replay.
//   node --import tsx bench/predict.ts [platforms]
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { maxOf, sumOf } from "../src/model/collections.ts";
import { seededRandom } from "../src/model/random.ts";
import { predict } from "../src/predict/predict.ts";
import { readTrace } from "../src/predict/trace/read.ts";
import { ignoreWarnings, machines, platformOf } from "../test/predict/support.ts";
import { commandPath } from "../test/support/programs.ts";
import { compile, examplePath, replayInSimGrid, timed, traceProgram } from "../test/support/simgrid.ts";

const seconds = (value) => `${value.toFixed(1)} s`;
const percent = (fraction) => `${(fraction * 100).toFixed(3)} %`;
const printRow = (...cells) => console.log(`| ${cells.join(" | ")} |`);

function printHeadings(...headings) {
  printRow(...headings);
  printRow(...headings.map(() => "---"));
}

function patternsOf(iterations) {
  return [
    { source: "stencil.c", ranks: 32, args: ["64", `${iterations}`] },
    { source: "solver.c", ranks: 24, args: ["classic", "20000", `${iterations}`] },
    { source: "transpose.c", ranks: 16, args: ["96", `${iterations}`] },
  ];
}

/** Three to five unequal machines, some of them clusters, on unequal links. Together they have at least 36 cores. */
function randomPlatform(seed) {
  const random = seededRandom(seed);
  const pick = (...choices) => choices[Math.floor(random() * choices.length)];
  const count = pick(3, 4, 5);
  const document = machines(
    Array.from({ length: count }, () => Math.ceil(36 / count) + pick(0, 1, 2, 4, 10)),
    () => ({ latencyMs: pick(0.2, 0.6, 1, 4, 10), bandwidthMBps: pick(12, 30, 100, 1000), congestion: pick(1, 1, 2) }),
  );
  for (const host of document.hosts) Object.assign(host, { speed: pick(0.5, 1, 1, 2) }, pick({}, { coresPerNode: 4 }));
  return document;
}

/** Replays every one of our candidates in SimGrid too. */
async function compareOn(document, trace, folder) {
  const platform = platformOf(document);
  const ours = predict([trace], platform, { warn: ignoreWarnings });
  const theirs = [];
  for (const candidate of ours) theirs.push(await replayInSimGrid(candidate, platform, folder));
  return {
    candidates: ours.length,
    error: maxOf(ours.keys(), (index) => Math.abs(ours[index].seconds / theirs[index].seconds - 1)),
    regret: theirs[0].seconds / Math.min(...theirs.map(({ seconds }) => seconds)) - 1,
    theirCpuSeconds: sumOf(theirs, ({ cpuSeconds }) => cpuSeconds),
  };
}

/** The CPU time of the whole command, from Node's start. */
async function timeCommand(document, tracePath, folder) {
  writeFileSync(join(folder, "platform.json"), JSON.stringify(document));
  const args = [commandPath("arcbroker"), "predict", "--trace", tracePath, "--platform", "platform.json"];
  return (await timed("env", ["-u", "NODE_EXTRA_CA_CERTS", process.execPath, ...args], folder)).cpuSeconds;
}

async function traceOf({ source, ranks, args }, folder) {
  const program = await compile("smpicc", examplePath(source), folder);
  return readTrace(await traceProgram(program, ranks, args, folder), ignoreWarnings);
}

/** For each pattern, the worst error and regret over that many platforms, as fractions. */
export async function* measureAccuracy(platformCount, folder) {
  for (const pattern of patternsOf(3)) {
    const trace = await traceOf(pattern, folder);
    const results = [];
    for (let seed = 1; seed <= platformCount; seed++)
      results.push(await compareOn(randomPlatform(seed), trace, folder));
    yield {
      name: `${pattern.source}, ${pattern.ranks} ranks`,
      candidates: sumOf(results, ({ candidates }) => candidates),
      error: maxOf(results, ({ error }) => error),
      regret: maxOf(results, ({ regret }) => regret),
    };
  }
}

async function printSpeed(folder) {
  printHeadings("Pattern", "Iterations", "Events", "Candidates", "Worst error", "Our CPU", "SimGrid's", "Ratio");
  for (const iterations of [15, 300]) {
    for (const pattern of patternsOf(iterations)) {
      const trace = await traceOf(pattern, folder);
      const document = randomPlatform(1);
      const { candidates, error, theirCpuSeconds } = await compareOn(document, trace, folder);
      const ours = await timeCommand(document, trace.name, folder);
      const times = [seconds(ours), seconds(theirCpuSeconds), `${(theirCpuSeconds / ours).toFixed(1)}×`];
      printRow(pattern.source, iterations, trace.events, candidates, percent(error), ...times);
    }
  }
}

async function printMillionEvents(folder) {
  const trace = await traceOf({ source: "stencil.c", ranks: 32, args: ["32", "1645"] }, folder);
  const alone = machines([32]);
  const { theirCpuSeconds } = await compareOn(alone, trace, folder);
  const once = await timeCommand(alone, trace.name, folder);
  const all = await timeCommand(machines([10, 12, 22, 4]), trace.name, folder);
  console.log(
    `${trace.events} events: ${seconds(once)} to read and replay once (SimGrid: ${seconds(theirCpuSeconds)}),`,
  );
  console.log(`and ${seconds(all)} for all candidates on free cores of 10, 12, 22 and 4.`);
}

/** Prints Markdown. Times are CPU time, which other load on the machine disturbs least. */
export async function benchmarkPrediction(platformCount = 20) {
  const folder = mkdtempSync(join(tmpdir(), "arcbroker-bench-"));
  try {
    await printSpeed(folder);
    console.log();
    await printMillionEvents(folder);
    console.log();
    printHeadings("Pattern", "Platforms", "Candidates", "Worst error", "Worst regret");
    for await (const { name, candidates, error, regret } of measureAccuracy(platformCount, folder)) {
      printRow(name, platformCount, candidates, percent(error), percent(regret));
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}

if (process.argv[1] === import.meta.filename) await benchmarkPrediction(Number(process.argv[2] ?? 20));
