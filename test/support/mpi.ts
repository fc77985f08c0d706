import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { eventually, runCommand } from "./programs.ts";

/** All our hosts are one machine, whose ranks must not find each other's shared memory. The tests may run as root. */
export const MPIRUN = "mpirun --allow-run-as-root --mca pml ob1 --mca btl self,tcp --mca mpi_yield_when_idle 1";
export const MPIRUN_ON_LOOPBACK = `${MPIRUN} --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo`;

/** Our commands, run in `folder` with the hosts' home and these settings. Unless `fails`, they must succeed. */
export function clientOf(hosts, folder, settings) {
  writeFileSync(join(hosts.home, "settings.toml"), settings);
  const command = async (name, args, { fails = false } = {}) => {
    const result = await runCommand(name, args, { cwd: folder, env: hosts.environment });
    assert.equal(result.status !== 0, fails, `${name} ${args.join(" ")}: ${result.stdout}${result.stderr}`);
    return result;
  };
  const stateOf = async (id) =>
    /State: (\w+)/.exec((await runCommand("arcstat", [id], { cwd: folder, env: hosts.environment })).stdout)?.[1];
  const until = async (id, pattern) =>
    eventually(async () => pattern.exec(await stateOf(id))?.[0], { seconds: 400, everyMs: 500 });
  return {
    command,
    until,
    ended: (id) => until(id, /Finished|Failed|Killed/),
    /** Fetches the job, and returns a reader of its files. */
    async fetch(id) {
      await command("arcget", ["-D", "fetched", id]);
      return (path) => readFileSync(join(folder, "fetched", id.split("/").at(-1), path), "utf8");
    },
  };
}

/** The processes on this machine whose command line or environment holds `text`. */
export function processesWith(text) {
  const holds = (pid) => {
    try {
      return ["cmdline", "environ"].some((file) => readFileSync(`/proc/${pid}/${file}`, "utf8").includes(text));
    } catch {
      return false;
    }
  };
  return readdirSync("/proc").filter((name) => /^\d+$/.test(name) && holds(name));
}
