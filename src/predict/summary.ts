import { groupBy } from "../model/collections.ts";
import { formatDuration } from "../model/format.ts";
import type { Candidate, Origin } from "./predict.ts";

/** A candidate as plain data. */
export interface CandidateSummary {
  readonly processes: Readonly<Record<string, number>>;
  readonly seconds: number;
  readonly computeSeconds: number;
  readonly communicationSeconds: number;
  readonly rankWaitSeconds: number;
  readonly waitSeconds: number;
  readonly trace: string;
  readonly origin: Origin;
  readonly rankOrder: Candidate["rankOrder"];
  readonly ranks: Readonly<Record<string, readonly number[]>>;
}

export function summarise(candidate: Candidate): CandidateSummary {
  const { allocation, placement, seconds, computeSeconds, communicationSeconds, rankWaitSeconds, waitSeconds } =
    candidate;
  return {
    processes: Object.fromEntries(allocation.map(({ host, processes }) => [host.name, processes])),
    seconds,
    computeSeconds,
    communicationSeconds,
    rankWaitSeconds,
    waitSeconds,
    trace: candidate.trace.name,
    origin: candidate.origin,
    rankOrder: candidate.rankOrder,
    ranks: Object.fromEntries(groupBy(placement.keys(), (rank) => placement[rank]?.name)),
  };
}

/** Runs last from milliseconds to days, and near rivals must still differ, so a short one keeps four digits. */
export function formatSeconds(seconds: number): string {
  return seconds >= 1000 || seconds === 0 ? formatDuration(seconds) : `${seconds.toPrecision(4)} s`;
}

export function describeAllocation({ allocation }: Candidate): string {
  return allocation.map(({ host, processes }) => `${host.name}:${processes}`).join(" + ");
}

export function networkSecondsOf({ communicationSeconds, rankWaitSeconds }: Candidate): number {
  return Math.max(0, communicationSeconds - rankWaitSeconds);
}

/** For more than rounding could account for. */
export function waitsForRanks({ rankWaitSeconds, computeSeconds }: Candidate): boolean {
  return rankWaitSeconds > computeSeconds * 1e-6;
}

/** Columns that would say the same in every row are left out. */
export function tabulate(candidates: readonly Candidate[]): { headings: string[]; rows: string[][] } {
  const [best] = candidates;
  const columns: [heading: string, cell: (candidate: Candidate) => string, isShown?: boolean][] = [
    ["Processes", describeAllocation],
    ["Trace", ({ trace }) => trace.name, candidates.some(({ trace }) => trace !== best?.trace)],
    ["Ranks", ({ rankOrder }) => rankOrder],
    ["Time", ({ seconds }) => formatSeconds(seconds)],
    ["Computing", ({ computeSeconds }) => formatSeconds(computeSeconds)],
    ["Communicating", (candidate) => formatSeconds(networkSecondsOf(candidate))],
    ["Waiting for ranks", ({ rankWaitSeconds }) => formatSeconds(rankWaitSeconds), candidates.some(waitsForRanks)],
    ["Queue wait", ({ waitSeconds }) => formatSeconds(waitSeconds), candidates.some((one) => one.waitSeconds > 0)],
    ["", (candidate) => (candidate === best ? "best" : behind(candidate, best))],
  ];
  const shown = columns.filter(([, , isShown = true]) => isShown);
  return {
    headings: shown.map(([heading]) => heading),
    rows: candidates.map((candidate) => shown.map(([, cell]) => cell(candidate))),
  };
}

function behind(candidate: Candidate, best: Candidate | undefined): string {
  return best?.seconds ? `+${percentLonger(candidate, best)} %` : "";
}

export function percentLonger({ seconds }: Candidate, best: Candidate): number {
  return Math.round((seconds / best.seconds - 1) * 100);
}
