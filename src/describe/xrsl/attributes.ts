import { compileRank, compileRequirement } from "../../expression/expression.ts";
import { MEGABYTE, parseInstant } from "../../io/text/quantities.ts";
import { CLOCK_RATE, type Job, requestedSecondsOf } from "../../model/job.ts";
import { parseSoftware, type SoftwareOperator, type SoftwareRequirement } from "../../model/software.ts";
import { type EpochSeconds, MINUTE } from "../../model/time.ts";
import { formatUrl, parseUrl, withOptions } from "../locations.ts";
import { invalid, type Source } from "../source.ts";
import {
  readDeadline,
  readFlag,
  readInteger,
  readMegabytes,
  readPriority,
  readSeconds,
  readSignal,
  UNSET,
} from "../values.ts";
import { type Field, list, one, rows } from "./field.ts";
import { markExecutables, markOptional, readInput, readOutput } from "./files.ts";
import { readNotifications } from "./notify.ts";

export interface ReadContext {
  readonly source: Source;
  /** A-REX's dialect, in which bare times are seconds and uploads have sizes. */
  readonly isServerDialect: boolean;
  readonly now: EpochSeconds;
}

interface Reading extends ReadContext {
  /** What the attributes above this one in the table have made. */
  readonly job: Job;
  /** Reads each occurrence of the attribute, so that an error points at the right one. */
  each<Value>(read: (field: Field) => Value): Value[];
}

export interface Attribute {
  /** Without this, only `=`. */
  readonly operators?: readonly SoftwareOperator[];
  /** A repeat is an error. */
  readonly once?: boolean;
  read(reading: Reading): Partial<Job>;
}

const ALL_OPERATORS = ["=", "!=", "<", "<=", ">", ">="] as const;
const GRID_TIME_MHZ = 2800;
const MAX_FTP_THREADS = 10;

/** One value, of which the last occurrence counts. */
function single(read: (text: string, reading: Reading) => Partial<Job>): Attribute {
  return {
    read(reading) {
      let earlier: string | undefined;
      const readings = reading.each((field) => {
        const value = one(field);
        if (earlier !== undefined && earlier !== value) {
          reading.source.warn(field.offset, "repeated-attribute", () => [
            `${field.name} is given again, so "${value}" replaces "${earlier}"`,
          ]);
        }
        earlier = value;
        return read(value, reading);
      });
      return readings.at(-1) ?? {};
    },
  };
}

function text(key: "name" | "executable" | "stdin" | "stdout" | "stderr" | "logDirectory" | "container"): Attribute {
  return { ...single((value) => (value ? { [key]: value } : {})), once: true };
}

function number(read: (text: string, reading: Reading) => Partial<Job>): Attribute {
  return single((value, reading) => (Number(value) === UNSET ? {} : read(value, reading)));
}

/** Asking for at least some amount is asking for that amount. */
const amount = (read: (text: string) => Partial<Job>): Attribute => ({ ...number(read), operators: ["=", ">="] });

const seconds = (value: string, { isServerDialect }: ReadContext): number =>
  readSeconds(value, isServerDialect ? 1 : MINUTE);

/** A time is both what the job needs and what it is limited to. */
function period(read: (seconds: number, reading: Reading) => Partial<Job>): Attribute {
  return { ...single((value, reading) => read(seconds(value, reading), reading)), operators: ["=", ">=", "<="] };
}

function software(key: "runtimeEnvironments" | "middleware" | "operatingSystems"): Attribute {
  const requirement = (field: Field): SoftwareRequirement => {
    const [name, ...scriptArguments] = key === "runtimeEnvironments" ? list(field) : [one(field)];
    if (!name) throw invalid("the name is missing");
    const relation = { ...parseSoftware(name), operator: field.operator };
    return scriptArguments.length > 0 ? { ...relation, arguments: scriptArguments } : relation;
  };
  return { operators: ALL_OPERATORS, read: ({ each }) => ({ [key]: each(requirement) }) };
}

/** `=` and `!=`: the last that is chosen, and all that are excluded. */
function choice(read: (chosen: string | undefined, excluded: string[], job: Job) => Partial<Job>): Attribute {
  return {
    operators: ["=", "!="],
    read: ({ each, job }) => {
      const entries = each((field) => ({ value: one(field), isChosen: field.operator === "=" }));
      const excluded = entries.filter(({ isChosen }) => !isChosen).map(({ value }) => value);
      return read(entries.findLast(({ isChosen }) => isChosen)?.value || undefined, excluded, job);
    },
  };
}

function pairs({ each }: Reading): [string, string][] {
  return each((field) => rows(field, "(NAME value)", 2))
    .flat()
    .map(([name = "", value = ""]) => [name, value]);
}

const fileRows = (field: Field, shape: string) => rows(field, shape, 2, Number.POSITIVE_INFINITY);

function carried(name: string): Attribute {
  return single((value, { job }) => ({ otherAttributes: { ...job.otherAttributes, [name]: value } }));
}

