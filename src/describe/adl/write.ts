import { MEGABYTE } from "../../io/text/quantities.ts";
import { BrokerError } from "../../model/errors.ts";
import type { InputFile, Job, Notification, OutputFile, RemoteFile } from "../../model/job.ts";
import { branch, leaf, type Markup } from "../markup.ts";
import { UNSET } from "../values.ts";
import { NODE_ACCESS, NOTIFIED_STATES } from "./vocabulary.ts";

const NAMESPACES = {
  xmlns: "http://www.eu-emi.eu/es/2010/12/adl",
  "xmlns:ng": "http://www.nordugrid.org/es/2011/12/nordugrid-adl",
};

/** What A-REX's REST interface takes: one description, or a bulk document of several. Jobs are prepared and bound. */
export function writeAdl(jobs: readonly Job[]): string {
  const descriptions = jobs.map((job) =>
    branch(
      "ActivityDescription",
      [
        branch("ActivityIdentification", leaf("Name", job.name)),
        branch("Application", application(job)),
        branch("Resources", resources(job)),
        branch("DataStaging", staging(job)),
      ],
      NAMESPACES,
    ),
  );
  return descriptions.length === 1 ? descriptions.join("") : branch("ActivityDescriptions", descriptions, {});
}

function application(job: Job): Markup {
  return [
    branch("Executable", [leaf("Path", job.executable), job.arguments.map((argument) => leaf("Argument", argument))]),
    leaf("Input", job.stdin),
    leaf("Output", job.stdout),
    leaf("Error", job.stderr),
    leaf("ng:Rerun", job.reruns),
    leaf("ng:Priority", job.priority),
    job.environment.map(([name, value]) => branch("Environment", [leaf("Name", name), leaf("Value", value)])),
    leaf("ng:LoggingDirectory", job.logDirectory),
    job.accountingUrls?.map((url) => branch("RemoteLogging", [leaf("ServiceType", "SGAS"), leaf("URL", url)])),
    job.lifetimeSeconds !== undefined && leaf("WipeTime", `PT${safeLifetime(job.lifetimeSeconds)}S`),
    job.notifications?.map(notification),
    job.notBefore !== undefined &&
      leaf("ng:StartTime", new Date(job.notBefore * 1000).toISOString().replace(/\.\d+|[-:T]/g, "")),
    leaf("ng:AccessControl", job.accessControl),
    job.credentialServers?.map((url) => leaf("ng:CredentialService", url)),
    job.dryRun && leaf("ng:DryRun", true),
  ];
}

/**
 * A-REX stores only the lowest byte of a lifetime, as a character. Where that is a digit, as for 3 h, it wipes the
 * results within seconds; any other character leaves its default in force.
 */
function safeLifetime(seconds: number): number {
  const whole = Math.ceil(seconds);
  return /\d/.test(String.fromCharCode(whole % 256)) ? whole + 10 : whole;
}

function notification({ email, states }: Notification): Markup {
  const onStates = states.map((state) => leaf("OnState", NOTIFIED_STATES.get(state))).join("");
  return onStates && branch("Notification", [leaf("Protocol", "email"), leaf("Recipient", email), onStates]);
}

/** A-REX refuses a job that has NetworkInfo, Benchmark or a disk space of 0, and ignores system and platform. */
function resources(job: Job): Markup {
  const bytes = (megabytes: number | undefined) => (megabytes ? Math.ceil(megabytes) * MEGABYTE : undefined);
  const whole = (seconds: number | undefined) => (seconds ? Math.ceil(seconds) : undefined);
  const system = job.operatingSystems.find(({ operator }) => operator === "=");
  return [
    branch("OperatingSystem", [
      leaf("Name", system?.name),
      leaf("Family", system?.family),
      leaf("Version", system?.version),
    ]),
    leaf("Platform", job.architecture),
    job.runtimeEnvironments
      .filter(({ operator }) => operator !== "!=")
      .map(({ name, version, arguments: options }) =>
        branch("RuntimeEnvironment", [
          leaf("Name", name),
          leaf("Version", version),
          options?.map((option) => leaf("Option", option)),
        ]),
      ),
    leaf("NodeAccess", job.nodeAccess && NODE_ACCESS[job.nodeAccess]),
    leaf("IndividualPhysicalMemory", bytes(job.memoryMb)),
    leaf("IndividualVirtualMemory", bytes(job.virtualMemoryMb)),
    leaf("DiskSpaceRequirement", bytes(job.diskMb)),
    branch("SlotRequirement", slots(job)),
    leaf("QueueName", job.queue),
    leaf("IndividualCPUTime", whole(job.cpuSecondsPerCore)),
    // A-REX gives the batch system only the total.
    leaf("TotalCPUTime", whole(job.cpuSeconds ?? (job.cpuSecondsPerCore ?? 0) * (job.cores ?? 1))),
    leaf("WallTime", whole(job.wallSeconds)),
  ];
}

function slots({ cores, coresPerNode, exclusive }: Job): Markup {
  if (exclusive === undefined) return [leaf("NumberOfSlots", cores), leaf("SlotsPerHost", coresPerNode)];
  // A-REX reads ExclusiveExecution only where both numbers are present.
  return [
    leaf("NumberOfSlots", cores ?? 1),
    leaf("SlotsPerHost", coresPerNode ?? UNSET),
    leaf("ExclusiveExecution", exclusive),
  ];
}

function staging(job: Job): Markup {
  return [
    job.inputs.map((input) => inputFile(input, job.delegationId)),
    job.outputs.map((output) => outputFile(output, job.delegationId)),
    leaf("ng:DelegationID", job.delegationId),
  ];
}

function inputFile({ name, source, executable }: InputFile, delegationId: string | undefined): Markup {
  if (source.kind === "parent") {
    throw new BrokerError("conflict", `the input ${name} still waits for the job ${source.parent}`);
  }
  const sources = source.kind === "remote" ? [source.url, ...(source.replicas ?? [])] : [];
  return branch("InputFile", [
    leaf("Name", name),
    source.kind === "remote" && sources.map((url) => branch("Source", transfer({ ...source, url }, delegationId))),
    executable && leaf("IsExecutable", true),
  ]);
}

function outputFile({ name, destination }: OutputFile, delegationId: string | undefined): Markup {
  return branch("OutputFile", [
    leaf("Name", name),
    destination &&
      branch("Target", [
        transfer(destination, delegationId),
        destination.replicas?.map((url) => option("location", url)),
      ]),
  ]);
}

function transfer({ url, options = {}, delegationId }: RemoteFile, jobDelegationId: string | undefined): Markup {
  return [
    leaf("URI", url),
    leaf("DelegationID", delegationId ?? jobDelegationId),
    Object.entries(options).map(([name, value]) => option(name, value)),
  ];
}

function option(name: string, value: string): Markup {
  return branch("Option", [leaf("Name", name), leaf("Value", value)]);
}
