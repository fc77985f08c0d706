import { shellWord } from "../io/text/shell.ts";
import { formatDuration } from "../model/format.ts";
import type { Job } from "../model/job.ts";
import { formatSoftware, type SoftwareRequirement } from "../model/software.ts";
import { formatLocation } from "./locations.ts";
import { reportJob } from "./report.ts";

const instant = (at: number): string => new Date(at * 1000).toISOString();

const software = (requirements: readonly SoftwareRequirement[]): string[] =>
  requirements.map((entry) =>
    [entry.operator, formatSoftware(entry), ...(entry.arguments ?? []).map(shellWord)].join(" "),
  );

function inWords(job: Job): Record<string, readonly string[]> {
  const { cores = 1, memoryMb = 0 } = job;
  const total = cores > 1 ? `, ${memoryMb * cores} MB for ${cores} cores` : "";
  return {
    arguments: [job.arguments.map(shellWord).join(" ")],
    inputs: job.inputs.map(
      ({ name, source, executable }) => `${name} from ${formatLocation(source)}${executable ? " (executable)" : ""}`,
    ),
    outputs: job.outputs.map(
      ({ name, destination, optional }) =>
        `${name} ${destination ? `to ${destination.url}` : "kept"}${optional ? ", if written" : ""}`,
    ),
    environment: job.environment.map(([name, value]) => `${name}=${shellWord(value)}`),
    walltime: [formatDuration(job.wallSeconds ?? 0)],
    cputime: [`${formatDuration(job.cpuSeconds ?? 0)} over all cores`],
    cputimepercore: [formatDuration(job.cpuSecondsPerCore ?? 0)],
    lifetime: [formatDuration(job.lifetimeSeconds ?? 0)],
    starttime: [instant(job.notBefore ?? 0)],
    deadline: [instant(job.deadline ?? 0)],
    memory: [`${memoryMb} MB per core${total}`],
    virtualmemory: [`${job.virtualMemoryMb} MB per core`],
    disk: [`${job.diskMb} MB`],
    runtimeenvironment: software(job.runtimeEnvironments),
    middleware: software(job.middleware),
    opsys: software(job.operatingSystems),
    notify: (job.notifications ?? []).map(({ email, states }) => `${email} on ${states.join(", ")}`),
    requirements: job.requirements ?? [],
    alternatives: [],
  };
}

function plainly(value: unknown): string[] {
  if (Array.isArray(value)) return [value.join(" ")];
  if (typeof value !== "object" || value === null) return [String(value)];
  return Object.entries(value).map(([name, text]) => `${name}=${text}`);
}

/** What a job asks for, with units, as lines of a label and a text. A label stands only on the first of its lines. */
export function summariseJob(job: Job): (readonly [label: string, text: string])[] {
  const worded = inWords(job);
  return Object.entries(reportJob(job)).flatMap(([label, value]) =>
    (worded[label] ?? plainly(value)).map((text, index) => [index === 0 ? label : "", text] as const),
  );
}
