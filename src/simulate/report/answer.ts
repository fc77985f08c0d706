import { formatDuration } from "../../model/format.ts";
import type { Metrics } from "../metrics.ts";
import type { Result } from "../simulate.ts";

/** A smaller share of the turnaround is no difference worth naming. */
const TIE = 0.005;

export const meanRunSeconds = (metrics: Metrics): number => metrics.meanTurnaroundSeconds - metrics.meanWaitSeconds;

/** The policies that ran, the best first. The lower bound is none. */
export function standingsOf(results: readonly Result[]): Result[] {
  return results
    .filter(({ run }) => run)
    .sort((a, b) => a.metrics.meanTurnaroundSeconds - b.metrics.meanTurnaroundSeconds);
}

/** Which policy won, by how much and why, and how far it is from what is possible. */
export function answerOf(results: readonly Result[]): string {
  const [best, next] = standingsOf(results);
  const bound = results.find(({ run }) => !run);
  const sentences = [
    best ? verdictOn(best, next) : "No policy was run.",
    best?.isClairvoyant && "It was told every job's true run time, which no real broker knows.",
    bound && `No policy could do better than ${turnaroundOf(bound)}, the lower bound.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

const turnaroundOf = ({ metrics }: Result): string => formatDuration(metrics.meanTurnaroundSeconds);

function verdictOn(best: Result, next: Result | undefined): string {
  const time = `${turnaroundOf(best)} on average`;
  if (!next)
    return `Under ${best.policy}, a job takes ${time}, of which it waits ${formatDuration(best.metrics.meanWaitSeconds)}.`;
  const margin = 1 - best.metrics.meanTurnaroundSeconds / next.metrics.meanTurnaroundSeconds;
  if (margin < TIE) return `${best.policy} and ${next.policy} finish jobs equally soon, in ${time}.`;
  const savings = [
    {
      verb: "wait",
      seconds: next.metrics.meanWaitSeconds - best.metrics.meanWaitSeconds,
      less: "less",
      more: "longer",
    },
    {
      verb: "run",
      seconds: meanRunSeconds(next.metrics) - meanRunSeconds(best.metrics),
      less: "less, on faster sites",
      more: "longer, on slower sites",
    },
  ];
  const [main, other] = savings
    .sort((a, b) => b.seconds - a.seconds)
    .map(({ verb, seconds, less, more }) => ({
      text: `${verb} ${formatDuration(Math.abs(seconds))} ${seconds > 0 ? less : more}`,
      link: seconds > 0 ? "and" : "although they",
      counts: Math.abs(seconds) >= TIE * next.metrics.meanTurnaroundSeconds,
    }));
  const reason = other?.counts ? `${main?.text}, ${other.link} ${other.text}` : main?.text;
  const lead = `${Number((100 * margin).toPrecision(2))} % sooner than ${next.policy}, the next best`;
  return `${best.policy} finishes jobs soonest, in ${time}: ${lead}, because its jobs ${reason}.`;
}
