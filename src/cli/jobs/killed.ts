import type { TaskSummary } from "../../model/campaign.ts";
import type { Task } from "../../model/task.ts";
import { HOUR, systemClock } from "../../model/time.ts";
import type { CommandEnv } from "../command-env.ts";
import { type SelectionArguments, selectJobs, warnOfMissing } from "./selection.ts";

const refsOf = ({ id, uri, name }: TaskSummary): (string | undefined)[] => [id, uri, name];

/**
 * ARC's `arckill` leaves the jobs listed, so scripts follow it with `arcclean`. Ours has cleaned them by then, and
 * they are counted as `gone`: those that are named or, where `-a` or `-s Killed` finds none, those of the last hour.
 */
export async function selectWithKilled(
  args: SelectionArguments,
  env: CommandEnv,
): Promise<{ tasks: readonly Task[]; gone: number }> {
  const missing = new Set<string>();
  const { tasks } = await selectJobs({ ...args, takesRefused: true, onMissing: (ref) => missing.add(ref) }, env);
  const wantsAny = args.status?.some((state) => /^(killed|cancelled)$/i.test(state)) ?? args.all;
  if (missing.size === 0 && !(wantsAny && tasks.length === 0)) return { tasks, gone: 0 };

  const isMeant = (task: TaskSummary): boolean =>
    missing.size > 0 ? refsOf(task).some((ref) => ref && missing.has(ref)) : (task.endedAt ?? 0) > systemClock() - HOUR;
  const cancelled = await env.broker.summaries({ states: ["cancelled"], signal: env.signal });
  const gone = cancelled.filter((task) => task.isCleaned && isMeant(task));
  const found = new Set(gone.flatMap(refsOf));
  for (const ref of missing) if (!found.has(ref)) warnOfMissing(args, ref);
  return { tasks, gone: gone.length };
}
