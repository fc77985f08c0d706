import { escapeXml } from "../text/xml.ts";

/** Okabe and Ito's palette, which people with any kind of colour vision can tell apart. */
const PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "currentColor", "#999999"] as const;

export function seriesColour(index: number): string {
  return PALETTE[index % PALETTE.length] ?? PALETTE[0];
}

type Attributes = Readonly<Record<string, string | number | undefined>>;

/** An HTML or SVG element. Attributes are escaped; `children` are markup already. */
export function element(name: string, attributes: Attributes, children: readonly string[] = []): string {
  const written = Object.entries(attributes).map(([key, value]) => {
    if (value === undefined) return "";
    return ` ${key}="${typeof value === "number" ? Number(value.toFixed(2)) : escapeXml(value)}"`;
  });
  return `<${name}${written.join("")}>${children.join("")}</${name}>`;
}

/** An element that holds only text, which is escaped. */
export function textElement(name: string, text: string, attributes: Attributes = {}): string {
  return element(name, attributes, [escapeXml(text)]);
}

export function htmlTable(headings: readonly string[], rows: readonly (readonly (string | number)[])[]): string {
  const row = (tag: string, cells: readonly (string | number)[]): string =>
    element("tr", {}, [cells.map((cell) => textElement(tag, String(cell))).join("")]);
  return element("table", {}, [row("th", headings), ...rows.map((cells) => row("td", cells))]);
}

const STYLE = `
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem }
h2, h3, figcaption { break-after: avoid }
svg, figure, tr { break-inside: avoid }
figure { margin: 1.5rem 0 }
figcaption, dt { font-weight: bold }
table { display: block; overflow-x: auto; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .5rem; border-bottom: 1px solid #8886; text-align: right; overflow-wrap: normal }
td { white-space: nowrap }
th:first-child, td:first-child { text-align: left; white-space: normal; overflow-wrap: anywhere; min-width: 7.5rem }
@media print { :root { color-scheme: light } body { font-size: 12px; margin: 0 } table { display: table; font-size: 10px } }`;

/** A whole page, which may load nothing and run nothing. `body` is markup. */
export function htmlPage(title: string, body: readonly string[]): string {
  return [
    "<!doctype html>",
    '<html lang="en">',
    '<meta charset="utf-8">',
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">`,
    textElement("title", title),
    `<style>${STYLE}</style>`,
    textElement("h1", title),
    body.join("\n"),
    "</html>\n",
  ].join("\n");
}

/** Round values from 0 up to `max`, about `count` of them, for an axis. */
export function axisTicks(max: number, count = 5): number[] {
  if (!(max > 0)) return [0];
  const magnitude = 10 ** Math.floor(Math.log10(max / count));
  const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= max / count) ?? 10);
  return Array.from({ length: Math.floor(max / step) + 1 }, (_, index) => Number((index * step).toPrecision(12)));
}
