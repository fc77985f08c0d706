import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { median } from "../src/model/collections.ts";
import { run } from "../test/support/programs.ts";

// GNU time counts hundredths of a second, which is too coarse for the short commands.
const TIMING =
  'began=$EPOCHREALTIME; /usr/bin/time -q -f "%U %S %M %O" -o "$0" "$@"; status=$?; echo $began $EPOCHREALTIME >>"$0"; exit $status';

/** Runs a command as a whole process. `enter` leads to where it runs, such as a chroot, and is not timed. */
export async function timed(command, { enter = [], ...options } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "arcbroker-usage-"));
  try {
    const usage = join(folder, "usage");
    const result = await run(
      "env",
      ["-u", "NODE_EXTRA_CA_CERTS", ...enter, "bash", "-c", TIMING, usage, ...command],
      options,
    );
    const [user, system, peakKb, blocks, began, ended] = readFileSync(usage, "utf8")
      .split(/\s+/)
      .map(Number.parseFloat);
    const memoryAndDisk = { peakMb: Math.round(peakKb / 1024), writtenMb: blocks / 2048 };
    return { ...result, seconds: ended - began, cpuSeconds: user + system, ...memoryAndDisk };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Of a process that is still running. Linux counts its time in hundredths of a second. */
export function usageSoFar(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11).map(Number);
  const [, bytes] = /^write_bytes: (\d+)/m.exec(readFileSync(`/proc/${pid}/io`, "utf8"));
  return { cpuSeconds: (user + system) / 100, writtenMb: bytes / 2 ** 20 };
}

/** The contenders take turns, so that all meet the same load on the machine. Gives the median of each figure, by name. */
export async function sideBySide(runs, contenders) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let turn = 0; turn < runs; turn++) {
    for (const [name, measure] of Object.entries(contenders)) samples[name].push(await measure());
  }
  return Object.fromEntries(Object.entries(samples).map(([name, all]) => [name, mediansOf(all)]));
}

export function mediansOf(samples) {
  const figures = Object.keys(samples[0]).filter((key) => typeof samples[0][key] === "number");
  return Object.fromEntries(figures.map((key) => [key, median(samples.map((sample) => sample[key]))]));
}

/** Gives `work` what the tests' helpers take in place of a test, and cleans up after them. */
export async function withScope(work) {
  const cleanups = [];
  try {
    return await work({ after: (cleanup) => cleanups.push(cleanup) });
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}
