import { now, requestJson } from "../lib/api.js";
import { element, render, tag } from "../lib/dom.js";
import { formatCount, formatNumber, placeOf } from "../lib/format.js";
import { keepFresh } from "../lib/refresher.js";
import { age, badge, gauge, muted, wideRow } from "./parts.js";

const COLUMNS = 7;
const STALE_SECONDS = 600;
const NEARLY_FULL = 0.9;
const AGEING_MS = 5000;

export function showSites() {
  let discovery;

  async function refresh(signal) {
    discovery = await requestJson("sites", { signal });
    draw(discovery);
  }

  // Figures grow old also while the service is silent.
  setInterval(() => discovery && !document.hidden && draw(discovery), AGEING_MS);
  return keepFresh(refresh, { everyMs: 15_000, problem: element("sites-problem") });
}

function draw({ targets, failures }) {
  const rows = [...targets.map(queueRow), ...failures.map(failureRow)];
  render(element("site-rows"), rows.length > 0 ? rows : wideRow(COLUMNS, "The service offers no queues."));
  const total = (field) => formatNumber(targets.reduce((sum, target) => sum + (target[field] ?? 0), 0));
  const summary = [
    `${formatCount(targets.length, "queue")} at ${formatCount(new Set(targets.map(({ site }) => site)).size, "site")}`,
    `${total("freeSlots")} of ${total("totalSlots")} slots free`,
    failures.length > 0 && `${formatCount(failures.length, "source")} silent`,
  ];
  render(element("sites-summary"), summary.filter(Boolean).join(" · "));
}

function queueRow(target) {
  return tag(
    "tr",
    { "data-key": target.id },
    tag("th", { scope: "row" }, placeOf(target)),
    tag("td", {}, condition(target)),
    tag("td", {}, load(target)),
    tag("td", { class: "number" }, formatNumber(target.waitingJobs)),
    tag("td", { class: "number" }, formatNumber(target.speed)),
    tag("td", { class: "apart" }, monitors(target.figures)),
    tag("td", { class: "number" }, freshness(target.publishedAt)),
  );
}

function failureRow({ source, code, message }) {
  return tag(
    "tr",
    { "data-key": source },
    tag("th", { scope: "row" }, source),
    tag("td", {}, badge(code, "bad")),
    tag("td", { colspan: COLUMNS - 2, class: "muted" }, message),
  );
}

function condition({ health = "ok", servingState = "production", downtime, figures }) {
  if (downtime?.start <= now() && !(downtime.end < now())) return badge("downtime", "bad");
  if (figures.health?.value === 0) return badge("critical", "bad");
  if (health !== "ok") return badge(health, health === "warning" ? "warning" : "bad");
  return servingState === "production" ? badge("open", "good") : badge(servingState, "warning");
}

function load({ totalSlots, freeSlots, runningJobs }) {
  const used = freeSlots === undefined ? runningJobs : totalSlots - freeSlots;
  if (!totalSlots || used === undefined) return muted("not published");
  const fraction = used / totalSlots;
  const caption = `${formatNumber(used)} of ${formatNumber(totalSlots)}`;
  return gauge(fraction, caption, fraction >= NEARLY_FULL ? "warning" : "busy");
}

function monitors(figures) {
  const readings = Object.entries(figures).map(([name, { value, measuredAt, source }]) =>
    tag("li", { title: `from ${source}` }, muted(name), ` ${formatNumber(value)} `, muted(freshness(measuredAt))),
  );
  return readings.length > 0 ? tag("ul", { class: "figures" }, readings) : muted("–");
}

function freshness(epochSeconds) {
  return [now() - epochSeconds > STALE_SECONDS && [badge("stale", "warning"), " "], age(epochSeconds)];
}
