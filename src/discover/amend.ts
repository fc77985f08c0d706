import type { Target } from "../model/target.ts";

/** Weak, and it changes no result: it only keeps an unchanged target the same object. */
const amended = new WeakMap<Target, { readonly key: string; readonly result: Target }>();

/** A copy with `changes`. Callers that compare by identity get the same copy each time they ask for the same. */
export function amend(target: Target, changes: Partial<Target>): Target {
  const key = JSON.stringify(changes);
  const known = amended.get(target);
  if (known?.key === key) return known.result;
  const result = { ...target, ...changes };
  amended.set(target, { key, result });
  return result;
}
