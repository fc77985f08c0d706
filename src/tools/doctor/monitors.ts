import type { Workspace } from "../../broker/workspace.ts";
import { groupBy } from "../../model/collections.ts";
import type { Warning } from "../../model/errors.ts";
import { formatCount } from "../../model/format.ts";
import { type Finding, ok, problem, warning } from "./finding.ts";

export async function examineMonitors({ monitoring }: Workspace, signal?: AbortSignal): Promise<readonly Finding[]> {
  const warnings: Warning[] = [];
  const figures = await monitoring.figures({ fresh: true, signal, warn: (heard) => warnings.push(heard) });
  const working = [...groupBy(figures, ({ source }) => source)].map(([source, own]) => {
    const sites = new Set(own.map(({ site }) => site));
    return ok("monitors", `${source}: ${formatCount(own.length, "figure")} for ${formatCount(sites.size, "site")}`);
  });
  return [...working, ...warnings.map(findingOf)];
}

function findingOf({ code, message }: Warning): Finding {
  if (code === "monitor-failed") {
    return problem(
      "monitors",
      message,
      "check its address in [[monitors]], or raise monitoring.deadline if it is slow",
    );
  }
  const remedy =
    code === "monitor-stale" ? "see that it still collects, or raise its maxAge" : "mend its [[monitors]] entry";
  return warning("monitors", message, remedy);
}
