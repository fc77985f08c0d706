import {
  type Campaign,
  type FailureGroup,
  type Stragglers,
  secondsSoFar,
  type TaskSummary,
} from "../../model/campaign.ts";
import { groupBy, sumOf } from "../../model/collections.ts";
import { formatCount, formatDuration, formatSome } from "../../model/format.ts";
import { TASK_STATES } from "../../model/task.ts";
import { MINUTE, systemClock } from "../../model/time.ts";
import { type CampaignUsage, formatAdvice, formatCoreHours, percentLost } from "../../model/usage.ts";
import { formatTable } from "../table.ts";
import { formatLocalTime } from "./status.ts";

const ROWS_SHOWN = 20;
const CSV_FIELDS = [
  ...["state", "site", "exit_code", "cause", "submitted", "started", "ended", "run_seconds", "segment"],
  ...["cores", "core_seconds", "cpu_seconds", "peak_memory_mb", "asked_seconds", "asked_memory_mb"],
];

function formatCounts({ counts, stopping = {} }: Campaign): string {
  const others = TASK_STATES.map((state) => [state, (counts[state] ?? 0) - (stopping[state] ?? 0)] as const);
  return [["being stopped", sumOf(Object.values(stopping), Number)] as const, ...others]
    .flatMap(([state, count]) => (count > 0 ? `${count} ${state}` : []))
    .join(", ");
}

export function formatCampaignList(campaigns: readonly Campaign[]): string {
  const rows = campaigns.map((campaign) => {
    const { name, createdAt, total } = campaign;
    return [name, formatLocalTime(createdAt).slice(0, 16), total, formatCounts(campaign), outlookOf(campaign)];
  });
  return formatTable(["Campaign", "Submitted", "Tasks", "States", "Outlook"], rows);
}

export function formatProgress(campaign: Campaign): string {
  return `${campaign.name}: ${formatCount(campaign.total, "task")}: ${formatCounts(campaign)}; ${outlookOf(campaign)}`;
}

