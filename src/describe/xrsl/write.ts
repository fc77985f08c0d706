import { isDefined } from "../../model/collections.ts";
import type { InputFile, Job } from "../../model/job.ts";
import { formatSoftware, type SoftwareRequirement } from "../../model/software.ts";
import { formatLocation } from "../locations.ts";
import { formatNotification } from "./notify.ts";

type Scalar = string | number | boolean;
type Relation = string | undefined;

/** User-side xRSL, which ARC's tools read too. Times carry their unit, so they mean the same in either dialect. */
export function writeXrsl(job: Job): string {
  const variants = [job, ...(job.alternatives ?? [])].map((variant) => {
    const relations = [program, files, resources, handling, brokering].flatMap((part) => part(variant));
    return `&${relations.filter(isDefined).join("") || "(arguments=)"}`;
  });
  return variants.length === 1 ? variants.join("") : `&(|${variants.map((variant) => `(${variant})`).join("")})`;
}

function quoted(value: Scalar): string {
  if (typeof value === "boolean") return value ? '"yes"' : '"no"';
  // ARC takes "(*" for a comment even in a string, and we take CR LF for a line's end, so both are written in pieces.
  return `"${String(value)
    .replaceAll('"', '""')
    .replace(/\((?=\*)|\r(?=\n)/g, '$&"#"')}"`;
}

function scalar(name: string, value: Scalar | undefined, operator = "="): Relation {
  return value === undefined ? undefined : `(${name}${operator}${quoted(value)})`;
}

function list(name: string, values: readonly string[] = [], operator = "="): Relation {
  return values.length === 0 ? undefined : `(${name}${operator}${values.map(quoted).join(" ")})`;
}

function rows(name: string, values: readonly (readonly Scalar[])[]): Relation {
  return values.length === 0
    ? undefined
    : `(${name}=${values.map((row) => `(${row.map(quoted).join(" ")})`).join("")})`;
}

const period = (seconds: number | undefined) => (seconds === undefined ? undefined : `${Math.ceil(seconds)} seconds`);

const instant = (at: number | undefined) =>
  at === undefined ? undefined : new Date(at * 1000).toISOString().replace(".000", "");

function program(job: Job): Relation[] {
  return [
    scalar("jobname", job.name),
    scalar("executable", job.executable),
    list("arguments", job.arguments),
    rows("environment", job.environment),
    scalar("stdin", job.stdin),
    scalar("stdout", job.stdout),
    scalar("stderr", job.stderr),
    scalar("gmlog", job.logDirectory),
  ];
}

function fileRow(name: string, location: InputFile["source"] | undefined): string[] {
  if (!location) return [name, ""];
  if (location.kind === "parent") return [name, formatLocation(location)];
  const options = Object.entries(location.options ?? {}).map(([key, value]) => `${key}=${value}`);
  if (location.kind === "local") {
    return [name, location.path === name && options.length === 0 ? "" : formatLocation(location), ...options];
  }
  const delegation = location.delegationId === undefined ? [] : [`delegationid=${location.delegationId}`];
  return [name, location.url, ...options, ...delegation, ...(location.replicas ?? []).map((url) => `location=${url}`)];
}

function files({ inputs, outputs }: Job): Relation[] {
  return [
    rows(
      "inputfiles",
      inputs.map(({ name, source }) => fileRow(name, source)),
    ),
    list(
      "executables",
      inputs.filter(({ executable }) => executable).map(({ name }) => name),
    ),
    rows(
      "outputfiles",
      outputs.map(({ name, destination }) => fileRow(name, destination)),
    ),
  ];
}

function software(name: string, requirements: readonly SoftwareRequirement[]): Relation[] {
  return requirements.map((entry) => list(name, [formatSoftware(entry), ...(entry.arguments ?? [])], entry.operator));
}

function resources(job: Job): Relation[] {
  const { benchmark, cpuSecondsPerCore, cores, nodeAccess } = job;
  const cpuTime = period(job.cpuSeconds ?? (cpuSecondsPerCore && cpuSecondsPerCore * (cores ?? 1)));
  return [
    scalar("walltime", period(job.wallSeconds)),
    benchmark && cpuTime
      ? rows("benchmarks", [[benchmark.name, benchmark.score, cpuTime]])
      : scalar("cputime", cpuTime),
    scalar("memory", job.memoryMb),
    scalar("disk", job.diskMb),
    scalar("count", cores),
    scalar("countpernode", job.coresPerNode),
    scalar("exclusiveexecution", job.exclusive),
    scalar("architecture", job.architecture),
    nodeAccess && list("nodeaccess", nodeAccess === "both" ? ["inbound", "outbound"] : [nodeAccess]),
    scalar("queue", job.queue),
    ...(job.excludedQueues ?? []).map((queue) => scalar("queue", queue, "!=")),
    ...software("runtimeenvironment", job.runtimeEnvironments),
    ...software("middleware", job.middleware),
    ...software("opsys", job.operatingSystems),
  ];
}

function handling(job: Job): Relation[] {
  return [
    scalar("lifetime", period(job.lifetimeSeconds)),
    scalar("starttime", instant(job.notBefore)),
    scalar("rerun", job.reruns),
    scalar("priority", job.priority),
    scalar("dryrun", job.dryRun),
    list("notify", job.notifications?.map(formatNotification)),
    scalar("acl", job.accessControl),
    ...(job.accountingUrls ?? []).map((url) => scalar("jobreport", url)),
    ...(job.credentialServers ?? []).map((url) => scalar("credentialserver", url)),
    scalar("delegationid", job.delegationId),
    // Only a description that a site has stored may have an action.
    ...Object.entries(job.otherAttributes ?? {})
      .filter(([name]) => name !== "action")
      .map(([name, value]) => scalar(name, value)),
  ];
}

function brokering(job: Job): Relation[] {
  return [
    ...(job.requirements ?? []).map((expression) => scalar("requirements", expression)),
    scalar("rank", job.rank),
    scalar("deadline", instant(job.deadline)),
    scalar("container", job.container),
    scalar("gpus", job.gpus),
    scalar("literal", job.literal),
    list(
      "optionaloutputs",
      job.outputs.filter(({ optional }) => optional).map(({ name }) => name),
    ),
    scalar("tasktype", job.taskType),
    rows("parameters", Object.entries(job.parameters ?? {})),
    scalar("progressfile", job.progressFile),
    scalar("pin", job.pinned),
    list("after", job.after),
    list("checkpoint", job.checkpoint),
    scalar("checkpointsignal", job.checkpointSignal),
    scalar("checkpointgrace", period(job.checkpointGraceSeconds)),
    scalar("maxsegments", job.maxSegments),
    scalar("maxtime", period(job.maxWallSeconds)),
    scalar("maxmemory", job.maxMemoryMb),
  ];
}
