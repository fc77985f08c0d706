import { parseInstant } from "../../io/text/quantities.ts";
import type { XmlElement } from "../../io/text/xml.ts";
import { withoutUndefined } from "../../model/collections.ts";
import type { InputFile, Job, Notification, OutputFile, RemoteFile } from "../../model/job.ts";
import type { SoftwareRequirement } from "../../model/software.ts";
import { type JobDocument, orUndefined } from "../document.ts";
import { formatUrl, parseLocation, parseUrl, readCreationFlag, withOptions } from "../locations.ts";
import { invalid } from "../source.ts";
import { readFlag, readInteger, readMegabytes, readPriority, readSeconds, unlessUnset } from "../values.ts";
import { NODE_ACCESS, NOTIFIED_STATES } from "./vocabulary.ts";

type Section = XmlElement | undefined;

export function readAdl(root: XmlElement, document: JobDocument): Partial<Job> {
  const identification = document.first(root, "ActivityIdentification");
  document.passOver(identification, "Description", "Type", "Annotation", "ActivityOldID");
  const staging = document.first(root, "DataStaging");
  // Uploads are announced by their InputFile elements.
  document.passOver(staging, "ClientDataPush");
  return {
    name: document.text(identification, "Name"),
    ...readApplication(document.first(root, "Application"), document),
    ...readResources(document.first(root, "Resources"), document),
    inputs: document.all(staging, "InputFile").map((file) => document.at(file, () => readInput(file, document))),
    outputs: document
      .all(staging, "OutputFile")
      .flatMap((file) => document.at(file, () => readOutputs(file, document))),
    delegationId: document.text(staging, "DelegationID"),
  };
}

function readPair(element: XmlElement, document: JobDocument): [string, string] {
  return [document.text(element, "Name") ?? "", document.first(element, "Value")?.text ?? ""];
}

function readApplication(application: Section, document: JobDocument): Partial<Job> {
  const executable = document.first(application, "Executable");
  document.value(executable, "FailIfExitCodeNotEqualTo", (code) => {
    if (code !== "0") throw invalid("only an exit code of 0 counts as success");
  });
  const loggers = document.all(application, "RemoteLogging");
  for (const logger of loggers) document.passOver(logger, "ServiceType");
  return {
    executable: document.text(executable, "Path"),
    arguments: document.rawTexts(executable, "Argument"),
    environment: document.all(application, "Environment").map((variable) => readPair(variable, document)),
    stdin: document.text(application, "Input"),
    stdout: document.text(application, "Output"),
    stderr: document.text(application, "Error"),
    logDirectory: document.text(application, "LoggingDirectory"),
    reruns: document.value(application, "Rerun", unlessUnset(readInteger)),
    priority: document.value(application, "Priority", unlessUnset(readPriority)),
    lifetimeSeconds: document.value(application, "WipeTime", readSeconds),
    notBefore: document.value(application, "StartTime", parseInstant),
    dryRun: document.value(application, "DryRun", readFlag) || undefined,
    accessControl: document.text(application, "AccessControl"),
    accountingUrls: orUndefined(loggers.map((logger) => document.text(logger, "URL") ?? "")),
    credentialServers: orUndefined(document.rawTexts(application, "CredentialService").map((url) => url.trim())),
    notifications: orUndefined(
      document
        .all(application, "Notification")
        .flatMap((request) => document.at(request, () => readNotification(request, document))),
    ),
  };
}

function readNotification(request: XmlElement, document: JobDocument): Notification[] {
  if (document.text(request, "Protocol") !== "email") throw invalid("the only protocol is email");
  const states = document.rawTexts(request, "OnState").map((text) => {
    const state = [...NOTIFIED_STATES].find(([, name]) => name === text.trim())?.[0];
    if (!state)
      throw invalid(`a site cannot notify of the state ${text}`, `use ${[...NOTIFIED_STATES.values()].join(", ")}`);
    return state;
  });
  return document
    .rawTexts(request, "Recipient")
    .map((email) => ({ email: email.trim(), states: [...new Set(states)] }));
}

function readSoftware(element: XmlElement, document: JobDocument): SoftwareRequirement {
  return {
    name: document.text(element, "Name") ?? "",
    operator: "=",
    ...withoutUndefined({
      version: document.text(element, "Version"),
      family: document.text(element, "Family"),
      arguments: orUndefined(document.rawTexts(element, "Option")),
    }),
  };
}

