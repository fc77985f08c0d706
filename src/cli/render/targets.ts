import { groupBy, isDefined } from "../../model/collections.ts";
import { formatCount, formatDuration } from "../../model/format.ts";
import { formatSoftware } from "../../model/software.ts";
import type { NodeType, Target } from "../../model/target.ts";
import { DAY, type EpochSeconds, HOUR, MINUTE } from "../../model/time.ts";

type Detail = readonly [label: string, value: string | number | undefined];

/** `arcinfo`'s lines for each site, then a line for each queue, and with `long` all that is known of it. */
export function formatSites(targets: readonly Target[], now: EpochSeconds, long: boolean): string[] {
  return [...groupBy(targets, ({ endpoint }) => endpoint).values()].flatMap((queues) => [
    ...queues.slice(0, 1).flatMap(siteLines),
    ...queues.flatMap((queue) => [queueLine(queue, now), ...(long ? detailLines(queue, now) : [])]),
  ]);
}

function siteLines({ site, source, endpoint, health = "unknown", servingState }: Target): string[] {
  const kind = endpoint.startsWith("https:") ? "org.nordugrid.arcrest" : endpoint.replace(/:.*/, "");
  return [
    `Computing service: ${site}${servingState ? ` (${servingState})` : ""}`,
    `  Information endpoint: ${source}`,
    `  Submission endpoint: ${endpoint} (status: ${health}, interface: ${kind})`,
  ];
}

function queueLine(target: Target, now: EpochSeconds): string {
  const { queue, freeSlots = "?", totalSlots = "?", waitingJobs = "?", publishedAt, fetchedAt } = target;
  const ages = `published ${formatAge(publishedAt, now)}, fetched ${formatAge(fetchedAt, now)}`;
  return `  Queue ${queue}: ${freeSlots} of ${totalSlots} slots free, ${waitingJobs} waiting (${ages})`;
}

/** Under ARC's own labels, for the programs that read them. */
function arcDetails({ limits, ...target }: Target): Detail[] {
  return [
    ["Resource manager", target.batchSystem],
    ["Total slots", target.totalSlots],
    ["Free slots", target.freeSlots],
    ["Running jobs", target.runningJobs],
    ["Waiting jobs", target.waitingJobs],
    ["Pre-LRMS waiting jobs", target.preparingJobs],
    ["Max wall-time", period(limits.maxWallSeconds)],
    ["Min wall-time", period(limits.minWallSeconds)],
    ["Default wall-time", period(limits.defaultWallSeconds)],
    ["Max CPU time", period(limits.maxCpuSeconds)],
    ["Max total jobs", limits.maxTotalJobs],
    ["Max running jobs", limits.maxRunningJobs],
    ["Max waiting jobs", limits.maxWaitingJobs],
    ["Max user running jobs", limits.maxUserRunningJobs],
    ["Max slots per job", limits.maxSlotsPerJob],
    ["Max memory", limits.maxMemoryMb],
    ["Max virtual memory", limits.maxVirtualMemoryMb],
  ];
}

const PERIOD_UNITS = [
  ["day", DAY, Infinity],
  ["hour", HOUR, DAY],
  ["minute", MINUTE, HOUR],
  ["second", 1, MINUTE],
] as const;

/** As ARC writes one: `2 days 1 hour`. */
function period(seconds = 0): string {
  const counts = PERIOD_UNITS.map(([unit, size, below]) => [Math.floor((seconds % below) / size), unit] as const);
  return counts.flatMap(([count, unit]) => (count > 0 ? formatCount(count, unit) : [])).join(" ");
}

function detailLines(target: Target, now: EpochSeconds): string[] {
  const details: readonly Detail[] = [
    ["Speed", target.speed],
    ["Batch system", target.batchSystem],
    ...arcDetails(target),
    ["Middleware", target.middleware && formatSoftware(target.middleware)],
    ["VOs", target.allowedVos?.join(", ")],
    ...Object.entries(target.limits).map(([name, limit]) => [`Limit ${name}`, limit] as const),
    ...target.nodeTypes.map((nodeType) => ["Node type", formatNodeType(nodeType)] as const),
    ...target.runtimeEnvironments.map((software) => ["Runtime environment", formatSoftware(software)] as const),
    ...Object.entries(target.figures).map(
      ([name, figure]) =>
        [
          `Figure ${name}`,
          figure && `${figure.value} (${figure.source}, ${formatAge(figure.measuredAt, now)})`,
        ] as const,
    ),
    ...(target.notes ?? []).map((note) => ["Note", note] as const),
  ];
  return details.flatMap(([label, detail]) => (detail === undefined || detail === "" ? [] : `    ${label}: ${detail}`));
}

function formatNodeType({
  nodes,
  cores,
  memoryMb,
  architecture,
  operatingSystem,
  cpuModel,
  benchmarks,
}: NodeType): string {
  const parts = [
    nodes === undefined ? undefined : `${nodes} nodes`,
    cores === undefined ? undefined : `${cores} cores`,
    memoryMb === undefined ? undefined : `${memoryMb} MB`,
    architecture,
    operatingSystem && formatSoftware(operatingSystem),
    cpuModel,
    ...Object.entries(benchmarks ?? {}).map(([name, score]) => `${name} ${score}`),
  ];
  return parts.filter(isDefined).join(", ");
}

function formatAge(instant: EpochSeconds, now: EpochSeconds): string {
  return `${formatDuration(Math.max(0, now - instant))} ago`;
}
