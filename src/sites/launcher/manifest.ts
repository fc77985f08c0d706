import { withoutUndefined } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { secondsOfTimes } from "../shell/report.ts";

// What results.sh says of a job. Each record ends with NUL. A job that is no pack has one run, whose number is 0.
//
//   arcbroker-results 1 job|pack
//   start RUN TIME
//   file RUN OFFSET SIZE CKSUM NAME     OFFSET is `-` for a file that lies beside the archive
//   state file|program NAME             that file is a part of the job's checkpoint
//   end|late|oom RUN EXIT_CODE TIME USER_TIME SYSTEM_TIME PEAK_KB     after all the run's files
//   cut                                 the pack's own time was up
//   fault TEXT                          the site kept the job from running
//   over

export const MANIFEST = ".arcbroker-manifest";
export const ARCHIVE = ".arcbroker-archive";

export interface PackedRun {
  readonly startedAt: EpochSeconds;
  readonly endedAt?: EpochSeconds;
  readonly exitCode?: number;
  /** Where it was stopped for a limit. */
  readonly cause?: "time" | "memory";
  readonly usedCpuSeconds?: number;
  readonly usedMemoryMb?: number;
}

export interface ResultFile {
  /** Absent for a file that the site returns by itself. */
  readonly offset?: number;
  readonly sizeBytes: number;
  readonly cksum: number;
}

export interface Manifest {
  readonly isPack: boolean;
  /** Nothing will be added. */
  readonly isOver: boolean;
  /** The records of runs, one on a line, for `readPackLog`. */
  readonly log: string;
  readonly runs: ReadonlyMap<number, PackedRun>;
  /** By run, and then by name. */
  readonly files: ReadonlyMap<number, ReadonlyMap<string, ResultFile>>;
  /** The files of the job's checkpoint, by name. */
  readonly state: ReadonlyMap<string, "file" | "program">;
  /** The limit that ended the whole job. */
  readonly cause?: PackedRun["cause"];
  readonly fault?: string;
}

const CAUSES: Record<string, PackedRun["cause"]> = { late: "time", oom: "memory" };
/** The statuses of a program that SIGKILL or SIGTERM has ended. */
const KILLED = [137, 143];
const RUN = /^(start|end|late|oom) (\d+) (?:(\d+) )?([\d.]+)(?: (\S+) (\S+) (\S+))?\n/gm;

/** Absent where the text is no manifest. A record that makes no sense, or is cut short, is passed over. */
export function readManifest(text: string): Manifest | undefined {
  const [header = "", ...records] = text.split("\0").slice(0, -1);
  const [, version, kind] = /^arcbroker-results (\d+) (\w+)/.exec(header) ?? [];
  if (!version) return undefined;
  if (version !== "1") throw new BrokerError("unsupported", "the job's results were written by a newer arcbroker");
  const files = new Map<number, Map<string, ResultFile>>();
  const state = new Map<string, "file" | "program">();
  for (const record of records) {
    const [, mode, saved] = /^state (file|program) (.+)$/s.exec(record) ?? [];
    if (saved) state.set(saved, mode === "program" ? mode : "file");
    const [, run, offset, size, cksum, name] = /^file (\d+) (\d+|-) (\d+) (\d+) (.+)$/s.exec(record) ?? [];
    if (!name) continue;
    const file = { sizeBytes: Number(size), cksum: Number(cksum), ...(offset !== "-" && { offset: Number(offset) }) };
    files.set(Number(run), (files.get(Number(run)) ?? new Map()).set(name, file));
  }
  const log = records
    .flatMap((record) => (/^(start|end|late|oom|over)\b.*$/.test(record) ? `${record}\n` : []))
    .join("");
  const runs = readPackLog(log);
  const isPack = kind === "pack";
  const cause = isPack ? CAUSES[records.includes("cut") ? "late" : ""] : runs.get(0)?.cause;
  const fault = records.find((record) => record.startsWith("fault "))?.slice("fault ".length);
  return { isPack, isOver: records.includes("over"), log, runs, files, state, cause, fault };
}

/**
 * The runs by task number. A line that is cut short is passed over. Unless the pack got to its end, a task that was
 * killed may have been killed with the pack, and so counts as not ended.
 */
export function readPackLog(text: string): ReadonlyMap<number, PackedRun> {
  const runs = new Map<number, PackedRun>();
  const isOver = /^over( \d+)?\n/m.test(text);
  for (const [, event = "", number, status, time, user, system, peakKb] of text.matchAll(RUN)) {
    const { startedAt = Number(time) } = runs.get(Number(number)) ?? {};
    const cause = CAUSES[event];
    if (event === "start") runs.set(Number(number), { startedAt: Number(time) });
    else if (isOver || cause || !KILLED.includes(Number(status))) {
      const usedCpuSeconds = known(secondsOfTimes(user) + secondsOfTimes(system));
      const usedMemoryMb = known(Math.ceil(Number(peakKb) / 1024));
      const ending = { endedAt: Number(time), exitCode: Number(status) };
      runs.set(Number(number), { startedAt, ...ending, ...withoutUndefined({ cause, usedCpuSeconds, usedMemoryMb }) });
    }
  }
  return runs;
}

function known(figure: number): number | undefined {
  return Number.isFinite(figure) ? figure : undefined;
}
