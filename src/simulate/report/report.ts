import { access, constants, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { type Axis, heatMap, lineChart, type Series } from "../../io/pages/chart.ts";
import { axisTicks, element, htmlPage, htmlTable, textElement } from "../../io/pages/page.ts";
import { maxOf, sumOf } from "../../model/collections.ts";
import { BrokerError, messageOf } from "../../model/errors.ts";
import { formatDuration } from "../../model/format.ts";
import { DAY, HOUR, MINUTE } from "../../model/time.ts";
import { completedIn } from "../metrics.ts";
import { type Scenario, usableCores } from "../scenario/scenario.ts";
import type { Result } from "../simulate.ts";
import { answerOf, meanRunSeconds, standingsOf } from "./answer.ts";
import { coreCounts, jobCounts, loadBySite, percentStartedWithin } from "./series.ts";
import { describeSetting, type RunFlags, shownSites } from "./setting.ts";

const LONGEST_PLOTTED_WAIT_SECONDS = 30 * DAY;
const WAIT_TICKS_SECONDS = [1, MINUTE, 10 * MINUTE, HOUR, DAY, 30 * DAY];
const WAIT_STEPS = 200;

/** The deciding columns come first, where a phone shows them. */
const COLUMNS: readonly (readonly [
  heading: string,
  meaning: string,
  cell: (result: Result, best: Result) => string | number,
])[] = [
  [
    "Mean turnaround",
    "From handing a job in to its end. This decides.",
    ({ metrics }) => formatDuration(metrics.meanTurnaroundSeconds),
  ],
  [
    "Against the best",
    "The mean turnaround over that of the best policy.",
    ({ metrics }, best) => `${(metrics.meanTurnaroundSeconds / best.metrics.meanTurnaroundSeconds).toFixed(2)}×`,
  ],
  [
    "Mean wait",
    "Until the job starts, whether it is held or queued.",
    ({ metrics }) => formatDuration(metrics.meanWaitSeconds),
  ],
  ["Mean run", "The rest, which is shorter on faster sites.", ({ metrics }) => formatDuration(meanRunSeconds(metrics))],
  [
    "p95",
    "The turnaround that 95 % of the jobs stay within.",
    ({ metrics }) => formatDuration(metrics.p95TurnaroundSeconds),
  ],
  [
    "Slowdown",
    "The mean of turnaround over run time, taken as at least a minute. It shows how short jobs fare.",
    ({ metrics }) => metrics.meanBoundedSlowdown.toFixed(2),
  ],
  [
    "Makespan",
    "From the first job's submission to the last one's end.",
    ({ metrics }) => formatDuration(metrics.makespanSeconds),
  ],
  ["Moves", "How many queued jobs were cancelled, to go elsewhere.", ({ metrics }) => metrics.moves],
];
const BOUND = ["Lower bound", "No policy: every job starts at once on the fastest site that it fits."] as const;

/** One page that needs no other file. */
export function renderReport(name: string, scenario: Scenario, results: readonly Result[], flags: RunFlags): string {
  const standings = standingsOf(results);
  const waitTitle = "Jobs started within a given wait, %";
  return htmlPage(`Simulation of ${name}`, [
    element("p", {}, [textElement("strong", answerOf(results))]),
    ...comparison(
      standings,
      results.find(({ run }) => !run),
    ),
    textElement("h2", "What was simulated"),
    ...describeSetting(scenario, results, flags),
    ...(standings.length > 0
      ? [textElement("h2", "Spread of waits"), figure(waitTitle, waitChart(waitTitle, standings))]
      : []),
    ...runCharts(standings, scenario),
  ]);
}

/** A simulation can take long, so a path that will not do is refused before it. */
export async function checkReportPath(path: string): Promise<void> {
  const existing = await stat(path).catch(() => undefined);
  if (existing?.isDirectory()) throw cannotWrite(path, "it is a folder");
  await access(existing ? path : `${dirname(path)}/.`, constants.W_OK).catch((cause) => {
    throw cannotWrite(path, cause);
  });
}

export async function saveReport(path: string, page: string): Promise<void> {
  await writeFile(path, page).catch((cause) => {
    throw cannotWrite(path, cause);
  });
}

function cannotWrite(path: string, cause: unknown): BrokerError {
  return new BrokerError("invalid-input", `cannot write ${path}: ${messageOf(cause)}`, { cause });
}

function comparison(standings: readonly Result[], bound: Result | undefined): string[] {
  const results = [...standings, ...(bound ? [{ ...bound, policy: "(lower bound)" }] : [])];
  const rows = results.map((result) => [
    result.policy,
    ...COLUMNS.map(([, , cell]) => cell(result, results[0] ?? result)),
  ]);
  const terms = [...COLUMNS, ...(bound ? [BOUND] : [])];
  const explained = terms.map(([term, meaning]) =>
    element("li", {}, [textElement("b", `${term}. `), textElement("span", meaning)]),
  );
  return [htmlTable(["Policy", ...COLUMNS.map(([heading]) => heading)], rows), element("ul", {}, explained)];
}

function figure(title: string, chart: string): string {
  return element("figure", {}, [textElement("figcaption", title), chart]);
}

function waitChart(title: string, results: readonly Result[]): string {
  const limits = Array.from(
    { length: WAIT_STEPS + 1 },
    (_, step) => LONGEST_PLOTTED_WAIT_SECONDS ** (step / WAIT_STEPS),
  );
  const ticks = WAIT_TICKS_SECONDS.map((seconds) => ({
    at: Math.log(seconds) / Math.log(LONGEST_PLOTTED_WAIT_SECONDS),
    label: formatDuration(seconds),
  }));
  const series = results.flatMap(({ policy, run }) =>
    run ? [{ name: policy, values: percentStartedWithin(run, limits) }] : [],
  );
  return lineChart(title, { title: "Wait", ticks }, series, 100);
}

/** Each kind of chart has one scale for all the policies. */
function runCharts(results: readonly Result[], scenario: Scenario): string[] {
  const runs = results.flatMap(({ policy, run }) => (run ? { policy, run } : []));
  const spanSeconds = maxOf(runs, ({ run }) => maxOf(completedIn(run), ({ endedAt }) => endedAt));
  const axis = timeAxis(spanSeconds);
  const totalCores = sumOf(scenario.sites, usableCores);
  const plots = runs.map(({ policy, run }) => ({
    policy,
    load: loadBySite(run, shownSites(scenario), spanSeconds),
    jobs: jobCounts(run, spanSeconds),
    cores: coreCounts(run, totalCores, spanSeconds),
  }));
  const topOf = (series: readonly Series[]): number => 1.05 * maxOf(series, ({ values }) => Math.max(...values));
  const [mostJobs, mostCores] = [topOf(plots.flatMap(({ jobs }) => jobs)), topOf(plots.flatMap(({ cores }) => cores))];
  const lines = (title: string, series: readonly Series[], max: number): string =>
    figure(title, lineChart(title, axis, series, max));
  const loadTitle = "Load per site: the stronger the colour, the more cores in use";
  return plots.flatMap(({ policy, load, jobs, cores }) => [
    textElement("h2", policy),
    lines("Waiting and running jobs", jobs, mostJobs),
    lines("Requested against available cores", cores, mostCores),
    figure(loadTitle, heatMap(loadTitle, axis, load)),
  ]);
}

function timeAxis(spanSeconds: number): Axis {
  const [title, unitSeconds] = spanSeconds > 3 * DAY ? ["Days", DAY] : ["Hours", HOUR];
  const span = spanSeconds / unitSeconds;
  return { title, ticks: axisTicks(span, 8).map((value) => ({ at: value / span, label: String(value) })) };
}
