import { isDeepStrictEqual } from "node:util";
import type { TaskSummary } from "../../model/campaign.ts";
import { formatSome } from "../../model/format.ts";
import type { Job } from "../../model/job.ts";
import type { RerunChange } from "../../model/rerun.ts";
import { dataOf, premisesOf } from "../record/sources.ts";
import type { Rerunning } from "./holder.ts";

interface Descriptions {
  /** Absent for a task that has finished or been cleaned. */
  readonly before?: Job;
  readonly after?: Job;
}

/** Says beforehand, and in words, what `canGoOnWith` will find once the store has the new inputs. */
export function fateOfCheckpoint(
  { checkpoint }: TaskSummary,
  change: RerunChange,
  descriptions: Descriptions,
  { fromStart, warn }: Rerunning,
): Pick<RerunChange, "goesOnAfter" | "startsOver"> {
  if (!checkpoint) return {};
  const obstacle = obstacleIn(change, descriptions);
  if (change.action === "rerun") {
    const startsOver = fromStart ? "it was told to" : obstacle;
    return startsOver ? { startsOver } : { goesOnAfter: checkpoint.segment };
  }
  if (obstacle && !change.changedValues) {
    const message = `tasks that have a checkpoint go on with their old files, although ${obstacle}`;
    warn({ code: "files-kept", message: `${message}; to start them over, cancel them and rerun with --cancelled` });
  }
  return {};
}

function obstacleIn(
  { changedValues, changedInputs }: RerunChange,
  { before, after }: Descriptions,
): string | undefined {
  if (changedValues) return "its row's values have changed";
  if (after && !after.checkpoint) return "its job no longer has a checkpoint";
  const names = after ? dataOf(after).flatMap(({ name }) => (changedInputs?.includes(name) ? name : [])) : [];
  if (names.length > 0) return `the input ${formatSome(names, 3)} has changed`;
  if (!before || !after) return "it had finished, or been cleaned away";
  return isDeepStrictEqual(premisesOf({ job: before }), premisesOf({ job: after })) ? undefined : "it has other inputs";
}
