import { type Band, heatMap } from "../io/pages/chart.ts";
import { axisTicks, element, htmlPage, htmlTable, textElement } from "../io/pages/page.ts";
import { shellWord } from "../io/text/shell.ts";
import { groupBy } from "../model/collections.ts";
import { answerOf, whereTimeGoes } from "./answer.ts";
import { type Platform, routesOf } from "./platform.ts";
import type { Candidate } from "./predict.ts";
import type { OnActivity } from "./replay/process.ts";
import { replay } from "./replay/replay.ts";
import { tabulate } from "./summary.ts";

const COLUMNS = 300;
/** As many as fit on a sheet of paper. */
const MAX_ROWS = 32;

/** A page with the answer, the table of all candidates and the timeline of the best. `flags` named the platform. */
export function reportPage(
  best: Candidate,
  candidates: readonly Candidate[],
  platform: Platform,
  flags: readonly string[],
): string {
  const command = ["arcbroker", "predict", "--trace", best.trace.name, ...flags, "--launch", "--"].map(shellWord);
  const order = best.rankOrder === "clustered" ? ", and keeps the ranks that talk most on one machine" : "";
  const { headings, rows } = tabulate(candidates);
  // The time and the margin decide, so they stand where a phone shows them.
  const columns = [...new Set([0, headings.indexOf("Time"), headings.indexOf(""), ...headings.keys()])];
  const reordered = (cells: string[]): string[] => columns.map((column) => cells[column] ?? "");
  return htmlPage(`Prediction for ${best.trace.name}`, [
    element("p", {}, [textElement("strong", answerOf(best, candidates))]),
    textElement("p", whereTimeGoes(best)),
    textElement(
      "p",
      `This command runs your program there${order}. With --emit in place of --launch, it only writes the files for mpirun.`,
    ),
    element("p", {}, [textElement("code", `${command.join(" ")} ./PROGRAM`)]),
    textElement("h2", "Candidates"),
    textElement(
      "p",
      "Each machine's name is followed by the number of ranks that it runs. Clustered ranks are grouped by who talks most.",
    ),
    htmlTable(reordered(headings).with(2, "Longer by"), rows.map(reordered)),
    textElement("h2", "Timeline"),
    timeline(best, platform),
  ]);
}

function timeline(best: Candidate, platform: Platform): string {
  const { placement } = best;
  const stride = Math.ceil(placement.length / MAX_ROWS);
  const byHost = [...groupBy(placement.keys(), (rank) => placement[rank]).values()];
  const runSeconds = best.computeSeconds + best.communicationSeconds || 1;
  const ticks = axisTicks(runSeconds, 4).map((seconds) => ({ at: seconds / runSeconds, label: `${seconds}` }));
  const bands = bandsOf(
    best,
    platform,
    byHost.flatMap((ranks) => ranks.filter((_, position) => position % stride === 0)),
    runSeconds,
  );
  const title =
    "Each rank is blue while it computes, orange while it communicates, and blank while it waits for other ranks." +
    (stride > 1 ? ` Of each machine, one rank in ${stride} is drawn.` : "");
  const chart = heatMap(title, { title: "Seconds from the start", ticks }, bands);
  return element("figure", {}, [textElement("figcaption", title), chart]);
}

/** For each rank, the fraction of each column's time that it spends on each activity. */
function bandsOf(
  { trace, placement }: Candidate,
  platform: Platform,
  ranks: readonly number[],
  runSeconds: number,
): Band[] {
  const blank = (): number[] => new Array(COLUMNS).fill(0);
  const rows = new Map(ranks.map((rank) => [rank, { computing: blank(), communicating: blank() }]));
  const onActivity: OnActivity = (activity, rank, startSeconds, endSeconds) => {
    const row = rows.get(rank)?.[activity];
    const start = (COLUMNS * startSeconds) / runSeconds;
    const end = COLUMNS * Math.min(1, endSeconds / runSeconds);
    for (let column = Math.floor(start); row && column < end; column++) {
      row[column] = (row[column] ?? 0) + Math.min(end, column + 1) - Math.max(start, column);
    }
  };
  replay(trace, placement, { routes: routesOf(platform), flopsPerSecond: platform.flopsPerSecond, onActivity });
  return [...rows].map(([rank, { computing, communicating }]) => ({
    name: `${placement[rank]?.name}, rank ${rank}`,
    values: computing,
    otherValues: communicating,
  }));
}
