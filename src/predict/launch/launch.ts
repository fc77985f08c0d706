import { basename } from "node:path";
import type { Environment } from "../../io/disk/home.ts";
import { shellWord } from "../../io/text/shell.ts";
import { BrokerError } from "../../model/errors.ts";
import { createJob, type Job } from "../../model/job.ts";
import { parseSoftware } from "../../model/software.ts";
import { MINUTE } from "../../model/time.ts";
import { type Share, seatsOf } from "../placement/placement.ts";
import type { HostEntry, PlatformFile } from "../platform-file.ts";
import type { Candidate } from "../predict.ts";
import type { HostSite, Sites } from "../sites.ts";
import { gatherFiles } from "./files.ts";
import { LAUNCH_SCRIPT, type LaunchHost, type Mpi, RESULTS_FOLDER } from "./mpi.ts";

/** Where mpirun runs when none of the ranks does here. It needs no core of its own, hence the many slots. */
const COORDINATING_SITE = "local:mpi?slots=1000";
/** By which the job's ssh finds the user's keys and tickets. */
const LOGIN_VARIABLES = ["SSH_AUTH_SOCK", "KRB5CCNAME"];

export interface LaunchRequest {
  /** A file here. Hosts that have a `program` of their own do not get it. */
  readonly program?: string;
  readonly arguments: readonly string[];
  /** Files here, for every host. */
  readonly inputs: readonly string[];
  readonly wallSeconds?: number;
}

export interface LaunchContext {
  readonly file: PlatformFile;
  readonly sites: Sites;
  readonly mpi: Mpi;
  readonly environment: Environment;
}

/** One job, and the site to give it to. */
export interface Launch {
  readonly job: Job;
  readonly site: string;
}

interface Member extends Share {
  readonly entry: HostEntry;
  readonly site: HostSite;
}

/** Writes all that the launch needs into `directory`, and describes the job that runs it. */
export async function prepareLaunch(
  candidate: Candidate,
  request: LaunchRequest,
  directory: string,
  context: LaunchContext,
): Promise<Launch> {
  const { file, sites, mpi } = context;
  const members = candidate.allocation.flatMap((share): Member[] =>
    file.hosts
      .filter(({ name }) => name === share.host.name)
      .map((entry) => ({ ...share, entry, site: sites.locate(entry) })),
  );
  const hosts = await Promise.all(members.map((member) => launchHostOf(member, request, members.length > 1)));
  const seats = seatsOf(candidate.placement);
  const files = mpi.launchFiles({ seats, hosts, arguments: request.arguments, command: file.mpirun });
  const program = members.some(({ entry }) => !entry.program) ? request.program : undefined;
  const inputs = await gatherFiles(files, program, request.inputs, directory);

  const job = createJob({
    name: basename(hosts[0]?.program ?? "mpi"),
    executable: LAUNCH_SCRIPT,
    stdout: "stdout",
    stderr: "stderr",
    inputs,
    wallSeconds: request.wallSeconds,
    pinned: true,
  });
  const [only, ...others] = members;
  return only && others.length === 0 ? asParallelJob(job, only) : asCoordinator(job, members, context.environment);
}

function asParallelJob(job: Job, { entry, site, host, processes }: Member): Launch {
  const { runtimeEnvironment, coresPerNode } = entry;
  const needs = {
    cores: processes,
    coresPerNode: coresPerNode && Math.min(coresPerNode, processes),
    queue: host.queue,
    runtimeEnvironments: runtimeEnvironment ? [{ ...parseSoftware(runtimeEnvironment), operator: "=" as const }] : [],
  };
  return { site: site.address, job: { ...job, ...needs, outputs: [{ name: "/" }] } };
}

function asCoordinator(job: Job, members: readonly Member[], environment: Environment): Launch {
  const local = members.find(({ site }) => site.kind === "local");
  const login = LOGIN_VARIABLES.flatMap((name) => (environment[name] ? [[name, environment[name]] as const] : []));
  const outputs = ["stdout", "stderr", `${RESULTS_FOLDER}/`].map((name) => ({ name }));
  return {
    site: local?.site.address ?? COORDINATING_SITE,
    job: { ...job, cores: local?.processes, environment: login, outputs },
  };
}

async function launchHostOf(member: Member, request: LaunchRequest, isOneOfSeveral: boolean): Promise<LaunchHost> {
  const { entry, site } = member;
  const copied = entry.program ? undefined : request.program;
  const program = entry.program ?? (copied && `./${basename(copied)}`);
  if (!program) {
    throw new BrokerError("invalid-input", `there is no program to run on ${entry.name}`, {
      suggestion: "name one after --, or give the host a program",
    });
  }
  const staged = [...(copied ? [copied] : []), ...request.inputs].map((path) => basename(path));
  const host = { name: entry.name, folder: ".", program, staged, startCommand: entry.startCommand };
  if (!isOneOfSeveral) return host;

  const srun = srunFor(member, request);
  const startCommand = [entry.startCommand, srun].filter(Boolean).join(" ");
  if (!startCommand && member.processes > (member.host.coresPerNode ?? member.processes)) {
    throw new BrokerError("invalid-input", `nothing says how to reach the nodes of ${entry.name}`, {
      suggestion: "make it a Slurm site, or give it a startCommand",
    });
  }
  if (site.kind !== "ssh") return { ...host, startCommand };
  return { ...host, startCommand, folder: site.ssh.folder, reach: await site.ssh.host.commandLine() };
}

/** On a Slurm site, each node is a Slurm job, which lasts as long as the daemon that it runs. */
function srunFor({ site, host }: Member, { wallSeconds }: LaunchRequest): string | undefined {
  if (site.kind !== "ssh" || !site.ssh.settings.slurm) return undefined;
  const { slurmOptions = [], partitions } = site.ssh.settings;
  const partition = host.queue ?? partitions?.[0];
  const options = [
    ...slurmOptions,
    ...(partition ? [`--partition=${partition}`] : []),
    ...(wallSeconds ? [`--time=${Math.ceil(wallSeconds / MINUTE)}`] : []),
  ];
  const node = '--job-name=arcbroker-mpi --nodes=1 --ntasks=1 --cpus-per-task="$ARCBROKER_CORES"';
  return ["srun", ...options.map(shellWord), node].join(" ");
}
