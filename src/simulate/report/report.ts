import { writeFile } from "node:fs/promises";
import { axisTicks, htmlPage, htmlTable, textElement } from "../../io/page.ts";
import { maxOf, sumOf } from "../../model/collections.ts";
import { BrokerError, messageOf } from "../../model/errors.ts";
import { formatCount, formatDuration } from "../../model/format.ts";
import { DAY, HOUR, MINUTE } from "../../model/time.ts";
import { completedIn, type Run } from "../metrics.ts";
import type { Scenario } from "../scenario/scenario.ts";
import type { Result } from "../simulate.ts";
import { type Axis, heatMap, lineChart, type Series } from "./chart.ts";
import { COMPARISON_HEADINGS, comparisonRow } from "./comparison.ts";
import { coreCounts, jobCounts, loadBySite, percentStartedWithin } from "./series.ts";

const MAX_PLOTTED_SITES = 60;
const LONGEST_PLOTTED_WAIT_SECONDS = 30 * DAY;
const WAIT_TICKS_SECONDS = [1, 10, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY];
const WAIT_STEPS = 200;

/** One page that needs no other file. */
export function renderReport(name: string, scenario: Scenario, results: readonly Result[]): string {
  return htmlPage(`Simulation of ${name}`, [
    textElement("p", describe(scenario)),
    htmlTable(COMPARISON_HEADINGS, results.map(comparisonRow)),
    textElement("h2", "Spread of waits"),
    waitChart("Jobs started within a given wait, %", results),
    ...results.flatMap(({ policy, run }) => (run ? [textElement("h2", policy), ...runCharts(run, scenario)] : [])),
  ]);
}

export async function saveReport(path: string, page: string): Promise<void> {
  try {
    await writeFile(path, page);
  } catch (cause) {
    throw new BrokerError("invalid-input", `cannot write ${path}: ${messageOf(cause)}`, { cause });
  }
}

export function waitChart(title: string, results: readonly Result[]): string {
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

function describe(scenario: Scenario): string {
  const { sites, jobs, refreshSeconds, submitDelaySeconds, cancelDelaySeconds, outages, brokers } = scenario;
  const otherJobs = jobs.filter((job) => job.localSite !== undefined).length;
  const facts = [
    `${formatCount(sites.length, "site")} with ${formatCount(
      sumOf(sites, (site) => site.cores),
      "core",
    )}`,
    `a refresh every ${formatDuration(refreshSeconds)}`,
    otherJobs > 0 && `${formatCount(otherJobs, "job")} of other people's`,
    scenario.backfilling && "EASY backfilling",
    submitDelaySeconds > 0 && `${formatDuration(submitDelaySeconds)} to submit`,
    cancelDelaySeconds > 0 && `${formatDuration(cancelDelaySeconds)} to cancel`,
    outages.length > 0 && formatCount(outages.length, "outage"),
    brokers > 1 && `${brokers} independent brokers`,
  ];
  return `${facts.filter(Boolean).join("; ")}.`;
}

function runCharts(run: Run, { sites }: Scenario): string[] {
  const spanSeconds = maxOf(completedIn(run), ({ endedAt }) => endedAt);
  const axis = timeAxis(spanSeconds);
  const plotted = sites.toSorted((a, b) => b.cores - a.cores).slice(0, MAX_PLOTTED_SITES);
  const loadTitle = plotted.length < sites.length ? `Load of the ${plotted.length} largest sites` : "Load per site";
  const chart = (title: string, series: readonly Series[]): string =>
    lineChart(
      title,
      axis,
      series,
      1.05 *
        maxOf(
          series.flatMap(({ values }) => values),
          (value) => value,
        ),
    );
  return [
    heatMap(loadTitle, axis, loadBySite(run, plotted, spanSeconds)),
    chart("Waiting and running jobs", jobCounts(run, spanSeconds)),
    chart(
      "Requested against available cores",
      coreCounts(
        run,
        sumOf(sites, (site) => site.cores),
        spanSeconds,
      ),
    ),
  ];
}

function timeAxis(spanSeconds: number): Axis {
  const [title, unitSeconds] = spanSeconds > 3 * DAY ? ["Days", DAY] : ["Hours", HOUR];
  const span = spanSeconds / unitSeconds;
  return { title, ticks: axisTicks(span, 10).map((value) => ({ at: value / span, label: String(value) })) };
}
