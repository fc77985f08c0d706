import { escapeXml } from "../../../src/io/text/xml.ts";
import { CANCELLED } from "./batch.ts";

const GLUE2 = "http://schemas.ogf.org/glue/2009/03/spec_2.0_r1";

/** An element for each field, several for an array, and none for `undefined`. */
export function xml(fields) {
  const element = (name, value) =>
    `<${name}>${typeof value === "object" ? xml(value) : escapeXml(String(value))}</${name}>`;
  return Object.entries(fields)
    .flatMap(([name, values]) => [values ?? []].flat().map((value) => element(name, value)))
    .join("");
}

const isoTime = (time) => time && new Date(time * 1000).toISOString().replace(/\.\d+/, "");

/** As A-REX itself knows it: all of the batch system is RUNNING, and a killed job is FAILED. */
export function liveState({ state, failure }) {
  if (state === "FINISHED") return failure ? "FAILED" : "FINISHED";
  return { INLRMS: "RUNNING", CANCELING: "KILLING", DELETED: "WIPED" }[state] ?? state;
}

/** A job as the information system describes it at this moment. */
export function activityOf(job, isRunning) {
  let state = liveState(job);
  if (state === "RUNNING" && !isRunning) state = "QUEUING";
  if (job.failure === CANCELLED) state = "KILLED";
  return {
    Name: job.name,
    State: [`nordugrid:${job.state}`, `arcrest:${job.publishedState ?? state}`],
    ExitCode: job.exitCode,
    Error: job.failure,
    Owner: job.owner,
    RequestedSlots: job.cores,
    StdIn: job.stdin ?? "/dev/null",
    StdOut: job.stdout,
    StdErr: job.stderr,
    Queue: job.queue,
    UsedTotalWallTime: job.startedAt && job.endedAt && Math.round(job.endedAt - job.startedAt) * job.cores,
    SubmissionTime: isoTime(job.submittedAt),
    // As for a job that has no proxy.
    ProxyExpirationTime: isoTime(job.submittedAt),
    StartTime: isoTime(job.startedAt),
    ComputingManagerEndTime: job.startedAt && isoTime(job.endedAt),
    EndTime: job.failure ? undefined : isoTime(job.endedAt),
  };
}

/** What stands in for that until the information system first sees the job. */
export function stubOf({ owner }) {
  return { Name: "", State: ["nordugrid:ACCEPTED", "arcrest:ACCEPTED"], Owner: owner };
}

export function diagOf({ startedAt, endedAt, exitCode }) {
  if (!startedAt || !endedAt) return "Benchmark=specint2000:1000\n";
  const [start, end] = [startedAt, endedAt].map((time) => isoTime(time).replace(/[-:T]/g, ""));
  const lines = [`WallTime=${Math.round(endedAt - startedAt)}s`, `LRMSStartTime=${start}`, `LRMSEndTime=${end}`];
  return `${[...lines, ...(exitCode === undefined ? [] : [`exitcode=${exitCode}`])].join("\n")}\n`;
}

export function infoDocument(options, endpoint, { usedSlots, runningJobs, waitingJobs }, publishedAt) {
  const { host, queue, slots, speed, version, runtimeEnvironments, share } = options;
  const [serviceId, shareId, environmentId] = ["Service", "Share", "Environment"].map((kind) => `urn:${kind}:${host}`);
  const service = {
    ID: serviceId,
    Name: host,
    Type: "org.nordugrid.arex",
    QualityLevel: "production",
    ComputingEndpoint: {
      ID: `urn:Endpoint:${host}`,
      URL: endpoint,
      Capability: [
        "executionmanagement.jobcreation",
        "executionmanagement.jobmanager",
        "information.discovery.resource",
      ],
      InterfaceName: "org.nordugrid.arcrest",
      ImplementationName: "nordugrid-arc",
      ImplementationVersion: version === 6 ? "6.17.0" : "7.0.0",
      HealthState: "ok",
      ServingState: "production",
    },
    ComputingShare: {
      ID: shareId,
      Name: queue,
      MappingQueue: queue,
      ServingState: "production",
      RunningJobs: runningJobs,
      WaitingJobs: waitingJobs,
      PreLRMSWaitingJobs: 0,
      FreeSlots: slots - usedSlots,
      UsedSlots: usedSlots,
      ...share,
      Associations: { ExecutionEnvironmentID: environmentId },
    },
    ComputingManager: {
      ID: `urn:Manager:${host}`,
      ProductName: options.batchSystem,
      WorkingAreaLifeTime: options.keptSeconds,
      TotalSlots: slots,
      ExecutionEnvironments: {
        ExecutionEnvironment: {
          ID: environmentId,
          Platform: "amd64",
          TotalInstances: 1,
          LogicalCPUs: slots,
          MainMemorySize: 4096 * slots,
          Benchmark: { Type: "specint2000", Value: 1000 * speed },
          Associations: { ComputingShareID: shareId },
        },
      },
      ApplicationEnvironments: { ApplicationEnvironment: runtimeEnvironments.map((AppName) => ({ AppName })) },
    },
  };
  const domain = xml({ AdminDomain: { ID: `urn:ad:${host}`, Name: host, Services: { ComputingService: service } } });
  const stamp = `CreationTime="${isoTime(publishedAt)}" Validity="10800"`;
  return `<InfoRoot><Domains xmlns="${GLUE2}">${domain.replace(/<(Computing(?:Service|Share))>/g, `<$1 ${stamp}>`)}</Domains></InfoRoot>`;
}
