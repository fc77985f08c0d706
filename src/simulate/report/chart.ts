import { axisTicks, element, seriesColour, svgImage, textElement } from "../../io/page.ts";

export interface Series {
  readonly name: string;
  /** At equal steps from the left edge to the right. */
  readonly values: readonly number[];
  readonly dashed?: boolean;
}

export interface Axis {
  readonly title: string;
  /** `at` runs from 0 at the left edge to 1 at the right. */
  readonly ticks: readonly { readonly at: number; readonly label: string }[];
}

const WIDTH = 960;
const LEFT = 130;
const PLOT_WIDTH = 650;
const TOP = 28;
const BOTTOM = 42;
const LINE_PLOT_HEIGHT = 170;
const ROW_HEIGHT = 14;
const LEGEND_STEP = 18;
const LEGEND_LEFT = LEFT + PLOT_WIDTH + 16;
const GRID_COLOUR = "#ddd";

export function lineChart(title: string, axis: Axis, series: readonly Series[], max: number): string {
  const height = Math.max(LINE_PLOT_HEIGHT, series.length * LEGEND_STEP);
  const yOf = (value: number): number => TOP + height * (1 - value / (max || 1));
  const levels = axisTicks(max).flatMap((value) => [
    element("line", { x1: LEFT, x2: LEFT + PLOT_WIDTH, y1: yOf(value), y2: yOf(value), stroke: GRID_COLOUR }),
    rowLabel(value.toLocaleString("en"), yOf(value) + 4),
  ]);
  const lines = series.flatMap(({ name, values, dashed }, index) => {
    const pen = { stroke: seriesColour(index), "stroke-width": 1.5, "stroke-dasharray": dashed ? "5 3" : undefined };
    const xOf = (step: number): number => LEFT + (PLOT_WIDTH * step) / (values.length - 1);
    const points = values.map((value, step) => `${xOf(step).toFixed(1)},${yOf(value).toFixed(1)}`).join(" ");
    const y = TOP + 6 + index * LEGEND_STEP;
    return [
      element("polyline", { points, fill: "none", ...pen }),
      element("line", { x1: LEGEND_LEFT, x2: LEGEND_LEFT + 16, y1: y, y2: y, ...pen }),
      textElement("text", shortened(name, 22), { x: LEGEND_LEFT + 22, y: y + 4 }),
    ];
  });
  return frame(title, axis, height, levels.concat(lines));
}

/** One band for each series, whose values from 0 to 1 are shades. */
export function heatMap(title: string, axis: Axis, series: readonly Series[]): string {
  const bands = series.flatMap(({ name, values }, row) => {
    const y = TOP + row * ROW_HEIGHT;
    const width = PLOT_WIDTH / values.length;
    const cells = values.flatMap((value, step) => {
      const cell = { x: LEFT + step * width, y, width, height: ROW_HEIGHT - 1, opacity: value };
      return value < 0.005 ? [] : [element("rect", cell)];
    });
    const shading = { fill: seriesColour(0), "shape-rendering": "crispEdges" };
    return [rowLabel(shortened(name, 18), y + ROW_HEIGHT - 3), element("g", shading, cells)];
  });
  const legend = [1, 0.5, 0.1].flatMap((opacity, index) => {
    const y = TOP + index * ROW_HEIGHT;
    return [
      element("rect", { x: LEGEND_LEFT, y, width: 16, height: ROW_HEIGHT - 1, fill: seriesColour(0), opacity }),
      textElement("text", `${opacity * 100} %`, { x: LEGEND_LEFT + 22, y: y + ROW_HEIGHT - 3 }),
    ];
  });
  return frame(title, axis, series.length * ROW_HEIGHT, bands.concat(legend));
}

function frame(title: string, axis: Axis, plotHeight: number, marks: readonly string[]): string {
  const bottom = TOP + plotHeight;
  const ticks = axis.ticks.flatMap(({ at, label }) => {
    const x = LEFT + at * PLOT_WIDTH;
    return [
      element("line", { x1: x, x2: x, y1: TOP, y2: bottom + 4, stroke: GRID_COLOUR }),
      textElement("text", label, { x, y: bottom + 17, "text-anchor": "middle" }),
    ];
  });
  return svgImage(title, WIDTH, bottom + BOTTOM, [
    textElement("text", title, { x: LEFT, y: 16, "font-weight": "bold" }),
    ticks.join(""),
    marks.join(""),
    textElement("text", axis.title, { x: LEFT + PLOT_WIDTH / 2, y: bottom + 34, "text-anchor": "middle" }),
  ]);
}

function rowLabel(text: string, y: number): string {
  return textElement("text", text, { x: LEFT - 8, y, "text-anchor": "end" });
}

function shortened(name: string, length: number): string {
  const characters = [...name];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : name;
}
