import { now } from "../lib/api.js";
import { tag } from "../lib/dom.js";
import { formatDuration } from "../lib/format.js";

/** Each state's colour, in the order of a task's life. */
export const STATE_TONES = new Map([
  ["waiting", "plain"],
  ["held", "plain"],
  ["submitting", "plain"],
  ["queued", "warning"],
  ["running", "busy"],
  ["doubtful", "warning"],
  ["finished", "good"],
  ["failed", "bad"],
  ["cancelled", "plain"],
  ["blocked", "bad"],
]);

export function badge(text, tone = STATE_TONES.get(text)) {
  return tag("span", { class: "badge", "data-tone": tone }, text);
}

export function muted(...children) {
  return tag("span", { class: "muted" }, children);
}

export function age(epochSeconds, suffix = " ago") {
  const date = new Date(epochSeconds * 1000);
  const text = formatDuration(now() - epochSeconds) + suffix;
  return tag("time", { datetime: date.toJSON() ?? undefined, title: date.toLocaleString() }, text);
}

/** The caption says it all, so a screen reader skips the bar. */
export function gauge(fraction, caption, tone) {
  const bar = tag("progress", { value: fraction, "aria-hidden": "true", "data-tone": tone });
  return tag("span", { class: "gauge" }, bar, caption);
}

export function wideRow(columns, ...children) {
  return tag("tr", {}, tag("td", { colspan: columns, class: "empty" }, children));
}
