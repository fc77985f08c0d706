// The simulator's figures, as Markdown tables. It needs the logs that the files in bench/scenarios name.
//   node --import tsx bench/simulation.ts [reference] [standing] [full] [generated] [watching] [realism] [herding] [sweep]
//                                         [check] [speed]
import { HOUR } from "../src/model/time.ts";
import { loadPolicy } from "../src/policy/catalogue.ts";
import { createScheduler } from "../src/rank/host/create-scheduler.ts";
import { BUSY_SHARES, CHECK_SEEDS, CONDITIONS, generateGrid } from "./simulation/grids.ts";
import {
  departures,
  FULL_GRIDS,
  loadFullGrid,
  loadReference,
  policiesOf,
  runShipped,
  SCENARIOS,
} from "./simulation/reference.ts";
import { geometricMean, standingIn } from "./simulation/standing.ts";
import { CHECK_COMBINATIONS, COMBINATIONS, describeCombination, loadCombination } from "./simulation/sweep.ts";

const POLICY = "earliest-finish";
/** ARC's other two brokers ignore load, so they can be its best only on a grid that is nearly idle. */
const ARC_BY_LOAD = ["arc-fastestqueue", "arc-fastestqueue-batch"];
const ARC_BROKERS = [...ARC_BY_LOAD, "arc-benchmark", "arc-random"];
const ONE_SHOT = { oneShot: true };

function printHeadings(first, ...others) {
  console.log(`\n| ${[first, ...others].join(" | ")} |\n|---|${"--:|".repeat(others.length)}`);
}

function printRow(label, cells, digits = 3) {
  const texts = cells.map((cell) => (typeof cell === "number" ? cell.toFixed(digits) : cell));
  console.log(`| ${[label, ...texts].join(" | ")} |`);
}

const columnsOf = (rows) => rows[0].map((_, column) => rows.map((row) => row[column]));

const meanAndWorst = (ratios) => `${geometricMean(ratios).toFixed(2)} (${Math.max(...ratios).toFixed(2)})`;

async function turnaround(scenario, policy, options = {}) {
  return (await runShipped(scenario, policy, options)).metrics.meanTurnaroundSeconds;
}

async function bestTurnaround(scenario, policies) {
  let best = Number.POSITIVE_INFINITY;
  for (const policy of policies) best = Math.min(best, await turnaround(scenario, policy, ONE_SHOT));
  return best;
}

/** Every deterministic baseline, checked against its reference figures. */
export async function benchmarkReference() {
  printHeadings("Scenario", "Policy", "Mean turnaround, h", "Against the reference");
  for (const name of SCENARIOS) {
    const scenario = await loadReference(name);
    for (const policy of policiesOf(name)) {
      const { metrics } = await runShipped(scenario, policy);
      const wrong = departures(name, policy, metrics);
      if (wrong.length > 0) process.exitCode = 1;
      printRow(name, [policy, metrics.meanTurnaroundSeconds / HOUR, wrong.join("; ") || "agrees"], 2);
    }
  }
}

/** The default policy's ratios to the best baselines, and its guards. */
export async function benchmarkStanding() {
  const ratios = ["Turnaround / ARC", "Turnaround / classic", "Slowdown / ARC", "One-shot / ARC"];
  printHeadings(
    "Scenario",
    "Turnaround, h",
    ...ratios,
    "p95 / classic",
    "Longest wait, h",
    "Moves a job",
    "Makespan, d",
  );
  const rows = [];
  for (const name of SCENARIOS) {
    rows.push(Object.values(await standingIn(name, POLICY)));
    printRow(name, rows.at(-1));
  }
  printRow("Geometric mean", ["", ...columnsOf(rows).slice(1, 5).map(geometricMean), "", "", "", ""]);
}

/** Mean turnaround over ARC's best, where sites serve by fair share and backfill, and requests take time. */
export async function benchmarkRealism() {
  printHeadings(
    "Fair share, backfilling, 60 s delays",
    "One account: ARC's best, h",
    POLICY,
    "An account each: ARC's best, h",
    POLICY,
  );
  const rows = [];
  for (const name of SCENARIOS) {
    const row = [];
    for (const oneAccount of [true, false]) {
      const options = { fairShare: true, oneAccount, backfilling: true, submitDelay: 60, cancelDelay: 60 };
      const scenario = await loadReference(name, options);
      const arc = await bestTurnaround(scenario, ARC_BY_LOAD);
      row.push(arc / HOUR, (await turnaround(scenario, POLICY)) / arc);
    }
    rows.push(row);
    printRow(name, row);
  }
  const [, together, , apart] = columnsOf(rows).map(geometricMean);
  printRow("Geometric mean", ["", together, "", apart]);
}

/** Both default policies, watched and one-shot, over the best of all ARC's brokers. */
async function ratiosIn(scenario) {
  const arc = await bestTurnaround(scenario, ARC_BROKERS);
  const ratios = [];
  for (const policy of [POLICY, "earliest-start"]) {
    for (const options of [{}, ONE_SHOT]) ratios.push((await turnaround(scenario, policy, options)) / arc);
  }
  return { arc, ratios };
}

const RATIO_HEADINGS = [POLICY, "One-shot", "earliest-start", "One-shot"];

/** The three grids of sites that are always full. */
export async function benchmarkFull() {
  printHeadings("Grid", "ARC's best, h", ...RATIO_HEADINGS);
  const rows = [];
  for (const name of FULL_GRIDS) {
    const { arc, ratios } = await ratiosIn(await loadFullGrid(name));
    rows.push(ratios);
    printRow(name, [arc / HOUR, ...ratios]);
  }
  printRow("Geometric mean", ["", ...columnsOf(rows).map(geometricMean)]);
}

