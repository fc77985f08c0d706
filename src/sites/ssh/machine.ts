import { BrokerError } from "../../model/errors.ts";
import type { Target } from "../../model/target.ts";
import { outputOf, type RunnerOptions, readLoad } from "../shell/runner.ts";

// nproc would obey the OpenMP variables that some users set at login.
const QUERY = `
  unset OMP_NUM_THREADS OMP_THREAD_LIMIT
  read -r load _ </proc/loadavg && read -r _ memory _ </proc/meminfo && echo "$(nproc) $load $memory $(uname -m)"`;

/**
 * The state of a host that runs jobs directly. Without `slots`, all its cores are on offer, less those that its load
 * average shows to be busy.
 */
export async function readMachine(
  runner: RunnerOptions,
  slots: number | undefined,
  signal?: AbortSignal,
): Promise<Partial<Target> & { readonly totalSlots: number }> {
  const [reply, { usedSlots, runningJobs, waitingJobs }] = await Promise.all([
    outputOf(runner.host, QUERY, { signal }),
    readLoad(runner, signal),
  ]);
  const [, cores, load, memoryKb, architecture] = /^(\d+) ([\d.]+) (\d+) (\S+)$/.exec(reply.trim()) ?? [];
  if (!architecture) throw new BrokerError("bad-reply", `${runner.host.name} does not tell its cores and load`);
  const totalSlots = slots ?? Number(cores);
  const busy = slots ? usedSlots : Math.max(usedSlots, Math.round(Number(load)));
  return {
    totalSlots,
    freeSlots: Math.max(0, totalSlots - busy),
    runningJobs,
    waitingJobs,
    nodeTypes: [{ nodes: 1, cores: totalSlots, memoryMb: Math.floor(Number(memoryKb) / 1024), architecture }],
    limits: { maxSlotsPerJob: totalSlots },
  };
}
