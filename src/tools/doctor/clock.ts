import { wasPublishedAhead } from "../../discover/cleaning/clean.ts";
import { formatCount, formatDuration } from "../../model/format.ts";
import type { Target } from "../../model/target.ts";
import { MINUTE } from "../../model/time.ts";
import { type Finding, ok, problem, warning } from "./finding.ts";

const NOTICEABLE_SECONDS = MINUTE;
/** A proxy is dated back by this much, so past it a site finds a new one not yet valid. */
const HARMFUL_SECONDS = 5 * MINUTE;
/** Sites publish every minute or two, and some take as long again to gather their figures. */
const USUAL_AGE_SECONDS = 15 * MINUTE;
const REMEDY = "run `timedatectl set-ntp true`; if this clock is right, tell the sites' administrators";

/** `skews` holds the seconds by which each site's Date header is ahead of us. */
export function examineClock(skews: ReadonlyMap<string, number>, targets: readonly Target[]): Finding[] {
  const sorted = [...skews.values()].sort((a, b) => Math.abs(a) - Math.abs(b));
  const median = sorted[Math.floor((sorted.length - 1) / 2)];
  if (median === undefined) return byPublication(targets.filter(({ source }) => /^(https?|ldap):/.test(source)));
  const sites = formatCount(skews.size, "site");
  const seconds = Math.abs(median);
  if (seconds < NOTICEABLE_SECONDS) return [ok("clock", `within a minute of ${sites}`)];
  const message = `this clock is ${formatDuration(seconds)} ${median > 0 ? "behind" : "ahead of"} ${sites}`;
  return [(seconds > HARMFUL_SECONDS ? problem : warning)("clock", message, REMEDY)];
}

/** A-REX itself sends no Date header, which leaves the coarser times at which the sites published. */
function byPublication(targets: readonly Target[]): Finding[] {
  if (targets.length === 0) return [];
  const ahead = [...new Set(targets.filter(wasPublishedAhead).map(({ site }) => site))];
  if (ahead.length > 0) return [warning("clock", `this clock is behind that of ${ahead.join(", ")}`, REMEDY)];
  const age = targets.reduce(
    (least, { fetchedAt, publishedAt }) => Math.min(least, fetchedAt - publishedAt),
    Number.POSITIVE_INFINITY,
  );
  const message = `by this clock, the sites last published ${formatDuration(age)} ago`;
  return [age > USUAL_AGE_SECONDS ? warning("clock", `${message}, so it may be ahead`, REMEDY) : ok("clock", message)];
}
