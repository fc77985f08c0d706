import type { Mismatch } from "../model/decision.ts";
import type { Identity } from "../model/identity.ts";
import type { Job } from "../model/job.ts";
import type { Target } from "../model/target.ts";
import type { EpochSeconds } from "../model/time.ts";

export interface MatchContext {
  readonly now: EpochSeconds;
  /** Without one, access is not checked. */
  readonly identity?: Identity;
}

export type Check<Subject = Target> = (subject: Subject) => Mismatch | undefined;

/** Gives no check where the job asks for nothing that the rule is about, so such a rule costs nothing per target. */
export type Rule<Subject = Target> = (job: Job, context: MatchContext) => Check<Subject> | undefined;

/** One check that reports the first mismatch among the rules that apply. */
export function allOf<Subject>(checks: readonly (Check<Subject> | undefined)[]): Check<Subject> | undefined {
  const applicable = checks.filter((check) => check !== undefined);
  if (applicable.length <= 1) return applicable[0];
  return (subject) => {
    for (const check of applicable) {
      const mismatch = check(subject);
      if (mismatch) return mismatch;
    }
    return undefined;
  };
}

export const NOT_PUBLISHED = "not published";

const MAX_LISTED = 8;

export function listed(names: readonly string[]): string {
  const more = names.length > MAX_LISTED ? ` and ${names.length - MAX_LISTED} more` : "";
  return names.slice(0, MAX_LISTED).join(", ") + more || "none";
}

/** Remembers what was derived from a part of a target for as long as that part lives. */
export function memoised<Key extends object, Value>(derive: (key: Key) => Value): (key: Key) => Value {
  const values = new WeakMap<Key, Value>();
  return (key) => {
    const known = values.get(key);
    if (known !== undefined) return known;
    const value = derive(key);
    values.set(key, value);
    return value;
  };
}
