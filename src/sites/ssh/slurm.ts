import { groupBy, maxOf, sumOf } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { JobStatus } from "../../model/status.ts";
import type { NodeType, Target } from "../../model/target.ts";
import { DAY } from "../../model/time.ts";
import type { Host } from "../shell/host.ts";
import { outputOf } from "../shell/runner.ts";

/** Slurm's reasons for a pending job that will not start until somebody acts. */
const STUCK = /^(Partition|JobHeld|BadConstraints|Invalid|DependencyNever|launch)|Per(Job|Node)/;
/** And for one that waits for something other than cores. */
const NOT_IN_LINE = /^(BeginTime|Dependency|JobArrayTaskLimit|Licenses|Reservation|Assoc|QOS|Max)/;

export function describeWait(reason: string): Pick<JobStatus, "state" | "errors"> {
  return STUCK.test(reason)
    ? { state: "Hold", errors: [`Slurm will not start the job: ${reason}`] }
    : { state: "Queuing" };
}

const NO_SLURM = "no slurm";
const QUERY = `
  command -v sinfo >/dev/null || { echo ${NO_SLURM}; exit; }
  sinfo --all --exact --noheader --format 'nodes %P %a %l %C %D %c %m %s %G' || exit
  jobs=$(squeue --all --array --noheader --states PENDING,RUNNING --format 'jobs %P %T %r') || exit
  printf '%s\n' "$jobs" | sort | uniq -c | while read -r count kind rest; do echo "$kind $count $rest"; done`;

export type Partition = Pick<Target, "queue"> & Partial<Target>;

export async function readPartitions(
  host: Host,
  wanted?: readonly string[],
  signal?: AbortSignal,
): Promise<Partition[]> {
  const reply = await outputOf(host, QUERY, { signal });
  if (reply.trim() !== NO_SLURM) return parsePartitions(reply, host.name, wanted);
  const remedy = `give the site a setting such as setup = ". /etc/profile; module load slurm"`;
  throw new BrokerError("unsupported", `sinfo is not on the PATH that ssh gives commands there; ${remedy}`);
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
    sumOf(lines.get("jobs") ?? [], ([, count, list = "", state, reason = ""]) => {
      const canStart = state === "RUNNING" || !(STUCK.test(reason) || NOT_IN_LINE.test(reason));
      return state === wantedState && canStart && list.split(",").includes(partition) ? (figure(count) ?? 0) : 0;
    });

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
  const nodeTypes = rows.map((row) => ({ nodes: figure(row[5]), cores: figure(row[6]), memoryMb: figure(row[7]) }));
  // A job's size in nodes comes as `1-4`, `1` or `1-infinite`.
  const maxNodes = figure(rows[0]?.[8]?.split("-").at(-1)) ?? Number.POSITIVE_INFINITY;
  const maxSlotsPerJob = Math.min(coresThatAre(3), coresOfLargest(maxNodes, nodeTypes));
  return {
    servingState: availability === "up" ? "production" : "closed",
    totalSlots,
    freeSlots,
    gpus: maxOf(rows, (row) => gpusIn(row[9])) || undefined,
    nodeTypes,
    limits: { maxSlotsPerJob, maxWallSeconds: secondsOf(timeLimit) },
  };
}

/** A node's resources come as `gpu:2`, or as `gpu:a100:4(S:0,1),gpu:t4:1,tmpfs:10G`. */
function gpusIn(resources = ""): number {
  const entries = resources.replace(/\(.*?\)/g, "").split(",");
  return sumOf(entries, (entry) => (/^gpu(:|$)/.test(entry) ? Number(/:(\d+)$/.exec(entry)?.[1] ?? 1) : 0));
}

function coresOfLargest(count: number, nodeTypes: readonly NodeType[]): number {
  let left = count;
  return sumOf(
    nodeTypes.toSorted((a, b) => (b.cores ?? 0) - (a.cores ?? 0)),
    ({ nodes = 0, cores = 0 }) => {
      const taken = Math.min(left, nodes);
      left -= taken;
      return taken * cores;
    },
  );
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
