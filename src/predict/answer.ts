import { formatCount } from "../model/format.ts";
import type { Candidate } from "./predict.ts";
import { formatSeconds, networkSecondsOf, percentLonger, waitsForRanks } from "./summary.ts";

/** A smaller share of the time is no difference worth naming. */
const TIE = 0.005;

const LIST = new Intl.ListFormat("en-GB");

const PARTS: readonly (readonly [activity: string, secondsOf: (candidate: Candidate) => number])[] = [
  ["in a queue", ({ waitSeconds }) => waitSeconds],
  ["computing", ({ computeSeconds }) => computeSeconds],
  ["communicating", networkSecondsOf],
  ["waiting for other ranks", (candidate) => (waitsForRanks(candidate) ? candidate.rankWaitSeconds : 0)],
];

/** Which candidate is fastest, by how much and why. */
export function answerOf(best: Candidate, candidates: readonly Candidate[]): string {
  const [, next] = candidates;
  const time = `takes ${formatSeconds(best.seconds)} in all`;
  if (!next) return `The only candidate, ${nameOf(best, candidates)}, ${time}.`;
  const lead = `The fastest of ${formatCount(candidates.length, "candidate")} is ${nameOf(best, candidates)}, which ${time}`;
  const margin = next.seconds / best.seconds - 1;
  if (!(margin >= TIE)) return `${lead}. The next, ${nameOf(next, candidates)}, is as fast.`;
  const savings = PARTS.map(([activity, secondsOf]) => ({ activity, seconds: secondsOf(next) - secondsOf(best) }));
  const { activity, seconds } = savings.reduce((most, saving) => (saving.seconds > most.seconds ? saving : most));
  return `${lead}. The next, ${nameOf(next, candidates)}, takes ${percentLonger(next, best)} % longer, because it spends ${formatSeconds(seconds)} more ${activity}.`;
}

export function whereTimeGoes(best: Candidate): string {
  const parts = PARTS.flatMap(([activity, secondsOf]) =>
    secondsOf(best) > 0 ? `${formatSeconds(secondsOf(best))} ${activity}` : [],
  );
  const advice = waitsForRanks(best)
    ? " No network can shorten the wait for other ranks, but a more even division of the work can."
    : "";
  return `It spends ${LIST.format(parts) || "no time"}.${advice}`;
}

function nameOf(candidate: Candidate, candidates: readonly Candidate[]): string {
  const variant = candidates.some(({ trace }) => trace !== candidate.trace) ? `${candidate.trace.name} with ` : "";
  const shares = candidate.allocation.map(
    ({ host, processes }, index) => `${index === 0 ? formatCount(processes, "rank") : processes} on ${host.name}`,
  );
  return `${variant}${LIST.format(shares)}${candidate.rankOrder === "clustered" ? " (clustered)" : ""}`;
}