function readResources(resources: Section, document: JobDocument): Partial<Job> {
  const megabytes = (name: string) =>
    document.value(
      resources,
      name,
      unlessUnset((text) => readMegabytes(text, 1)),
    );
  const system = document.first(resources, "OperatingSystem");
  // A-REX always lets the owner see the job's directory.
  document.passOver(resources, "RemoteSessionAccess");
  return {
    operatingSystems: system && [readSoftware(system, document)],
    runtimeEnvironments: document
      .all(resources, "RuntimeEnvironment")
      .map((element) => readSoftware(element, document)),
    architecture: document.text(resources, "Platform"),
    network: document.text(resources, "NetworkInfo"),
    nodeAccess: document.value(resources, "NodeAccess", (text) => {
      if (text === NODE_ACCESS.both) return "both";
      if (text === "inbound" || text === "outbound") return text;
      throw invalid(`"${text}" is none of ${Object.values(NODE_ACCESS).join(", ")}`);
    }),
    memoryMb: megabytes("IndividualPhysicalMemory"),
    virtualMemoryMb: megabytes("IndividualVirtualMemory"),
    diskMb: megabytes("DiskSpaceRequirement"),
    queue: document.text(resources, "QueueName"),
    cpuSecondsPerCore: document.value(resources, "IndividualCPUTime", readSeconds),
    cpuSeconds: document.value(resources, "TotalCPUTime", readSeconds),
    wallSeconds: document.value(resources, "WallTime", readSeconds),
    ...readSlots(document.first(resources, "SlotRequirement"), document),
  };
}

function readSlots(slots: Section, document: JobDocument): Partial<Job> {
  const count = (name: string) =>
    document.value(
      slots,
      name,
      unlessUnset((text) => readInteger(text, 1)),
    );
  const cores = count("NumberOfSlots");
  const isOnOneHost = readFlag(document.first(slots, "SlotsPerHost")?.attributes.useNumberOfSlots ?? "false");
  return {
    cores,
    coresPerNode: isOnOneHost ? cores : count("SlotsPerHost"),
    exclusive: document.value(slots, "ExclusiveExecution", readFlag),
  };
}

function readTransfer(element: XmlElement, document: JobDocument): InputFile["source"] {
  const location = parseLocation(document.text(element, "URI") ?? "");
  const delegationId = document.text(element, "DelegationID");
  const options = document.all(element, "Option").map((option) => readPair(option, document));
  if (location.kind !== "remote") return location;
  const replicas = options.filter(([name]) => name === "location").map(([, url]) => formatUrl(parseUrl(url)));
  return {
    ...withOptions(location, Object.fromEntries(options.filter(([name]) => name !== "location"))),
    ...withoutUndefined({ delegationId, replicas: orUndefined(replicas) }),
  };
}

function readInput(file: XmlElement, document: JobDocument): InputFile {
  const name = document.text(file, "Name") ?? "";
  const [first, ...others] = document.all(file, "Source").map((source) => readTransfer(source, document));
  const replicas = others.map((source) => {
    if (source.kind !== "remote" || first?.kind !== "remote") throw invalid("only URLs can be further sources");
    return source.url;
  });
  const source = first?.kind === "remote" && replicas.length > 0 ? { ...first, replicas } : first;
  const executable = document.value(file, "IsExecutable", readFlag);
  return { name, source: source ?? { kind: "local", path: name }, ...(executable && { executable }) };
}

function readOutputs(file: XmlElement, document: JobDocument): OutputFile[] {
  const name = document.text(file, "Name") ?? "";
  const outputs = document.all(file, "Target").map((target) => {
    const destination = readTransfer(target, document);
    const options = readTargetOptions(target, document);
    return destination.kind === "remote"
      ? { name, destination: withOptions<RemoteFile>(destination, options) }
      : { name };
  });
  const optional = readFlag(file.attributes.optional ?? "false");
  return (outputs.length > 0 ? outputs : [{ name }]).map((output) => ({ ...output, ...(optional && { optional }) }));
}

function readTargetOptions(target: XmlElement, document: JobDocument): Record<string, string> {
  const flag = (name: string) => document.value(target, name, readFlag);
  if (flag("UseIfSuccess") === false) throw invalid("cannot honour a false <UseIfSuccess>");
  return {
    ...document.value(target, "CreationFlag", readCreationFlag),
    ...(flag("Mandatory") && { mandatory: "true" }),
    ...([flag("UseIfFailure"), flag("UseIfCancel")].includes(true) && { preserve: "yes" }),
  };
}
