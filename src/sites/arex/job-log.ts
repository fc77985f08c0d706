import type { EpochSeconds } from "../../model/time.ts";

/** What `diagnose/errors` adds to a failure that the job's own exit code does not explain. */
export interface LoggedEnd {
  /** Why the batch system ended the job, where it has said so. */
  readonly killedFor?: "time" | "memory" | "eviction";
  /** Of a job that was resumed. Its other records may still be those of the run before. */
  readonly resumedAt?: EpochSeconds;
  readonly finishedAt?: EpochSeconds;
}

const STATE_CHANGE = /^(\S+Z) Job state change (\S+) -> (\S+)/gm;
const SLURM_MEMORY = /^\S*\s?(slurmstepd\S* )?error: .*(exceeded (job )?memory limit|oom.kill)/im;

export function readJobLog(log = ""): LoggedEnd {
  const changes = [...log.matchAll(STATE_CHANGE)];
  const timeOf = (change?: RegExpMatchArray) => (change ? Date.parse(String(change[1])) / 1000 : undefined);
  const resumption = changes.findLast(([, , from]) => from === "FINISHED");
  const latest = log.slice(resumption?.index);
  return {
    killedFor: SLURM_MEMORY.test(latest) ? "memory" : condorsReason(latest),
    resumedAt: timeOf(resumption),
    finishedAt: timeOf(changes.findLast(([, , , to]) => to === "FINISHED")),
  };
}

/**
 * A-REX has HTCondor remove a job that passes a limit or is evicted, and then guesses which it was. It compares
 * virtual memory with the limit for one core, so the guess is often memory. The job's last record has the facts.
 */
function condorsReason(log: string): LoggedEnd["killedFor"] {
  if (!/^RemoveReason = "The job attribute PeriodicRemove/m.test(log)) return undefined;
  const figure = (name: string): number => Number(new RegExp(`^${name} = ([\\d.]+)$`, "m").exec(log)?.[1]);
  if (figure("ResidentSetSize") > figure("JobMemoryLimit")) return "memory";
  const cpuSeconds = figure("RemoteUserCpu") + figure("RemoteSysCpu");
  if (figure("RemoteWallClockTime") >= figure("JobTimeLimit") || cpuSeconds >= figure("JobCpuLimit")) return "time";
  return "eviction";
}
