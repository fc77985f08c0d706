import { MEGABYTE } from "../../io/text/quantities.ts";
import type { InputFile, Job, OutputFile } from "../../model/job.ts";
import { formatLocation } from "../locations.ts";
import { branch, leaf, type Markup } from "../markup.ts";

const NAMESPACES = {
  xmlns: "http://schemas.ggf.org/jsdl/2005/11/jsdl",
  "xmlns:posix": "http://schemas.ggf.org/jsdl/2005/11/jsdl-posix",
  "xmlns:arcbroker": "urn:arcbroker:job:1",
};

/** The fields that JSDL and its POSIX profile have elements for. */
const STANDARD_FIELDS: ReadonlySet<string> = new Set<keyof Job>([
  "name",
  "executable",
  "arguments",
  "environment",
  "stdin",
  "stdout",
  "stderr",
  "inputs",
  "outputs",
  "wallSeconds",
  "cpuSeconds",
  "cpuSecondsPerCore",
  "memoryMb",
  "virtualMemoryMb",
  "diskMb",
  "cores",
  "coresPerNode",
  "exclusive",
  "architecture",
]);

/** JSDL with the POSIX profile. What that cannot say goes into `arcbroker:Field` elements, so nothing is lost. */
export function writeJsdl(job: Job): string {
  const description = [
    branch("JobIdentification", leaf("JobName", job.name)),
    branch("Application", branch("posix:POSIXApplication", application(job))),
    branch("Resources", resources(job)),
    job.inputs.map(input),
    job.outputs.map(output),
    extensions(job, (name, value) => !STANDARD_FIELDS.has(name) || !survivesAsElement(value)),
  ];
  return branch("JobDefinition", branch("JobDescription", description, {}), NAMESPACES);
}

/** A reader trims text, rounds amounts up and takes 0 for no requirement. */
function survivesAsElement(value: unknown): boolean {
  if (typeof value === "string") return value !== "" && value === value.trim();
  return typeof value !== "number" || (Number.isInteger(value) && value > 0);
}

const isEmptyList = (value: unknown): boolean => Array.isArray(value) && value.length === 0;

function extensions(fields: object, isNeeded: (name: string, value: unknown) => boolean): Markup {
  return Object.entries(fields)
    .filter(([name, value]) => value !== undefined && !isEmptyList(value) && isNeeded(name, value))
    .map(([name, value]) => leaf("arcbroker:Field", JSON.stringify(value), { name }));
}

function application(job: Job): Markup {
  return [
    leaf("posix:Executable", job.executable),
    job.arguments.map((argument) => leaf("posix:Argument", argument)),
    leaf("posix:Input", job.stdin),
    leaf("posix:Output", job.stdout),
    leaf("posix:Error", job.stderr),
    job.environment.map(([name, value]) => leaf("posix:Environment", value, { name })),
    leaf("posix:WallTimeLimit", job.wallSeconds && Math.ceil(job.wallSeconds)),
  ];
}

/** In the order of JSDL's schema. */
function resources(job: Job): Markup {
  const atLeast = (name: string, amount: number | undefined, unit = 1) =>
    branch(name, leaf("LowerBoundedRange", amount && amount * unit));
  const megabytePerCore = MEGABYTE * (job.coresPerNode ?? 1);
  return [
    leaf("ExclusiveExecution", job.exclusive),
    branch("CPUArchitecture", leaf("CPUArchitectureName", job.architecture)),
    atLeast("IndividualCPUTime", job.cpuSecondsPerCore),
    branch("IndividualCPUCount", leaf("Exact", job.coresPerNode)),
    atLeast("IndividualPhysicalMemory", job.memoryMb, megabytePerCore),
    atLeast("IndividualVirtualMemory", job.virtualMemoryMb, megabytePerCore),
    atLeast("TotalCPUTime", job.cpuSeconds),
    branch("TotalCPUCount", leaf("Exact", job.cores)),
    atLeast("TotalDiskSpace", job.diskMb, MEGABYTE),
  ];
}

function staging(file: InputFile | OutputFile, transfer: Markup): Markup {
  return branch("DataStaging", [
    leaf("FileName", file.name),
    leaf("CreationFlag", "dontOverwrite"),
    transfer,
    extensions(file, (name, value) => name !== "name" || !survivesAsElement(value)),
  ]);
}

function input(file: InputFile): Markup {
  return staging(file, branch("Source", leaf("URI", formatLocation(file.source))));
}

function output(file: OutputFile): Markup {
  return staging(file, branch("Target", leaf("URI", file.destination?.url)));
}