const PROGRAM: Record<string, Attribute> = {
  jobname: text("name"),
  executable: text("executable"),
  arguments: { once: true, read: ({ each }) => ({ arguments: each(list).flat() }) },
  environment: { read: (reading) => ({ environment: pairs(reading) }) },
  stdin: text("stdin"),
  stdout: text("stdout"),
  stderr: text("stderr"),
  gmlog: text("logDirectory"),
  join: single((value, { job: { stdout, stderr = stdout }, isServerDialect }) => {
    if (isServerDialect) return {};
    if (!readFlag(value)) return { otherAttributes: { join: value } };
    if (stdout === undefined) throw invalid("there is no stdout to join", 'add (stdout="out.txt")');
    if (stderr !== stdout) throw invalid("stderr names a file of its own", "remove join or stderr");
    return { stderr };
  }),
};

const FILES: Record<string, Attribute> = {
  inputfiles: {
    read: ({ each, isServerDialect }) => ({
      inputs: each((field) => fileRows(field, "(name source)").map((row) => readInput(row, isServerDialect))).flat(),
    }),
  },
  outputfiles: {
    read: ({ each, source }) => ({
      outputs: each((field) =>
        fileRows(field, "(name destination)").map((row) => {
          const output = readOutput(row);
          if (output.destination || !row[1]?.trim() || row[1] === row[0]) return output;
          source.warn(field.offset, "local-destination", () => [
            `${row[1]} is not a URL, so ${output.name} is kept for download under its own name`,
          ]);
          return output;
        }),
      ).flat(),
    }),
  },
  executables: {
    read: ({ each, job }) => {
      const names = each(list).flat();
      return { inputs: markExecutables(job.inputs, names, job.executable) };
    },
  },
  cache: {
    read: ({ each, job }) => {
      const cache = each(one).at(-1) ?? "";
      return {
        inputs: job.inputs.map((input) =>
          input.executable ? input : { ...input, source: withOptions(input.source, { cache }) },
        ),
      };
    },
  },
  ftpthreads: {
    read: ({ each, job }) => {
      const count = each((field) => readInteger(one(field), 1)).at(-1) ?? 1;
      if (count > MAX_FTP_THREADS) throw invalid(`must be at most ${MAX_FTP_THREADS}`);
      const options = { threads: String(count) };
      return {
        inputs: job.inputs.map((input) => ({ ...input, source: withOptions(input.source, options) })),
        outputs: job.outputs.map((output) =>
          output.destination ? { ...output, destination: withOptions(output.destination, options) } : output,
        ),
      };
    },
  },
};

const RESOURCES: Record<string, Attribute> = {
  count: amount((value) => ({ cores: readInteger(value, 1) })),
  countpernode: number((value, { job }) => {
    if (job.cores === undefined) throw invalid("needs count too", `add (count=${value})`);
    return { coresPerNode: readInteger(value, 1) };
  }),
  exclusiveexecution: single((value) => ({ exclusive: readFlag(value) })),
  memory: amount((value) => ({ memoryMb: readMegabytes(value, MEGABYTE) })),
  disk: amount((value) => ({ diskMb: readMegabytes(value, MEGABYTE) })),
  walltime: period((wallSeconds) => ({ wallSeconds })),
  cputime: period((cpuSeconds) => ({ cpuSeconds })),
  benchmarks: {
    read: (reading) => {
      const measurements = (field: Field) =>
        rows(field, "(name score time)", 3).map(([name = "", score, time = ""]) => {
          if (!(Number(score) > 0 && Number(score) < Infinity))
            throw invalid(`the score "${score}" is not a positive number`);
          return { benchmark: { name, score: Number(score) }, cpuSeconds: seconds(time, reading) };
        });
      return reading.each(measurements).at(-1)?.[0] ?? {};
    },
  },
  gridtime: period((time, { job, isServerDialect }) => {
    if (isServerDialect) return {};
    if ((job.cpuSeconds ?? job.wallSeconds) !== undefined) {
      throw invalid("cannot be combined with cputime, walltime or benchmarks", "keep one of them");
    }
    const benchmark = { name: CLOCK_RATE, score: GRID_TIME_MHZ };
    return { cpuSeconds: time, wallSeconds: time * (job.cores ?? 1), benchmark };
  }),
  queue: choice((queue, excluded) => ({ queue, excludedQueues: excluded.length > 0 ? excluded : undefined })),
  architecture: choice((architecture, excluded) => ({
    architecture,
    requirements: excluded.length > 0 ? excluded.map((name) => `ARCH != ${JSON.stringify(name)}`) : undefined,
  })),
  runtimeenvironment: software("runtimeEnvironments"),
  middleware: software("middleware"),
  opsys: software("operatingSystems"),
  nodeaccess: {
    read: ({ each }) => {
      const direction = (word: string) => {
        const lowerCase = word.toLowerCase();
        if (lowerCase === "inbound" || lowerCase === "outbound") return lowerCase;
        throw invalid(`"${word}" is neither inbound nor outbound`);
      };
      const directions = [...new Set(each((field) => list(field).map(direction)).flat())];
      return { nodeAccess: directions.length > 1 ? "both" : directions[0] };
    },
  },
};

