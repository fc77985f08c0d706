import { isDeepStrictEqual } from "node:util";
import type { Target } from "../../model/target.ts";
import { LOAD_FIELDS, type LoadRow } from "../guest/protocol.ts";

const IS_LOAD: ReadonlySet<string> = new Set(LOAD_FIELDS);

/** The loads that differ between two views of the grid, or `undefined` if something else differs too. */
export function changedLoads(before: readonly Target[], after: readonly Target[]): LoadRow[] | undefined {
  if (before.length !== after.length) return undefined;
  const rows: LoadRow[] = [];
  for (const [index, target] of after.entries()) {
    const old = before[index];
    if (old === target) continue;
    if (!old || !isSameButForLoad(old, target)) return undefined;
    if (LOAD_FIELDS.every((name) => old[name] === target[name])) continue;
    const { publishedAt, fetchedAt, freeSlots, runningJobs, waitingJobs, preparingJobs } = target;
    rows.push([index, publishedAt, fetchedAt, freeSlots, runningJobs, waitingJobs, preparingJobs]);
  }
  return rows;
}

function isSameButForLoad(old: Target, target: Target): boolean {
  let name: keyof Target;
  for (name in target) {
    if (old[name] !== target[name] && !IS_LOAD.has(name) && !isDeepStrictEqual(old[name], target[name])) return false;
  }
  for (name in old) if (!(name in target) && !IS_LOAD.has(name)) return false;
  return true;
}
