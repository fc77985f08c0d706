import { MEGABYTE } from "../../io/text/quantities.ts";
import type { XmlElement } from "../../io/text/xml.ts";
import { withoutUndefined } from "../../model/collections.ts";
import type { Job } from "../../model/job.ts";
import { type JobDocument, orUndefined } from "../document.ts";
import { parseLocation, readCreationFlag, withOptions } from "../locations.ts";
import { invalid } from "../source.ts";
import { readFlag, readMegabytes, readSeconds } from "../values.ts";

type Section = XmlElement | undefined;

/** Not yet checked against the schema of a job, since our extension elements can hold anything. */
type Fields = Record<string, unknown>;

export function readJsdl(root: XmlElement, document: JobDocument): Fields {
  const description = document.first(root, "JobDescription");
  if (!description) throw invalid("<JobDescription> is missing");
  const identification = document.first(description, "JobIdentification");
  document.passOver(identification, "Description", "JobAnnotation", "JobProject");
  const files = document
    .all(description, "DataStaging")
    .map((file) => document.at(file, () => readStaging(file, document)));
  return {
    name: document.text(identification, "JobName"),
    logDirectory: document.text(description, "LocalLogging", "Directory"),
    ...withoutUndefined(readApplication(document.first(description, "Application"), document)),
    ...withoutUndefined(readResources(document.first(description, "Resources"), document)),
    inputs: files.flatMap(({ input }) => input ?? []),
    outputs: files.flatMap(({ output }) => output ?? []),
    ...readExtensions(description, document),
  };
}

function readExtensions(parent: XmlElement, document: JobDocument): Fields {
  const entries = document.all(parent, "Field").map((field) =>
    document.at(field, () => {
      try {
        return [field.attributes.name, JSON.parse(field.text)];
      } catch {
        throw invalid("the value is not JSON");
      }
    }),
  );
  return Object.fromEntries(entries);
}

function readApplication(application: Section, document: JobDocument): Partial<Job> {
  document.passOver(application, "ApplicationName", "ApplicationVersion", "Description");
  const profile =
    document.first(application, "POSIXApplication") ?? document.first(application, "HPCProfileApplication");
  const gridWayVariable = profile?.children.find(
    ({ name, text }) => /^(Output|Error)$/.test(name) && text.includes("${"),
  );
  if (gridWayVariable) {
    document.warn(
      gridWayVariable,
      "literal-variable",
      `JSDL has no variables, so ${gridWayVariable.text} is taken as written`,
    );
  }
  const megabytes = (name: string) => document.value(profile, name, (text) => readMegabytes(text, 1));
  return {
    executable: document.text(profile, "Executable"),
    arguments: document.rawTexts(profile, "Argument"),
    environment: document.all(profile, "Environment").map(({ attributes, text }) => [attributes.name ?? "", text]),
    stdin: document.text(profile, "Input"),
    stdout: document.text(profile, "Output"),
    stderr: document.text(profile, "Error"),
    wallSeconds: document.value(profile, "WallTimeLimit", readSeconds),
    cpuSeconds: document.value(profile, "CPUTimeLimit", readSeconds),
    memoryMb: megabytes("MemoryLimit"),
    virtualMemoryMb: megabytes("VirtualMemoryLimit"),
  };
}

/** One amount that lies in a JSDL range: the exact one, or else the least, or else the most. */
function readRange(parent: Section, name: string, document: JobDocument): number | undefined {
  const range = document.first(parent, name);
  if (!range) return undefined;
  const interval = document.first(range, "Range");
  const [text = range.text.trim()] = [
    document.text(range, "Exact"),
    document.text(range, "LowerBoundedRange"),
    document.text(interval, "LowerBound"),
    document.text(range, "UpperBoundedRange"),
    document.text(interval, "UpperBound"),
  ].filter((bound) => bound !== undefined && Number(bound) !== 0);
  return document.at(range, () => {
    if (!(Number(text) >= 0)) throw invalid(`"${text}" is not an amount`);
    return Number(text) || undefined;
  });
}

function readResources(resources: Section, document: JobDocument): Partial<Job> {
  const amount = (name: string) => readRange(resources, name, document);
  const megabytes = (name: string, shares = 1) => {
    const bytes = amount(name);
    return bytes && Math.ceil(bytes / shares / MEGABYTE);
  };
  const nodes = amount("TotalResourceCount");
  const perNode = amount("IndividualCPUCount");
  const cores = amount("TotalCPUCount") ?? ((nodes ?? perNode) && (nodes ?? 1) * (perNode ?? 1));
  const coresPerNode = perNode ?? (nodes && cores && cores / nodes);
  // JSDL's individual amounts are per node, and ours per core.
  const perCore = (kind: string) => {
    const shares = [megabytes(`Individual${kind}`, coresPerNode), megabytes(`Total${kind}`, cores)];
    return Math.max(...shares.map((share) => share ?? 0)) || undefined;
  };
  return {
    cores,
    coresPerNode,
    memoryMb: perCore("PhysicalMemory"),
    virtualMemoryMb: perCore("VirtualMemory"),
    diskMb: Math.max(megabytes("TotalDiskSpace") ?? 0, megabytes("IndividualDiskSpace") ?? 0) || undefined,
    cpuSeconds: amount("TotalCPUTime"),
    cpuSecondsPerCore: amount("IndividualCPUTime"),
    exclusive: document.value(resources, "ExclusiveExecution", readFlag),
    ...readMachine(resources, document),
  };
}

function readMachine(resources: Section, document: JobDocument): Partial<Job> {
  // GridWay writes the singular.
  const candidates = document.first(resources, "CandidateHosts") ?? document.first(resources, "CandidateHost");
  const hosts = document.rawTexts(candidates, "HostName").map((host) => `HOSTNAME = ${JSON.stringify(host.trim())}`);
  const hertz = readRange(resources, "IndividualCPUSpeed", document);
  const system = document.first(resources, "OperatingSystem");
  const name = document.text(system, "OperatingSystemType", "OperatingSystemName");
  const version = name && document.text(system, "OperatingSystemVersion");
  document.passOver(system, "Description");
  return {
    architecture: document.text(resources, "CPUArchitecture", "CPUArchitectureName"),
    operatingSystems: name === undefined ? undefined : [{ name, operator: "=", ...(version && { version }) }],
    requirements: orUndefined([hosts.join(" | "), hertz ? `CPU_MHZ >= ${hertz / 1e6}` : ""].filter(Boolean)),
  };
}

function readStaging(file: XmlElement, document: JobDocument): { input?: Fields; output?: Fields } {
  const name = document.text(file, "FileName") ?? "";
  const source = document.first(file, "Source");
  const target = document.first(file, "Target");
  const options = document.value(file, "CreationFlag", readCreationFlag) ?? {};
  const isDeleted = document.value(file, "DeleteOnTermination", readFlag);
  const sourceUri = document.text(source, "URI");
  const destination = parseLocation(document.text(target, "URI") ?? "");
  const extensions = readExtensions(file, document);
  const input = source && {
    name,
    source: sourceUri ? parseLocation(sourceUri) : { kind: "local", path: name },
    ...extensions,
  };
  if (destination.kind === "remote") {
    return { input, output: { name, destination: withOptions(destination, options), ...extensions } };
  }
  // A file that goes nowhere and is not deleted is one to keep for download.
  return { input, output: target || !(source || isDeleted) ? { name, ...(!source && extensions) } : undefined };
}
