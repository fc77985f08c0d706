import { hash } from "node:crypto";
import { matchesWildcard } from "../../expression/wildcard.ts";
import type { Gathering, ParentSet, TaskSummary } from "../../model/campaign.ts";
import { byId, sortedBy } from "../../model/collections.ts";
import { isFinal } from "../../model/task.ts";

/** Those of its campaign's tasks that the set now has. No task that gathers from the set is in it. */
export function membersOfSet({ campaign, pattern }: ParentSet, tasks: readonly TaskSummary[]): TaskSummary[] {
  const isSame = (set: ParentSet): boolean => set.campaign === campaign && set.pattern === pattern;
  return tasks.filter(
    ({ name = "", standing, gathering }) =>
      standing !== "retired" && matchesWildcard(name, pattern) && !gathering?.sets.some(isSame),
  );
}

/** See `Gathering.basis`. */
export function basisOf(parents: readonly TaskSummary[]): string {
  const finished = [...byId(parents).values()].filter(({ state }) => state === "finished");
  const runs = sortedBy(finished, ({ id }) => id).map(({ id, uri }) => [id, uri]);
  return hash("sha256", JSON.stringify(runs), "base64url").slice(0, 16);
}

/** Whether a task that has gathered would now be given something else. Parents that are forgotten change nothing. */
export function haveChanged({ basis }: Gathering, parents: readonly TaskSummary[], partial = false): boolean {
  if (basis === undefined || parents.length === 0) return false;
  return basis !== basisOf(parents) || parents.some(({ state }) => (partial ? !isFinal(state) : state !== "finished"));
}
