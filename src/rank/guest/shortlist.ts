import type { Mismatch } from "../../model/decision.ts";
import type { PolicyJob } from "../../policy/policy.ts";
import { describeAs, type Entry } from "./bookings.ts";
import { MAX_TEXT_CHARACTERS } from "./protocol.ts";
import { type EngineState, wrongResult } from "./state.ts";
import type { LiveTarget } from "./target.ts";

/** The targets that could take a job now. */
export interface Shortlist {
  readonly description: number;
  readonly targets: readonly LiveTarget[];
  /** Those that matched, but are not among them. */
  readonly dropped: readonly (readonly [targetIndex: number, reason: Mismatch])[];
  /** Whether a target that is missing now may be there later. */
  readonly mayWiden: boolean;
}

const NONE: readonly never[] = [];

/** Leaves the job described as the first of its alternatives that some target takes, or else as it was written. */
export function shortlistFor(engine: EngineState, entry: Entry): Shortlist {
  const { descriptions, job, matchIds } = entry;
  if (!descriptions) return screen(engine, job, matchIds[0] ?? -1, 0);

  const tried: Shortlist[] = [];
  for (const [description, fields] of descriptions.entries()) {
    describeAs(entry, fields);
    const shortlist = screen(engine, job, matchIds[description] ?? -1, description);
    if (shortlist.targets.length > 0) return shortlist;
    tried.push(shortlist);
  }
  const [main = job] = descriptions;
  describeAs(entry, main);
  return { description: 0, targets: NONE, dropped: tried[0]?.dropped ?? NONE, mayWiden: tried.some((s) => s.mayWiden) };
}

export function screen(engine: EngineState, job: PolicyJob, matchId: number, description: number): Shortlist {
  const { policy, candidates } = engine;
  const matching = candidates.matching(matchId);
  const unscreened = { description, targets: matching, dropped: NONE, mayWiden: candidates.mayWiden(matchId) };
  if (policy.filter) return sift(engine, job, unscreened);
  if (candidates.full.size + candidates.avoided.size === 0) return unscreened;

  // The jobs of a campaign come one after another, and are all screened alike.
  const key = `${candidates.version} ${matchId} ${description} ${job.owner}\n${job.kind}`;
  if (engine.lastScreened?.key !== key) engine.lastScreened = { key, shortlist: sift(engine, job, unscreened) };
  return engine.lastScreened.shortlist;
}

function sift(engine: EngineState, job: PolicyJob, unscreened: Shortlist): Shortlist {
  const { policy, context, candidates } = engine;
  const { description, targets: matching } = unscreened;
  const targets: LiveTarget[] = [];
  const lastResorts: [LiveTarget, Mismatch][] = [];
  const crowded: [LiveTarget, Mismatch][] = [];
  const dropped: [number, Mismatch][] = [];
  for (const target of matching) {
    const refusal = policy.filter?.(job, target, context);
    if (refusal !== undefined) {
      dropped.push([target.index, checkedMismatch(engine, refusal)]);
      continue;
    }
    const noRoom = candidates.full.get(target);
    const avoidance = candidates.whyAvoided(target, job);
    if (noRoom) crowded.push([target, noRoom]);
    else if (avoidance) lastResorts.push([target, avoidance]);
    else targets.push(target);
  }
  engine.controls.countCalls(matching.length);
  const mayWiden = unscreened.mayWiden || crowded.length > 0;

  // A site that keeps failing is better than none, but not better than waiting for room at a sound one. Sites invent
  // limits on their jobs, and do not enforce them, so a job that cannot wait tries a full queue, unless it runs none.
  if (targets.length === 0 && !(crowded.length > 0 && context.mayHold)) {
    const open = crowded.filter(([, { offered }]) => offered !== 0);
    const sound = open.filter(([target]) => !candidates.whyAvoided(target, job));
    targets.push(...(sound.length > 0 ? sound : [...lastResorts, ...open]).map(([target]) => target));
  }
  for (const [target, reason] of [...crowded, ...lastResorts]) {
    if (!targets.includes(target)) dropped.push([target.index, reason]);
  }
  return { description, targets, dropped, mayWiden };
}

function checkedMismatch({ policy }: EngineState, refusal: Mismatch): Mismatch {
  if (typeof refusal?.code !== "string" || typeof refusal.message !== "string") {
    throw wrongResult(policy, "filter", refusal, "{ code, message } or undefined");
  }
  if (refusal.message.length <= MAX_TEXT_CHARACTERS) return refusal;
  return { ...refusal, message: refusal.message.slice(0, MAX_TEXT_CHARACTERS) };
}
