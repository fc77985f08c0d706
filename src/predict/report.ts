import { axisTicks, element, htmlPage, htmlTable, seriesColour, svgImage, textElement } from "../io/page.ts";
import { groupBy } from "../model/collections.ts";
import { formatCount } from "../model/format.ts";
import { type Platform, routesOf } from "./platform.ts";
import type { Candidate } from "./predict.ts";
import { replay } from "./replay/replay.ts";
import { describeAllocation, formatSeconds, tabulate } from "./summary.ts";

const COLUMNS = 820;
const MAX_ROWS = 64;
const SHADES = 8;
const MARGIN = { left: 140, right: 24, top: 8, bottom: 40 };
const ROW_HEIGHT = 14;
const HOST_GAP = 8;
const LABEL_CHARACTERS = 13;
const WAITING_COLOUR = "#e4e4e4";

/** A page with the timeline of the best candidate, and the table of all. */
export function reportPage(best: Candidate, candidates: readonly Candidate[], platform: Platform): string {
  const { headings, rows } = tabulate(candidates);
  const stride = Math.ceil(best.placement.length / MAX_ROWS);
  const sampling = stride > 1 ? ` One rank in ${stride} is drawn.` : "";
  const waiting = best.waitSeconds > 0 ? `, after ${formatSeconds(best.waitSeconds)} in a queue` : "";
  return htmlPage(`Prediction for ${best.trace.name}`, [
    textElement(
      "p",
      `The best of ${formatCount(candidates.length, "candidate")} is ${describeAllocation(best)}: ` +
        `${formatSeconds(best.computeSeconds)} computing and ${formatSeconds(best.communicationSeconds)} ` +
        `communicating${waiting}.`,
    ),
    textElement("h2", "Timeline"),
    textElement("p", `Each row is a rank: coloured while it computes, grey while it waits for messages.${sampling}`),
    timeline(best, platform, stride),
    textElement("h2", "Candidates"),
    htmlTable(headings, rows),
  ]);
}

/** For each rank drawn, the fraction of each column's time that it spends computing. */
function busyFractions(best: Candidate, platform: Platform, ranks: readonly number[]): Map<number, Float64Array> {
  const rows = new Map(ranks.map((rank) => [rank, new Float64Array(COLUMNS)]));
  const columnsPerSecond = COLUMNS / runSecondsOf(best);
  const onCompute = (rank: number, startSeconds: number, endSeconds: number): void => {
    const row = rows.get(rank);
    const start = startSeconds * columnsPerSecond;
    const end = Math.min(COLUMNS, endSeconds * columnsPerSecond);
    for (let column = Math.floor(start); row && column < end; column++) {
      row[column] = (row[column] ?? 0) + Math.min(end, column + 1) - Math.max(start, column);
    }
  };
  replay(best.trace, best.placement, {
    routes: routesOf(platform),
    flopsPerSecond: platform.flopsPerSecond,
    onCompute,
  });
  return rows;
}

function runSecondsOf({ computeSeconds, communicationSeconds }: Candidate): number {
  return computeSeconds + communicationSeconds || 1;
}

function timeline(best: Candidate, platform: Platform, stride: number): string {
  const { placement } = best;
  const hosts = [...groupBy(placement.keys(), (rank) => placement[rank]?.name ?? "")].map(([name, ranks]) => ({
    name,
    ranks: ranks.filter((_, position) => position % stride === 0),
  }));
  const fractions = busyFractions(
    best,
    platform,
    hosts.flatMap(({ ranks }) => ranks),
  );
  const shapes: string[] = [];
  let y = MARGIN.top;
  hosts.forEach(({ name, ranks }, index) => {
    const label = name.length > LABEL_CHARACTERS ? `${name.slice(0, LABEL_CHARACTERS - 1)}…` : name;
    shapes.push(textElement("text", label, { x: 0, y: y + 11, fill: seriesColour(index), "font-weight": "bold" }));
    for (const rank of ranks) {
      shapes.push(textElement("text", `${rank}`, { x: MARGIN.left - 6, y: y + 11, "text-anchor": "end" }));
      shapes.push(drawRow(fractions.get(rank) ?? [], y, seriesColour(index)));
      y += ROW_HEIGHT;
    }
    y += HOST_GAP;
  });
  const width = MARGIN.left + COLUMNS + MARGIN.right;
  return svgImage("When each rank computes", width, y + MARGIN.bottom, [...shapes, drawAxis(runSecondsOf(best), y)]);
}

/** One rectangle for each stretch of equal shade. */
function drawRow(fractions: Iterable<number>, y: number, fill: string): string {
  const shades = Array.from(fractions, (fraction) => Math.ceil(Math.min(1, fraction) * SHADES));
  const row = { y, height: ROW_HEIGHT - 2 };
  const rectangles = [element("rect", { ...row, x: MARGIN.left, width: COLUMNS, fill: WAITING_COLOUR })];
  let start = 0;
  shades.forEach((shade, column) => {
    if (shades[column + 1] === shade) return;
    const place = { ...row, x: MARGIN.left + start, width: column + 1 - start };
    if (shade > 0) rectangles.push(element("rect", { ...place, fill, opacity: shade / SHADES }));
    start = column + 1;
  });
  return rectangles.join("");
}

function drawAxis(runSeconds: number, y: number): string {
  const centred = { "text-anchor": "middle" };
  const ticks = axisTicks(runSeconds, 8).flatMap((seconds) => {
    const x = MARGIN.left + (seconds / runSeconds) * COLUMNS;
    return [
      element("line", { x1: x, x2: x, y1: y - 6, y2: y, stroke: "#666" }),
      textElement("text", `${seconds}`, { x, y: y + 14, ...centred }),
    ];
  });
  const title = textElement("text", "Seconds from the start", { x: MARGIN.left + COLUMNS / 2, y: y + 32, ...centred });
  return [...ticks, title].join("");
}
