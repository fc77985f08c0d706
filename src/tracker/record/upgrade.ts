import { isFinal } from "../../model/task.ts";
import type { EpochSeconds } from "../../model/time.ts";
import type { Course, Delay, TaskRecord } from "./record.ts";
import { madeUpName } from "./summary.ts";

/** The fields of format 1 that later ones keep elsewhere. Its first release stored no campaign. */
interface FirstFormat extends Omit<TaskRecord, "course" | "campaign">, Omit<Course, "fetchTrouble"> {
  readonly campaign?: string;
  readonly retryAt?: EpochSeconds;
  readonly strandedSince?: EpochSeconds;
  readonly awaitsBlame?: boolean;
  readonly fetchTrouble?: { readonly since: EpochSeconds; readonly isGivenUp?: boolean };
}

export function fromFirstFormat(old: FirstFormat): TaskRecord {
  const { destination, onlySite, excluded, candidates, targetsAtFirst, moves, retries, fetchedTo, ...others } = old;
  const { retryAt, strandedSince, awaitsBlame, fetchTrouble: trouble, campaign = madeUpName(old.id), ...same } = others;
  const fetchTrouble = trouble && { since: trouble.since, retryAt: trouble.isGivenUp ? undefined : (retryAt ?? 0) };
  const placing = { destination, onlySite, excluded, candidates, targetsAtFirst, moves, retries };
  return {
    ...same,
    campaign,
    course: { ...placing, fetchedTo, fetchTrouble, isCopied: fetchedTo ? true : undefined },
    delay: isFinal(old.state) || old.stop ? undefined : delayOf(old),
    stop: old.stop && { ...old.stop, retryAt },
  };
}

function delayOf({ state, awaitsBlame, strandedSince, retryAt, packedIn, decision }: FirstFormat): Delay | undefined {
  if (awaitsBlame) return { kind: "blame" };
  if (strandedSince !== undefined) return { kind: "stranded", since: strandedSince, until: retryAt };
  if (retryAt !== undefined) return { kind: "retry", until: retryAt };
  if (state !== "held") return undefined;
  if (packedIn) return { kind: "pack" };
  return { kind: decision?.action === "hold" ? "policy" : "turn" };
}
