import type { InputFile, Job } from "../model/job.ts";
import type { SoftwareRequirement } from "../model/software.ts";

type Json = Record<string, unknown>;

function isUnset(value: unknown): boolean {
  return value === undefined || value === "" || (typeof value === "object" && Object.keys(value ?? {}).length === 0);
}

const trimmed = (fields: Json): Json =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => !isUnset(value)));

function place(location: InputFile["source"] | undefined): Json {
  if (!location) return {};
  if (location.kind === "parent") return { parent: location.parent, file: location.file };
  if (location.kind === "local") return { local: location.path, options: location.options };
  const { url, replicas, options, delegationId } = location;
  return { url, locations: replicas, options, delegationid: delegationId };
}

function software(requirements: readonly SoftwareRequirement[]): Json[] {
  return requirements.map(({ operator, name, version, arguments: options }) =>
    trimmed({ op: operator, name, version, options }),
  );
}

/** A job under xRSL's names, as `arcbroker parse --json` prints it. Times are seconds and sizes MB. */
export function reportJob(job: Job): Json {
  return trimmed({
    executable: job.executable,
    arguments: job.arguments,
    name: job.name,
    stdin: job.stdin,
    stdout: job.stdout,
    stderr: job.stderr,
    gmlog: job.logDirectory,
    inputs: job.inputs.map(({ name, source, executable, sizeBytes }) =>
      // A site knows an upload by its size, and not where it came from.
      trimmed({
        name,
        ...(sizeBytes === undefined && place(source)),
        executable: executable || undefined,
        size: sizeBytes,
      }),
    ),
    outputs: job.outputs.map(({ name, destination, optional }) => trimmed({ name, ...place(destination), optional })),
    environment: job.environment,
    cputime: job.cpuSeconds,
    walltime: job.wallSeconds,
    benchmark: job.benchmark && [job.benchmark.name, job.benchmark.score],
    lifetime: job.lifetimeSeconds,
    starttime: job.notBefore,
    memory: job.memoryMb,
    disk: job.diskMb,
    count: job.cores,
    countpernode: job.coresPerNode,
    exclusiveexecution: job.exclusive,
    queue: job.queue,
    rejectqueue: job.excludedQueues?.join(","),
    runtimeenvironment: software(job.runtimeEnvironments),
    middleware: software(job.middleware),
    opsys: software(job.operatingSystems),
    architecture: job.architecture,
    nodeaccess: job.nodeAccess,
    rerun: job.reruns,
    priority: job.priority,
    dryrun: job.dryRun || undefined,
    notify: job.notifications,
    jobreport: job.accountingUrls,
    credentialserver: job.credentialServers,
    acl: job.accessControl,
    delegationid: job.delegationId,
    other: job.otherAttributes,
    // From here on, what ARC's xRSL lacks.
    cputimepercore: job.cpuSecondsPerCore,
    virtualmemory: job.virtualMemoryMb,
    network: job.network,
    requirements: job.requirements,
    rank: job.rank,
    deadline: job.deadline,
    container: job.container,
    gpus: job.gpus,
    literal: job.literal,
    tasktype: job.taskType,
    parameters: job.parameters,
    progressfile: job.progressFile,
    pin: job.pinned,
    after: job.after,
    checkpoint: job.checkpoint,
    checkpointsignal: job.checkpointSignal,
    checkpointgrace: job.checkpointGraceSeconds,
    maxsegments: job.maxSegments,
    maxtime: job.maxWallSeconds,
    maxmemory: job.maxMemoryMb,
    alternatives: job.alternatives?.map(reportJob),
  });
}