const urls = ({ each }: Reading): string[] => each((field) => formatUrl(parseUrl(one(field))));

const HANDLING: Record<string, Attribute> = {
  lifetime: period((lifetimeSeconds) => ({ lifetimeSeconds })),
  starttime: single((value) => ({ notBefore: Math.floor(parseInstant(value)) })),
  rerun: number((value) => ({ reruns: readInteger(value) })),
  priority: number((value) => ({ priority: readPriority(value) })),
  dryrun: single((value) => (readFlag(value) ? { dryRun: true } : {})),
  notify: { read: ({ each }) => ({ notifications: readNotifications(each(list).flat()) }) },
  acl: single((accessControl) => {
    if (!/^<.*>$/s.test(accessControl.trim())) throw invalid("must be XML, such as a GACL document");
    // The document becomes part of another, so it is kept as ARC keeps it: with no declaration, in its shortest form.
    const body = accessControl.trim().replace(/^<\?xml[^>]*>\s*/, "");
    return { accessControl: body.replace(/<([\w:.-]+)><\/\1>/g, "<$1/>") };
  }),
  jobreport: { read: (reading) => ({ accountingUrls: urls(reading) }) },
  credentialserver: { read: (reading) => ({ credentialServers: urls(reading) }) },
  delegationid: single((delegationId) => ({ delegationId })),
  action: single((value, reading) => {
    if (reading.isServerDialect) return carried("action").read(reading);
    throw invalid(
      `"${value}" marks a description that a site has stored, whose times are in seconds`,
      "submit the original, or read this one with `arcbroker parse --server`",
    );
  }),
  clientxrsl: { read: () => ({}) },
  ...Object.fromEntries(
    ["hostname", "jobid", "clientsoftware", "savestate", "replicacollection"].map((name) => [name, carried(name)]),
  ),
};

/** In Globus RSL these names were the request itself, so a file that has no other may well mean that. */
function ceiling(
  request: string,
  askedBy: (job: Job) => number | undefined,
  read: (text: string, reading: Reading) => Partial<Job>,
): Attribute {
  return {
    read(reading) {
      for (const { name, offset } of askedBy(reading.job) === undefined ? reading.each((field) => field) : [])
        reading.source.warn(offset, "ceiling-alone", () => [
          `${name} only says how far a request may grow`,
          `use ${request}`,
        ]);
      return single(read).read(reading);
    },
  };
}

/** Ours. ARC ignores names that it does not know, so it still accepts a file that has them. */
const BROKERING: Record<string, Attribute> = {
  requirements: {
    read: ({ each, job }) => {
      const checked = (field: Field) => {
        compileRequirement(one(field));
        return one(field);
      };
      return { requirements: [...(job.requirements ?? []), ...each(checked)] };
    },
  },
  rank: single((rank) => {
    compileRank(rank);
    return { rank };
  }),
  deadline: single((value, { now }) => ({ deadline: readDeadline(value, now) })),
  container: text("container"),
  gpus: amount((value) => ({ gpus: readInteger(value) })),
  literal: single((value) => ({ literal: readFlag(value) })),
  optionaloutputs: { read: ({ each, job }) => ({ outputs: markOptional(job, each(list).flat()) }) },
  tasktype: single((taskType) => ({ taskType })),
  parameters: { read: (reading) => ({ parameters: Object.fromEntries(pairs(reading)) }) },
  progressfile: single((progressFile) => ({ progressFile })),
  pin: single((value) => ({ pinned: readFlag(value) })),
  after: { read: ({ each }) => ({ after: each(list).flat() }) },
  checkpoint: {
    read: ({ each }) => {
      const names = (field: Field): readonly string[] => (field.values.length > 0 ? list(field) : [one(field)]);
      return { checkpoint: each(names).flat() };
    },
  },
  checkpointsignal: single((value) => ({ checkpointSignal: readSignal(value) })),
  checkpointgrace: period((checkpointGraceSeconds) => ({ checkpointGraceSeconds })),
  maxsegments: single((value) => ({ maxSegments: readInteger(value, 1) })),
  maxtime: ceiling("walltime", requestedSecondsOf, (value, reading) => ({ maxWallSeconds: seconds(value, reading) })),
  maxmemory: ceiling(
    "memory",
    ({ memoryMb }) => memoryMb,
    (value) => ({ maxMemoryMb: readMegabytes(value, MEGABYTE) }),
  ),
};

/** In the order in which they are read: an attribute may build on those before it. */
export const ATTRIBUTES: ReadonlyMap<string, Attribute> = new Map(
  Object.entries({ ...PROGRAM, ...FILES, ...RESOURCES, ...HANDLING, ...BROKERING }),
);
