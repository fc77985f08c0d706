import { sumOf } from "../../model/collections.ts";
import { formatDuration } from "../../model/format.ts";
import type { RegisteredTaskType } from "../../model/task-type.ts";
import { formatTable } from "../table.ts";

export function formatTaskTypes(types: readonly RegisteredTaskType[]): string {
  const rows = types.map(({ name, seconds, executable, runtimeEnvironments = [], refinements, origin, addedBy }) => [
    name,
    seconds === undefined ? "script" : formatDuration(seconds),
    [...(executable ? [executable] : []), ...runtimeEnvironments].join(" and ") || "by name",
    sumOf(refinements, ({ runs }) => runs),
    origin === "channel" ? `VO ${addedBy}` : addedBy,
  ]);
  return formatTable(["Type", "Estimator", "Matches", "Runs", "From"], rows);
}

export function formatTaskType(type: RegisteredTaskType): string {
  const rows = type.refinements.map(({ cpuType, runs, factor }) => [cpuType ?? "unknown", runs, factor.toPrecision(3)]);
  const learnt = rows.length > 0 && formatTable(["CPU type", "Runs", "Actual / estimated"], rows);
  return [formatTaskTypes([type]), type.description, learnt, type.script?.trim()].filter(Boolean).join("\n\n");
}
