// Charts are laid out in per cent of their width and in pixels of height, so their text keeps its size on any screen.
import { axisTicks, element, seriesColour, textElement } from "./page.ts";

export interface Series {
  readonly name: string;
  /** At equal steps from the left edge to the right. */
  readonly values: readonly number[];
  readonly dashed?: boolean;
}

export interface Band extends Series {
  /** Drawn in a second colour. */
  readonly otherValues?: readonly number[];
}

export interface Axis {
  readonly title: string;
  /** `at` runs from 0 at the left edge to 1 at the right. */
  readonly ticks: readonly { readonly at: number; readonly label: string }[];
}

const TOP = 16;
const AXIS_HEIGHT = 38;
const LINE_PLOT_HEIGHT = 170;
const LEGEND_STEP = 18;
const LABEL_HEIGHT = 15;
const BAND_HEIGHT = 11;
/** About as many as fit across a phone. */
const LABEL_CHARACTERS = 48;
const GRID = { stroke: "#888", "stroke-opacity": 0.35 };
/** Their number shares no factor with that of the colours, so many series pass before a pair comes again. */
const DASHES = [undefined, "9 3", "2 3"] as const;
const SOLID_SERIES = 4;

const percent = (share: number): string => `${(100 * share).toFixed(2)}%`;

export function lineChart(title: string, axis: Axis, series: readonly Series[], max: number): string {
  const heightOf = (value: number): number => LINE_PLOT_HEIGHT * (1 - value / (max || 1));
  const levels = axisTicks(max).flatMap((value) => {
    const y = TOP + heightOf(value);
    const label = textElement("text", value.toLocaleString("en"), { x: 2, y: y - 3 });
    return [element("line", { x1: 0, x2: "100%", y1: y, y2: y, ...GRID }), label];
  });
  const penOf = (index: number) => {
    const dashes = series.length > SOLID_SERIES ? DASHES[index % DASHES.length] : undefined;
    return {
      stroke: seriesColour(index),
      "stroke-width": 2,
      "stroke-dasharray": series[index]?.dashed ? "5 3" : dashes,
    };
  };
  const lines = series.map(({ values }, index) => {
    const points = values.map(
      (value, step) => `${(step / (values.length - 1)).toFixed(4)},${heightOf(value).toFixed(1)}`,
    );
    return element("polyline", {
      points: points.join(" "),
      fill: "none",
      "vector-effect": "non-scaling-stroke",
      ...penOf(index),
    });
  });
  const legend = series.flatMap(({ name }, index) => {
    const y = TOP + LINE_PLOT_HEIGHT + AXIS_HEIGHT + (index + 0.5) * LEGEND_STEP;
    return [element("line", { x1: 0, x2: 30, y1: y, y2: y, ...penOf(index) }), label(name, 36, y + 4)];
  });
  const marks = [stretched(TOP, LINE_PLOT_HEIGHT, lines), ...levels, ...legend];
  return frame(title, axis, { plot: LINE_PLOT_HEIGHT, legend: series.length * LEGEND_STEP }, marks);
}

/** The values of a band, from 0 to 1, are its shades. */
export function heatMap(title: string, axis: Axis, bands: readonly Band[]): string {
  const rowHeight = LABEL_HEIGHT + BAND_HEIGHT;
  const marks = bands.flatMap(({ name, values, otherValues }, row) => {
    const y = TOP + row * rowHeight + LABEL_HEIGHT;
    return [
      label(name, 2, y - 3),
      stretched(y, BAND_HEIGHT, (otherValues ? [values, otherValues] : [values]).map(shading)),
    ];
  });
  return frame(title, axis, { plot: bands.length * rowHeight, legend: 0 }, marks);
}

function shading(values: readonly number[], colour: number): string {
  const cells = values.flatMap((opacity, x) =>
    opacity < 0.005 ? [] : element("rect", { x, width: 1, height: BAND_HEIGHT, opacity }),
  );
  const pen = { fill: seriesColour(colour), "shape-rendering": "crispEdges" };
  return element("g", { ...pen, transform: `scale(${1 / values.length} 1)` }, cells);
}

/** For marks whose x runs from 0 to 1. */
function stretched(y: number, height: number, marks: readonly string[]): string {
  const box = {
    y,
    width: "100%",
    height,
    viewBox: `0 0 1 ${height}`,
    preserveAspectRatio: "none",
    overflow: "visible",
  };
  return element("svg", box, marks);
}

function frame(title: string, axis: Axis, heights: { plot: number; legend: number }, marks: readonly string[]): string {
  const bottom = TOP + heights.plot;
  const ticks = axis.ticks.flatMap(({ at, label }) => {
    const x = percent(at);
    return [
      element("line", { x1: x, x2: x, y1: TOP, y2: bottom + 4, ...GRID }),
      textElement("text", label, { x, y: bottom + 17, "text-anchor": anchorAt(at) }),
    ];
  });
  const size = { xmlns: "http://www.w3.org/2000/svg", width: "100%", height: bottom + AXIS_HEIGHT + heights.legend };
  const text = { "font-family": "sans-serif", "font-size": 12, fill: "currentColor" };
  return element("svg", { ...size, ...text, role: "img", "aria-label": title }, [
    ticks.join(""),
    marks.join(""),
    textElement("text", axis.title, { x: "50%", y: bottom + 33, "text-anchor": "middle" }),
  ]);
}

/** Keeps a tick's label within the chart. */
function anchorAt(at: number): string {
  if (at < 0.03) return "start";
  return at > 0.95 ? "end" : "middle";
}

/** A long name loses its middle, since names differ at either end. */
function label(name: string, x: number, y: number): string {
  const characters = [...name];
  if (characters.length > LABEL_CHARACTERS) {
    characters.splice(LABEL_CHARACTERS / 3, characters.length - LABEL_CHARACTERS + 1, "…");
  }
  return textElement("text", characters.join(""), { x, y });
}
