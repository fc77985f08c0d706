import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { readBytes } from "../../io/disk/files.ts";
import { packagePath } from "../../io/disk/package.ts";
import { shellWord } from "../../io/text/shell.ts";
import type { CommandOptions, Host } from "./host.ts";

const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;

export interface RunnerOptions {
  readonly host: Host;
  /** The site's folder on the host: absolute, or relative to where commands start. */
  readonly folder: string;
  /** Shell functions that replace those of job-runner.sh, such as `launch`, `is_alive` and `interrupt`. */
  readonly overrides?: string;
}

export interface Load {
  readonly usedSlots: number;
  readonly runningJobs: number;
  readonly waitingJobs: number;
}

/** Runs calls to the functions of job-runner.sh under the site's lock, and resolves to the lines that they print. */
export async function callRunner(
  { host, folder, overrides = "" }: RunnerOptions,
  calls: readonly string[],
  { signal, creating }: { signal?: AbortSignal; creating?: boolean } = {},
): Promise<string[]> {
  const functions = `${readFileSync(packagePath("dist", "job-runner.sh"), "utf8")}\n${overrides}`;
  // Supervisors keep running the version that started them.
  const file = `runner-${hash("sha256", functions).slice(0, 12)}.sh`;
  const place = shellWord(folder);
  // The braces keep the shell from running any of a script that arrives only in part.
  const script = `{
    ${creating ? `(umask 077 && mkdir -p -- ${place})` : `[ -d ${place} ] || exit 0`}
    CDPATH= cd -P -- ${place} || exit 1
    RUNNER=${file}
    [ -s $RUNNER ] || { printf %s ${shellWord(functions)} >$RUNNER.$$ && mv $RUNNER.$$ $RUNNER; } || exit 1
    . ./$RUNNER
    lock
    ${calls.join("\n")}
    exit 0
  }`;
  return (await outputOf(host, "sh -s", { input: script, signal })).split("\n").filter(Boolean);
}

/** Also notices crashed jobs, and starts those that they held up. It creates nothing for a site that was never used. */
export async function readLoad(runner: RunnerOptions, signal?: AbortSignal): Promise<Load> {
  const line = (await callRunner(runner, ["load"], { signal })).at(-1);
  const [usedSlots = 0, runningJobs = 0, waitingJobs = 0] = line?.split(" ").map(Number) ?? [];
  return { usedSlots, runningJobs, waitingJobs };
}

export async function outputOf(host: Host, command: string, options?: CommandOptions): Promise<string> {
  return (await readBytes(host.run(command, options), MAX_OUTPUT_BYTES, `the reply of ${host.name}`)).toString();
}