/** Generated grids of each kind: the geometric mean, and in brackets the worst. */
export async function benchmarkGenerated(kinds = Object.keys(BUSY_SHARES)) {
  printHeadings("Kind of grid", ...RATIO_HEADINGS);
  for (const kind of kinds) {
    const rows = [];
    for (const seed of CHECK_SEEDS) rows.push((await ratiosIn(generateGrid(kind, seed))).ratios);
    printRow(kind, columnsOf(rows).map(meanAndWorst));
  }
}

/** Watched over one-shot mean turnaround, on the full and the generated grids under each of the conditions. */
export async function benchmarkWatching() {
  const grids = { full: await Promise.all(FULL_GRIDS.map(loadFullGrid)) };
  for (const kind of Object.keys(BUSY_SHARES)) grids[kind] = CHECK_SEEDS.map((seed) => generateGrid(kind, seed));
  printHeadings("Condition", ...Object.keys(grids));
  for (const [condition, apply] of Object.entries(CONDITIONS)) {
    const cells = [];
    for (const scenarios of Object.values(grids)) {
      const ratios = [];
      for (const scenario of scenarios.map(apply)) {
        ratios.push((await turnaround(scenario, POLICY)) / (await turnaround(scenario, POLICY, ONE_SHOT)));
      }
      cells.push(meanAndWorst(ratios));
    }
    printRow(condition, cells);
  }
}

/** Mean turnaround in hours as the same jobs are dealt out to more brokers, which know nothing of each other. */
export async function benchmarkHerding() {
  printHeadings("Brokers on meta-busy", "ARC's best, h", `${POLICY}, h`, `${POLICY}, one-shot, h`);
  for (const brokers of [1, 4]) {
    const scenario = await loadReference("meta-busy", { brokers });
    const seconds = [
      await bestTurnaround(scenario, ARC_BY_LOAD),
      await turnaround(scenario, POLICY),
      await turnaround(scenario, POLICY, ONE_SHOT),
    ];
    printRow(
      String(brokers),
      seconds.map((each) => each / HOUR),
      2,
    );
  }
}

/** One-shot mean turnaround over that of the best of ARC's deterministic brokers. */
export async function benchmarkSweep(combinations = COMBINATIONS) {
  const policies = [POLICY, "earliest-start"];
  printHeadings("Log, sites and refresh", "ARC's best, h", ...policies);
  const rows = [];
  for (const combination of combinations) {
    const scenario = await loadCombination(combination);
    const arc = await bestTurnaround(scenario, [...ARC_BY_LOAD, "arc-benchmark"]);
    const row = [];
    for (const policy of policies) row.push((await turnaround(scenario, policy, ONE_SHOT)) / arc);
    rows.push(row);
    printRow(describeCombination(combination), [arc / HOUR, ...row]);
  }
  printRow("Geometric mean", ["", ...columnsOf(rows).map(geometricMean)]);
  printRow("Worst", ["", ...columnsOf(rows).map((ratios) => Math.max(...ratios))]);
}

/** The same jobs again and again, each copy after the last has drained. */
function repeated(scenario, copies, gapSeconds) {
  const jobs = Array.from({ length: copies }, (_, copy) =>
    scenario.jobs.map((job) => ({ ...job, submitSeconds: job.submitSeconds + copy * gapSeconds })),
  );
  return { ...scenario, jobs: jobs.flat().map((job, id) => ({ ...job, id })) };
}

async function timed(scenario, policy) {
  const [start, startCpu] = [performance.now(), process.cpuUsage()];
  const { metrics } = await runShipped(scenario, policy);
  const { user, system } = process.cpuUsage(startCpu);
  return { metrics, seconds: (performance.now() - start) / 1000, cpuSeconds: (user + system) / 1e6 };
}

/** How long lcg-ung takes, and how that grows with ten times the jobs. */
export async function benchmarkSpeed() {
  const scenario = await loadReference("lcg-ung");
  printHeadings("lcg-ung", "Time, s", "CPU time, s");
  const tenth = await timed({ ...scenario, jobs: scenario.jobs.slice(0, scenario.jobs.length / 10) }, POLICY);
  printRow(`${POLICY}, the first tenth of the jobs`, [tenth.seconds, tenth.cpuSeconds], 1);
  const once = await timed(scenario, POLICY);
  printRow(POLICY, [once.seconds, once.cpuSeconds], 1);
  for (const policy of ["earliest-start", ...policiesOf("lcg-ung")]) {
    const { seconds, cpuSeconds } = await timed(scenario, policy);
    printRow(policy, [seconds, cpuSeconds], 1);
  }
  const tenfold = await timed(repeated(scenario, 10, once.metrics.makespanSeconds), POLICY);
  printRow(`${POLICY}, ten times the jobs`, [tenfold.seconds, tenfold.cpuSeconds], 1);
}

if (process.argv[1] === import.meta.filename) {
  const tables = {
    reference: benchmarkReference,
    standing: benchmarkStanding,
    full: benchmarkFull,
    generated: benchmarkGenerated,
    watching: benchmarkWatching,
    realism: benchmarkRealism,
    herding: benchmarkHerding,
    sweep: benchmarkSweep,
    check: () => benchmarkSweep(CHECK_COMBINATIONS),
    speed: benchmarkSpeed,
  };
  // While one sandbox lives, the others reuse its compiled interpreter.
  await createScheduler(await loadPolicy("Random", { home: "/nonexistent" }));
  const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(tables);
  for (const name of names) {
    if (!Object.hasOwn(tables, name)) throw new Error(`${name} is not one of ${Object.keys(tables).join(", ")}`);
    await tables[name]();
  }
}
