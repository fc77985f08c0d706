import { groupBy, isDefined } from "../../model/collections.ts";
import { formatDuration } from "../../model/format.ts";
import { formatSoftware } from "../../model/software.ts";
import type { NodeType, Target } from "../../model/target.ts";
import type { EpochSeconds } from "../../model/time.ts";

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

function detailLines(target: Target, now: EpochSeconds): string[] {
  const details: readonly (readonly [string, string | number | undefined])[] = [
    ["Speed", target.speed],
    ["Running jobs", target.runningJobs],
    ["Batch system", target.batchSystem],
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
