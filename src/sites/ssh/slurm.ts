import { readFileSync } from "node:fs";
import * as v from "valibot";
import { packagePath } from "../../io/package.ts";
import { shellWord } from "../../io/shell.ts";
import { groupBy, sumOf } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import type { Target } from "../../model/target.ts";
import { DAY, MINUTE } from "../../model/time.ts";
import type { Host } from "../shell/host.ts";
import { outputOf } from "../shell/runner.ts";
import { PartitionName, type SshSiteSettings } from "./settings.ts";

/** The functions that make job-runner.sh hand its jobs to Slurm. */
export function slurmOverrides({ slurmOptions = [] }: SshSiteSettings): string {
  const submit = `submit() { sbatch ${slurmOptions.map(shellWord).join(" ")} "$@"; }`;
  return `${submit}\n${readFileSync(packagePath("dist", "slurm-runner.sh"), "utf8")}`;
}

/** The first line of a job's script, from which slurm-runner.sh takes its options for sbatch. */
export function sbatchHeader({ queue, cores = 1, coresPerNode, wallSeconds, memoryMb, exclusive }: Job): string {
  if (queue !== undefined && !v.is(PartitionName, queue)) {
    throw new BrokerError("refused", `${JSON.stringify(queue)} is not the name of a Slurm partition`);
  }
  const options = [
    `--ntasks=${cores}`,
    queue && `--partition=${queue}`,
    coresPerNode && `--ntasks-per-node=${Math.min(cores, coresPerNode)}`,
    wallSeconds && `--time=${Math.ceil(wallSeconds / MINUTE)}`,
    memoryMb && `--mem-per-cpu=${Math.ceil(memoryMb)}M`,
    exclusive && "--exclusive",
  ];
  return `# ${options.filter(Boolean).join(" ")}\n`;
}

const QUERY = `
  sinfo --all --exact --noheader --format 'nodes %P %a %l %C %D %c %m' || exit
  jobs=$(squeue --all --array --noheader --states PENDING,RUNNING --format 'jobs %P %T') || exit
  printf '%s\n' "$jobs" | sort | uniq -c | while read -r count line; do echo "$line $count"; done`;

export type Partition = Pick<Target, "queue"> & Partial<Target>;

export async function readPartitions(
  host: Host,
  wanted?: readonly string[],
  signal?: AbortSignal,
): Promise<Partition[]> {
  return parsePartitions(await outputOf(host, QUERY, { signal }), host.name, wanted);
}

/** The partitions that are wanted, or else the default one. */
export function parsePartitions(reply: string, hostName: string, wanted?: readonly string[]): Partition[] {
  const lines = groupBy(
    reply.split("\n").map((line) => line.trim().split(/\s+/)),
    ([kind]) => kind,
  );
  const nodeLines = lines.get("nodes") ?? [];
  const partitions = groupBy(nodeLines, ([, name = ""]) => name.replace(/\*$/, ""));
  const names = wanted ?? [nodeLines.find(([, name]) => name?.endsWith("*"))?.[1]?.slice(0, -1)];
  const countJobs = (partition: string, wantedState: string): number =>
    sumOf(lines.get("jobs") ?? [], ([, list = "", state, count]) =>
      state === wantedState && list.split(",").includes(partition) ? (figure(count) ?? 0) : 0,
    );

  return names.map((queue) => {
    const rows = queue === undefined ? undefined : partitions.get(queue);
    if (queue === undefined || !rows) {
      throw new BrokerError("not-found", `${hostName} has no ${queue ? `partition ${queue}` : "default partition"}`, {
        suggestion: `set partitions to some of: ${[...partitions.keys()].join(", ")}`,
      });
    }
    const jobs = { runningJobs: countJobs(queue, "RUNNING"), waitingJobs: countJobs(queue, "PENDING") };
    return { queue, batchSystem: "slurm", ...jobs, ...capacityOf(rows) };
  });
}

function capacityOf(rows: readonly (readonly string[])[]): Partial<Target> {
  const [[, , availability, timeLimit = ""] = []] = rows;
  // Cores come as allocated/idle/other/total, where "other" are on nodes that are down or draining.
  const coresThatAre = (part: number): number => sumOf(rows, (row) => figure(row[4]?.split("/")[part]) ?? 0);
  const freeSlots = coresThatAre(1);
  const totalSlots = coresThatAre(0) + freeSlots;
  return {
    servingState: availability === "up" ? "production" : "closed",
    totalSlots,
    freeSlots,
    nodeTypes: rows.map((row) => ({ nodes: figure(row[5]), cores: figure(row[6]), memoryMb: figure(row[7]) })),
    limits: { maxSlotsPerJob: coresThatAre(3), maxWallSeconds: secondsOf(timeLimit) },
  };
}

/** sinfo writes `[[days-]hours:]minutes:seconds`, or `infinite`. */
function secondsOf(limit: string): number | undefined {
  const [, days = 0, clock] = /^(?:(\d+)-)?(\d+(?::\d+){1,2})$/.exec(limit) ?? [];
  if (!clock) return undefined;
  return Number(days) * DAY + clock.split(":").reduce((seconds, part) => seconds * 60 + Number(part), 0);
}

function figure(text = ""): number | undefined {
  const value = Number.parseInt(text, 10);
  return value >= 0 ? value : undefined;
}
