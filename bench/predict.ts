// Compares `arcbroker predict` with SimGrid's own replay.
//   node --import tsx bench/predict.ts [platforms for short traces] [platforms for long traces]
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { maxOf, sumOf } from "../src/model/collections.ts";
import { formatCount } from "../src/model/format.ts";
import { seededRandom } from "../src/model/random.ts";
import { predict } from "../src/predict/predict.ts";
import { readTrace } from "../src/predict/trace/read.ts";
import { ignoreWarnings, machines, platformOf } from "../test/predict/support.ts";
import { commandPath } from "../test/support/programs.ts";
import { compile, examplePath, replayInSimGrid, timed, traceProgram } from "../test/support/simgrid.ts";

const seconds = (value) => `${value.toFixed(1)} s`;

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

/** Replays every one of our candidates in SimGrid too. Our CPU time is that of the whole command. */
async function compareOn(document, trace, folder) {
  const platform = platformOf(document);
  const ours = predict([trace], platform, { warn: ignoreWarnings });
  const theirs = [];
  for (const candidate of ours) theirs.push(await replayInSimGrid(candidate, platform, folder));
  return {
    candidates: ours.length,
    error: maxOf(ours.keys(), (index) => Math.abs(ours[index].seconds / theirs[index].seconds - 1)),
    regret: theirs[0].seconds / Math.min(...theirs.map(({ seconds }) => seconds)) - 1,
    ourCpuSeconds: await timeCommand(document, trace.name, folder),
    theirCpuSeconds: sumOf(theirs, ({ cpuSeconds }) => cpuSeconds),
  };
}

async function timeCommand(document, tracePath, folder) {
  writeFileSync(join(folder, "platform.json"), JSON.stringify(document));
  const args = [commandPath("arcbroker"), "predict", "--trace", tracePath, "--platform", "platform.json"];
  return (await timed("env", ["-u", "NODE_EXTRA_CA_CERTS", process.execPath, ...args], folder)).cpuSeconds;
}

async function traceOf({ source, ranks, args }, folder) {
  const program = await compile("smpicc", examplePath(source), folder);
  return readTrace(await traceProgram(program, ranks, args, folder), ignoreWarnings);
}

/** The worst error and regret for each pattern, as fractions, and the CPU time of each side. */
export async function compareWithSimGrid(platformCount, iterations, folder) {
  const rows = [];
  for (const pattern of patternsOf(iterations)) {
    const trace = await traceOf(pattern, folder);
    const results = [];
    for (let seed = 1; seed <= platformCount; seed++)
      results.push(await compareOn(randomPlatform(seed), trace, folder));
    rows.push({
      name: `${pattern.source}, ${pattern.ranks} ranks`,
      events: trace.events,
      candidates: sumOf(results, ({ candidates }) => candidates),
      error: maxOf(results, ({ error }) => error),
      regret: maxOf(results, ({ regret }) => regret),
      ourCpuSeconds: sumOf(results, ({ ourCpuSeconds }) => ourCpuSeconds),
      theirCpuSeconds: sumOf(results, ({ theirCpuSeconds }) => theirCpuSeconds),
    });
  }
  return rows;
}

async function millionEvents(folder) {
  const trace = await traceOf({ source: "stencil.c", ranks: 32, args: ["32", "1645"] }, folder);
  const alone = machines([32]);
  const platform = platformOf(alone);
  const [candidate] = predict([trace], platform, { warn: ignoreWarnings });
  const four = machines([10, 12, 22, 4]);
  return {
    events: trace.events,
    one: await timeCommand(alone, trace.name, folder),
    simGrid: (await replayInSimGrid(candidate, platform, folder)).cpuSeconds,
    candidates: predict([trace], platformOf(four), { warn: ignoreWarnings }).length,
    all: await timeCommand(four, trace.name, folder),
  };
}

function printTable(rows) {
  const percent = (fraction) => `${(fraction * 100).toFixed(3)} %`;
  const printRow = (cells) => console.log(`| ${cells.join(" | ")} |`);
  const headings = ["Pattern", "Events", "Candidates", "Worst error", "Worst regret", "Our CPU", "SimGrid's", "Ratio"];
  printRow(headings);
  printRow(headings.map(() => "---"));
  for (const { name, events, candidates, error, regret, ourCpuSeconds, theirCpuSeconds } of rows) {
    const times = [
      seconds(ourCpuSeconds),
      seconds(theirCpuSeconds),
      `${(theirCpuSeconds / ourCpuSeconds).toFixed(1)}×`,
    ];
    printRow([name, events, candidates, percent(error), percent(regret), ...times]);
  }
}

/** Short traces on many platforms show the accuracy, and long ones on a few the speed. Prints Markdown. */
export async function benchmarkPrediction({ platforms = 20, longPlatforms = 1 } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "arcbroker-bench-"));
  try {
    for (const [count, iterations] of [
      [platforms, 10],
      [longPlatforms, 400],
    ]) {
      console.log(`${formatCount(count, "platform")}, ${iterations} iterations:\n`);
      printTable(await compareWithSimGrid(count, iterations, folder));
      console.log();
    }
    const { events, one, simGrid, candidates, all } = await millionEvents(folder);
    console.log(`${events} events take ${seconds(one)} of CPU to read and replay once (SimGrid: ${seconds(simGrid)}),`);
    console.log(`and ${seconds(all)} for ${candidates} candidates on four machines.`);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

if (process.argv[1] === import.meta.filename) {
  const [platforms, longPlatforms] = process.argv.slice(2).map(Number);
  await benchmarkPrediction({ platforms, longPlatforms });
}
