import { readFileSync } from "node:fs";
import * as v from "valibot";
import { packagePath } from "../../io/disk/package.ts";
import { shellWord } from "../../io/text/shell.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import { MINUTE } from "../../model/time.ts";
import { PartitionName, type SshSiteSettings } from "./settings.ts";

const CLUSTERS = /^(?:--clusters?=|-M)(.+)/;
/** sbatch takes only one of these, and a job's own amount comes first. */
const MEMORY = /^--mem(-per-[cg]pu)?=\w+$/;
/** With these, one sbatch is no longer one job that we can follow. */
const UNFOLLOWABLE = /^(--(array|wait|wrap|test-only|uid)(=|$)|-[aW])/;
const TAKES_NEXT_WORD = /^(--clusters?|-M|--mem(-per-[cg]pu)?)$/;

/** The site's options, with a value that has a word of its own joined to its name. */
function optionsOf({ slurmOptions = [] }: SshSiteSettings): string[] {
  return slurmOptions.flatMap((word, index) => {
    if (TAKES_NEXT_WORD.test(slurmOptions[index - 1] ?? "")) return [];
    return TAKES_NEXT_WORD.test(word) ? `${word}${word === "-M" ? "" : "="}${slurmOptions[index + 1]}` : word;
  });
}

/**
 * Shell commands after which all of Slurm's commands mean the site's cluster, and nothing else in the user's
 * environment changes what they are asked. Only the variables that say how to reach Slurm stay.
 */
export function slurmEnvironment(settings: SshSiteSettings): string {
  const cluster = optionsOf(settings)
    .flatMap((option) => CLUSTERS.exec(option)?.[1] ?? [])
    .at(-1);
  const names = "/^SLURM_(CONF|CONF_SERVER|JWT)=/d; s/^((SLURM|SBATCH|SQUEUE|SINFO|SCANCEL)_[A-Z0-9_]*)=.*/\\1/p";
  return `unset _ $(env | sed -En '${names}')${cluster ? `; export SLURM_CLUSTERS=${shellWord(cluster)}` : ""}`;
}

/** The functions that make job-runner.sh hand its jobs to Slurm. */
export function slurmOverrides(settings: SshSiteSettings): string {
  const common = optionsOf(settings).filter((option) => !MEMORY.test(option));
  const submit = `submit() { sbatch ${common.map(shellWord).join(" ")} "$@"; }`;
  return `${submit}\n${readFileSync(packagePath("dist", "slurm-runner.sh"), "utf8")}`;
}

/** The first line of a job's script, from which slurm-runner.sh takes its options for sbatch. */
export function sbatchHeader(job: Job, settings: SshSiteSettings = {}): string {
  const { queue, cores = 1, coresPerNode, wallSeconds, memoryMb, exclusive, gpus } = job;
  if (queue !== undefined && !v.is(PartitionName, queue)) {
    throw new BrokerError("refused", `${JSON.stringify(queue)} is not the name of a Slurm partition`);
  }
  const common = optionsOf(settings);
  const unfollowable = common.find(
    (option) => UNFOLLOWABLE.test(option) || /,|^all$/.test(CLUSTERS.exec(option)?.[1] ?? ""),
  );
  if (unfollowable) {
    throw new BrokerError("refused", `slurmOptions has ${unfollowable}, but each job must be one job at one cluster`);
  }
  const options = [
    `--ntasks=${cores}`,
    queue && `--partition=${queue}`,
    coresPerNode && `--ntasks-per-node=${Math.min(cores, coresPerNode)}`,
    wallSeconds && `--time=${Math.ceil(wallSeconds / MINUTE)}`,
    memoryMb ? `--mem-per-cpu=${Math.ceil(memoryMb)}M` : common.findLast((option) => MEMORY.test(option)),
    gpus && `--gres=gpu:${gpus}`,
    exclusive && "--exclusive",
  ];
  return `# ${options.filter(Boolean).join(" ")}\n`;
}