export function formatCampaign(campaign: Campaign): string {
  const { name, counts, sites, paused, outdated, retired, onHold, expiresAt, failures = [] } = campaign;
  const states = TASK_STATES.filter((state) => Object.values(sites).some((here) => here[state]));
  const rows = Object.entries(sites).map(([site, here]) => [site, ...states.map((state) => here[state] ?? 0)]);
  const unlisted = (counts.failed ?? 0) + (counts.blocked ?? 0) - sumOf(failures, ({ count }) => count);
  return [
    formatProgress(campaign),
    campaign.endedAt === undefined && formatWatchers(campaign),
    rows.length > 0 && formatTable(["Site", ...states], rows),
    campaign.segmented && formatSegments(campaign.segmented),
    campaign.stragglers && formatStragglers(campaign.stragglers),
    campaign.usage && formatUsage(campaign.usage),
    ...failures.map((group) => formatFailures(name, group)),
    unlisted > 0 && `${unlisted} more failed for other causes; arcbroker status ${name} --csv lists them all.`,
    onHold &&
      `${formatCount(onHold, "task")} ${onHold === 1 ? "is" : "are"} on hold in a batch system; arcstat --campaign ${name} says why.`,
    expiresAt &&
      `Sites delete unfetched results from ${formatLocalTime(expiresAt).slice(0, 16)} on. To fetch them: arcbroker wait ${name} --fetch FOLDER`,
    outdated && `${formatCount(outdated, "finished task")} used an earlier version of an input.`,
    retired &&
      `Not counted: ${formatCount(retired, "task")} whose row or files are gone, or that a later one has replaced.`,
    paused &&
      `Paused: ${paused}.\nTo send the rest all the same: arcbroker wait ${name} --max-failures ${campaign.total}`,
    failures.length > 0 && `After mending the cause: arcbroker rerun ${name}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

function formatWatchers({ name, watchers }: Campaign): string | undefined {
  if (watchers?.length === 0) return `Nothing is watching it; arcbroker wait ${name} --detach would.`;
  const each = watchers?.map(({ kind, host, pid }) => {
    const where = pid === undefined ? `from cron on ${host}` : `process ${pid} on ${host}`;
    return `${kind === "agent" ? "the agent" : "a wait"} (${where})`;
  });
  return each && `Watched by ${each.join(" and ")}.`;
}

function outlookOf({ createdAt, endedAt, paused, secondsLeft, stopping }: Campaign): string {
  if (endedAt !== undefined) return `ended after ${formatDuration(Math.max(0, endedAt - createdAt))}`;
  if (paused) return "paused";
  if (stopping && secondsLeft === undefined) return "waiting for the sites to confirm the kills";
  return secondsLeft === undefined ? "time left not known yet" : `about ${formatDuration(secondsLeft)} left`;
}

function timeSoFar(task: TaskSummary): string {
  return formatDuration(secondsSoFar(task, systemClock()) ?? 0);
}

function formatSegments(tasks: readonly TaskSummary[]): string {
  const rows = tasks.map((task) => [task.name ?? `row ${task.row}`, task.state, task.segment ?? "", timeSoFar(task)]);
  return formatTable(["Task", "State", "Segment", "Time so far"], rows);
}

function formatStragglers({ count, usualSeconds, examples }: Stragglers): string {
  const heading = `${formatCount(count, "task")} ${count === 1 ? "has" : "have"} run far longer than the usual ${formatDuration(usualSeconds)}:`;
  return [heading, ...examples.map((task) => `  ${labelOf(task)}: ${timeSoFar(task)} at ${task.site}`)].join("\n");
}

function formatUsage(usage: CampaignUsage): string {
  const { coreSeconds, sites, unmeasured } = usage;
  const bySite = Object.entries(sites).map(([site, seconds]) => `${formatCoreHours(seconds)} at ${site}`);
  const advice = formatAdvice(usage);
  return [
    `Used ${formatCoreHours(coreSeconds)} core-hours: ${bySite.join(", ")}.`,
    percentLost(usage) > 0 && `${percentLost(usage)} % of them were lost to failures, moves and cancellations.`,
    unmeasured && `That leaves out ${formatCount(unmeasured, "run")} whose time no site told.`,
    advice && `Of the runs that ended well: ${advice}.`,
  ]
    .filter(Boolean)
    .join("\n");
}

function formatRemedy(campaign: string, { wallSeconds, memoryMb }: NonNullable<FailureGroup["remedy"]>): string {
  const time = wallSeconds && (wallSeconds % MINUTE === 0 ? `${wallSeconds / MINUTE}min` : `${wallSeconds}s`);
  const flags = time ? `--cause time --time ${time}` : `--cause memory --memory ${memoryMb}MB`;
  return `  To give them twice as much: arcbroker rerun ${campaign} ${flags}`;
}

function formatFailures(campaign: string, { cause, count, sites, rows, examples, remedy }: FailureGroup): string {
  const where = sites.length > 0 ? ` at ${formatSome(sites, 3)}` : "";
  const tails = [...groupBy(examples, ({ errorTail }) => errorTail)].flatMap(([tail, [first]]) =>
    tail && first ? [`  ${labelOf(first)}:`, ...tail.split("\n").map((line) => `    | ${line}`)] : [],
  );
  // A job that is no member of an array has a name, and no row to speak of.
  const names = examples.flatMap(({ name, parameters }) => (name && !parameters?.INDEX ? name : []));
  const which =
    names.length > 0 && names.length === examples.length
      ? formatSome(names, ROWS_SHOWN, count)
      : `${count === 1 ? "Row" : "Rows"} ${formatSome(rows, ROWS_SHOWN, count)}`;
  return [
    `${count} ${examples[0]?.state ?? "failed"}${where}: ${cause}`,
    `  ${which}`,
    ...tails,
    ...(remedy ? [formatRemedy(campaign, remedy)] : []),
  ].join("\n");
}

function labelOf({ row, name, parameters: { INDEX, ...parameters } = {} }: TaskSummary): string {
  if (name && INDEX === undefined) return name.replace(/\s/g, " ");
  const details = [name, ...Object.entries(parameters).map((pair) => pair.join("="))].filter(Boolean);
  return `Row ${row}${details.length > 0 ? ` (${formatSome(details.map(String), 6)})` : ""}`.replace(/\s/g, " ");
}

export function formatCsv(summaries: readonly TaskSummary[]): string[] {
  const names = new Set<string>();
  for (const { parameters = {} } of summaries) for (const name of Object.keys(parameters)) names.add(name);
  names.delete("INDEX");
  const rows = summaries.map((summary) => {
    const { campaign, row, id, name, parameters, state, site, exitCode, cause, createdAt, startedAt, endedAt } =
      summary;
    const times = [createdAt, startedAt, endedAt].map((time) => time && formatLocalTime(time));
    const values = [...names].map((each) => parameters?.[each]);
    return [
      campaign,
      row,
      id,
      name,
      ...values,
      state,
      site,
      exitCode,
      cause,
      ...times,
      ...figuresOf(summary).map((figure) => figure && Math.round(figure)),
    ];
  });
  return [["campaign", "row", "task", "job", ...names, ...CSV_FIELDS], ...rows].map((row) =>
    row.map(csvCell).join(","),
  );
}

function figuresOf({ runSeconds, segment, usage }: TaskSummary): (number | undefined)[] {
  const { cores, coreSeconds, cpuSeconds, largest, asked } = usage ?? {};
  return [runSeconds, segment, cores, coreSeconds, cpuSeconds, largest?.memoryMb, asked?.wallSeconds, asked?.memoryMb];
}

/** A spreadsheet runs a cell that begins like a formula, even in quotes, unless an apostrophe comes first. */
function csvCell(value: string | number = ""): string {
  const text = String(value);
  const isFormula = /^\s*[=+\-@]|^[\t\r]/.test(text) && !/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text);
  const inert = isFormula ? `'${text}` : text;
  return /[",;\s]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}
