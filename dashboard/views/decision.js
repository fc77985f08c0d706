import { tag } from "../lib/dom.js";
import { formatCount, formatDuration, formatNumber, placeOf } from "../lib/format.js";
import { age, badge, muted } from "./parts.js";

const RANKED_UNFOLDED = 5;
const MOST_LISTED = 200;

/** The place that a decision sends its job to, if any. */
export function destinationOf({ action, ranked }) {
  return action === "place" || action === "move" ? placeOf(ranked[0]) : undefined;
}

/** Who decided, on what estimate, how the queues scored, and which could not take the job. */
export function explanation(decision) {
  const { policy, at, reason, estimate, alternative } = decision;
  const script = tag("code", { title: `SHA-256 of the script: ${policy.hash}` }, policy.hash.slice(0, 8));
  return tag(
    "div",
    { class: "explanation" },
    tag("p", { class: "muted" }, `Decided by ${policy.name} `, script, " · ", age(at)),
    reason && tag("p", {}, reason),
    alternative !== undefined && tag("p", {}, `The description's alternative ${alternative + 1} was used.`),
    estimate && tag("p", {}, muted("Expected to run: "), `${formatDuration(estimate.seconds)} (${estimate.source})`),
    ranking(decision),
    rejections(decision),
  );
}

function ranking(decision) {
  const { ranked } = decision;
  if (ranked.length === 0) return undefined;
  const chosen = destinationOf(decision);
  const items = ranked.slice(0, MOST_LISTED).map((target) => rankedItem(target, placeOf(target) === chosen));
  const list = (start, members) => tag("ol", { class: "ranking", start, "aria-label": "Ranking, best first" }, members);
  const rest = items.slice(RANKED_UNFOLDED);
  const summary = tag("summary", {}, `${formatNumber(rest.length)} more`);
  return [
    list(1, items.slice(0, RANKED_UNFOLDED)),
    rest.length > 0 && tag("details", { "data-key": "ranked" }, summary, list(RANKED_UNFOLDED + 1, rest)),
  ];
}

function rankedItem(target, isChosen) {
  const components = Object.entries(target.components ?? {}).map(([name, value]) =>
    tag("li", {}, muted(name), ` ${formatNumber(value)}`),
  );
  const place = tag("span", {}, tag("b", {}, placeOf(target)), isChosen && [" ", badge("chosen", "good")]);
  const score = tag("span", { title: String(target.score) }, muted("score "), tag("b", {}, formatNumber(target.score)));
  return tag(
    "li",
    {},
    tag("p", { class: "spread" }, place, score),
    components.length > 0 && tag("ul", { class: "figures", "aria-label": "Components of the score" }, components),
  );
}

function rejections({ rejected, rejectedCounts }) {
  const counts = Object.entries(rejectedCounts);
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  if (total === 0) return undefined;
  const listed = rejected.slice(0, MOST_LISTED);
  const items = listed.map((target) => tag("li", {}, tag("b", {}, placeOf(target)), " ", muted(target.message)));
  const byCode = counts.map(([code, count]) => `${code} × ${formatNumber(count)}`).join(", ");
  return tag(
    "details",
    { "data-key": "rejected", open: total <= RANKED_UNFOLDED },
    tag("summary", {}, `${formatCount(total, "queue")} rejected `, muted(byCode)),
    tag("ul", { class: "rejections" }, items),
    total > listed.length &&
      tag("p", { class: "muted" }, `${formatNumber(total - listed.length)} more are not listed.`),
  );
}
