import { groupBy, sumOf } from "../../model/collections.ts";
import type { Decision, RankedTarget, RejectedTarget } from "../../model/decision.ts";
import { formatCount, formatDuration } from "../../model/format.ts";
import type { Job } from "../../model/job.ts";
import type { Target } from "../../model/target.ts";
import { formatTable } from "../table.ts";

export interface DecidedJob {
  readonly job: Job;
  readonly decision: Decision;
}

/** What `rank --json` and `arcsub --explain --json` say of one job. */
export function decisionDocument({ job, decision }: DecidedJob): object {
  const { action, reason, policy, alternative, estimate, ranked, passedOver, rejected } = decision;
  return { name: job.name ?? "", action, reason, policy, alternative, estimate, ranked, passedOver, rejected };
}

/** One job gets its whole ranking. A batch gets a line per job, unless `long`, and then why any found no place. */
export function formatDecisions(decided: readonly DecidedJob[], targets: readonly Target[], long = false): string {
  const byId = new Map(targets.map((target) => [target.id, target]));
  if (long || decided.length === 1) return decided.map((one, index) => formatDecision(one, index, byId)).join("\n\n");
  const unplaced = decided.flatMap((one, index) => (one.decision.action === "reject" ? [{ one, index }] : []));
  // The members of a large array are mostly rejected alike.
  const distinct = groupBy(unplaced, ({ one }) => JSON.stringify(one.decision.rejected));
  const explained = [...distinct.values()].flatMap((alike) => alike.slice(0, 1));
  return [formatBatch(decided), ...explained.map(({ one, index }) => formatDecision(one, index, byId))].join("\n\n");
}

export function formatRejections(rejected: readonly RejectedTarget[]): string {
  return formatTable(
    ["Rejected", "Code", "Why"],
    rejected.map((target) => [labelOf(target), target.code, target.message]),
  );
}

export function jobLabel(job: Job, index: number): string {
  return job.name ?? `job ${index + 1}`;
}

export function formatVerdict({ job, decision }: DecidedJob, index: number): string {
  return `${jobLabel(job, index)}: ${verdictOf(decision)} (policy ${decision.policy.name})`;
}

function formatDecision({ job, decision }: DecidedJob, index: number, targets: ReadonlyMap<string, Target>): string {
  const { estimate, alternative } = decision;
  const ranked = scoredIn(decision);
  const isScored = new Set(ranked.map(labelOf));
  const rejected = decision.rejected.filter((target) => !isScored.has(labelOf(target)));
  return [
    formatVerdict({ job, decision }, index),
    needsOf(job),
    estimate && `Estimate: ${formatDuration(estimate.seconds)} at speed 1, from ${estimate.source}`,
    alternative !== undefined && `Nothing suits the main description, so this is its alternative ${alternative + 1}`,
    ranked.length > 0 && `\n${formatRanking(decision, targets)}`,
    ranked.some(({ sources }) => sources) && `\n${formatSources(ranked)}`,
    rejected.length > 0 && `\n${formatRejections(rejected)}`,
  ]
    .filter(Boolean)
    .join("\n");
}

function needsOf({ cores = 1, memoryMb, wallSeconds, cpuSeconds }: Job): string {
  const needs = [
    formatCount(cores, "core"),
    memoryMb && (cores > 1 ? `${memoryMb} MB a core (${memoryMb * cores} MB in all)` : `${memoryMb} MB`),
    wallSeconds && `${formatDuration(wallSeconds)} wall time`,
    cpuSeconds && `${formatDuration(cpuSeconds)} CPU time in all`,
  ];
  return `Asks for: ${needs.filter(Boolean).join(", ")}`;
}

function verdictOf({ action, ranked: [best], reason }: Decision): string {
  if (action === "hold") return reason ? `held: ${reason}` : "held";
  return action === "reject" || !best ? (reason ?? "no queue can take it") : labelOf(best);
}

function scoredIn({ ranked, passedOver = [] }: Decision): RankedTarget[] {
  return [...ranked, ...passedOver];
}

function formatRanking(decision: Decision, targets: ReadonlyMap<string, Target>): string {
  const { at } = decision;
  const ranked = scoredIn(decision);
  const components = [...new Set(ranked.flatMap((target) => Object.keys(target.components ?? {})))];
  const rows = ranked.map((entry, index) => {
    const target = targets.get(labelOf(entry));
    return [
      index < decision.ranked.length ? index + 1 : "-",
      labelOf(entry),
      formatFigure(entry.score),
      ...components.map((name) => formatFigure(entry.components?.[name])),
      `${target?.freeSlots ?? "?"}/${target?.totalSlots ?? "?"}`,
      target?.waitingJobs ?? "-",
      formatFigure(target?.speed),
      target ? formatDuration(Math.max(0, at - target.publishedAt)) : "-",
    ];
  });
  return formatTable(["#", "Queue", "Score", ...components, "Free", "Waiting", "Speed", "Age"], rows);
}

/** Each figure that the policy accounts for, in words. */
function formatSources(ranked: readonly RankedTarget[]): string {
  const rows = ranked.flatMap((entry) =>
    Object.entries(entry.sources ?? {}).map(([name, source], index) => [
      index === 0 ? labelOf(entry) : "",
      formatComponent(name, entry.components?.[name]),
      source,
    ]),
  );
  return formatTable(["Queue", "Predicted", "From"], rows);
}

/** `waitSeconds` reads as `wait 2 min`. */
function formatComponent(name: string, value: number | undefined): string {
  const [, what] = /^(.+)Seconds$/.exec(name) ?? [];
  return what && value !== undefined ? `${what} ${formatDuration(value)}` : `${name} ${formatFigure(value)}`;
}

/** It shares a line with another, so a transfer that takes no time is left out. */
function formatForecast({ components, sources }: RankedTarget): string {
  return Object.keys(sources ?? {})
    .filter((name) => name !== "transferSeconds" || (components?.[name] ?? 0) >= 1)
    .map((name) => formatComponent(name, components?.[name]))
    .join(", ");
}

function formatBatch(decided: readonly DecidedJob[]): string {
  const rows = decided.map(({ job, decision }, index) => {
    const [best, next] = decision.action === "hold" ? [undefined, ...scoredIn(decision)] : scoredIn(decision);
    const { estimate } = decision;
    // A policy that holds jobs releases each to one queue, which says nothing against the others.
    const { "passed-over": _, ...rejectedCounts } = decision.rejectedCounts;
    return [
      jobLabel(job, index),
      verdictOf(decision),
      formatFigure(best?.score),
      (best && formatForecast(best)) || "-",
      next ? `${labelOf(next)} (${formatForecast(next) || formatFigure(next.score)})` : "-",
      estimate ? `${formatDuration(estimate.seconds)}, from ${estimate.source}` : "-",
      sumOf(Object.values(rejectedCounts), Number),
    ];
  });
  const table = formatTable(["Job", "Goes to", "Score", "Predicted", "Next best", "Estimate", "Rejected"], rows);
  const last = decided.at(-1);
  const scored = last ? scoredIn(last.decision).filter(({ sources }) => sources) : [];
  const forecasts = scored.length > 0 ? `\n\nFor the last of them:\n${formatSources(scored)}` : "";
  return `Policy: ${last?.decision.policy.name}\n${table}${forecasts}`;
}

function labelOf({ site, queue }: RankedTarget | RejectedTarget): string {
  return `${site}/${queue}`;
}

function formatFigure(figure: number | undefined): string {
  if (figure === undefined) return "-";
  return String(Math.abs(figure) >= 1000 ? Math.round(figure) : Number(figure.toPrecision(3)));
}
