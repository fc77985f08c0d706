import { posix } from "node:path";
import * as v from "valibot";
import { MAX_AMOUNT } from "../../describe/values.ts";

// The documents of GA4GH TES 1.1. Their field names are the standard's.

export const TES_STATES = [
  "UNKNOWN",
  "QUEUED",
  "INITIALIZING",
  "RUNNING",
  "PAUSED",
  "COMPLETE",
  "EXECUTOR_ERROR",
  "SYSTEM_ERROR",
  "CANCELED",
  "PREEMPTED",
  "CANCELING",
] as const;

export type TesState = (typeof TES_STATES)[number];

const MAX_EXECUTORS = 100;
const MAX_FILES = 10_000;
/** Linux takes 128 kB in one argument, and a task's variables travel as one. */
const MAX_ARGUMENT_BYTES = 100_000;
const MAX_PATH_BYTES = 1024;
const DEFAULT_PAGE = 256;
const MAX_PAGE = 2047;

/** Clients send `null` for what they leave out. */
const absent = v.pipe(
  v.null(),
  v.transform(() => undefined),
);
const optional = <Schema extends v.GenericSchema>(schema: Schema) =>
  v.optional(v.lazy((value) => (value === null ? absent : schema)));
const listOf = <Item extends v.GenericSchema>(item: Item, most: number) => v.pipe(v.array(item), v.maxLength(most));
const mapOf = (key: v.GenericSchema<string>, value: v.GenericSchema<string>) =>
  v.pipe(
    v.custom<unknown>((map) => !Array.isArray(map), "must be an object, not a list"),
    v.record(key, v.nullable(value)),
    v.transform((map) =>
      Object.fromEntries(Object.entries(map).filter((entry): entry is [string, string] => entry[1] !== null)),
    ),
  );

const line = v.pipe(v.string(), v.regex(/^[^\p{Cc}\p{Cs}\uFFFE\uFFFF]*$/u, "must not hold control characters"));
const word = v.pipe(v.string(), v.excludes("\0", "must not hold NUL"), v.maxBytes(MAX_ARGUMENT_BYTES));
const amount = v.pipe(v.number(), v.minValue(0), v.maxValue(MAX_AMOUNT / 1024));

const anyPath = v.pipe(line, v.startsWith("/", "must be an absolute path"), v.maxBytes(MAX_PATH_BYTES));
/** One at which the task has files of its own. */
const path = v.pipe(
  anyPath,
  v.check(
    (text) => !/^\/($|(srv|dev|proc|sys)(\/|$))/.test(posix.resolve(text)),
    "must not be /, or in /srv, /dev, /proc or /sys",
  ),
);

const fileEntries = {
  name: optional(v.string()),
  description: optional(v.string()),
  path,
  type: optional(v.picklist(["FILE", "DIRECTORY"])),
};

const executor = v.strictObject({
  image: v.pipe(line, v.regex(/^[\w/]/, "must be an image's name, URL or absolute path")),
  command: v.pipe(v.array(word), v.nonEmpty("must name a program")),
  workdir: optional(anyPath),
  stdin: optional(anyPath),
  stdout: optional(path),
  stderr: optional(path),
  env: optional(
    v.pipe(
      mapOf(v.pipe(v.string(), v.regex(/^[A-Za-z_]\w*$/, "cannot name a variable")), word),
      v.check((env) => Buffer.byteLength(JSON.stringify(env)) <= MAX_ARGUMENT_BYTES, "is larger than 100 kB"),
    ),
  ),
  ignore_error: optional(v.boolean()),
});

const input = v.strictObject({
  ...fileEntries,
  url: optional(line),
  content: optional(v.string()),
  streamable: optional(v.boolean()),
});

const output = v.strictObject({ ...fileEntries, url: line, path_prefix: optional(line) });

const resources = v.strictObject({
  cpu_cores: optional(v.pipe(amount, v.integer())),
  preemptible: optional(v.boolean()),
  ram_gb: optional(amount),
  disk_gb: optional(amount),
  zones: optional(v.array(v.string())),
  backend_parameters: optional(mapOf(v.string(), v.string())),
  backend_parameters_strict: optional(v.boolean()),
});

const ignored = v.optional(v.unknown());

export const taskSchema = v.pipe(
  v.strictObject({
    name: optional(v.pipe(line, v.maxLength(1000))),
    description: optional(v.string()),
    inputs: optional(listOf(input, MAX_FILES)),
    outputs: optional(listOf(output, MAX_FILES)),
    resources: optional(resources),
    executors: v.pipe(listOf(executor, MAX_EXECUTORS), v.nonEmpty("must not be empty")),
    volumes: optional(listOf(path, MAX_FILES)),
    tags: optional(mapOf(line, line)),
    // The server sets these, and a client may send back a task as it got it.
    id: ignored,
    state: ignored,
    logs: ignored,
    creation_time: ignored,
  }),
  v.transform(({ id, state, logs, creation_time, ...task }) => task),
);

/** A task as its client describes it. */
export type TesTask = v.InferOutput<typeof taskSchema>;
export type TesInput = v.InferOutput<typeof input>;
export type TesOutput = v.InferOutput<typeof output>;

export interface TesLog {
  readonly logs: readonly {
    readonly start_time: string;
    readonly end_time: string;
    readonly exit_code: number;
    readonly stdout?: string;
    readonly stderr?: string;
  }[];
  readonly outputs: readonly { readonly url: string; readonly path: string; readonly size_bytes: string }[];
  readonly metadata?: Readonly<Record<string, string>>;
  readonly start_time?: string;
  readonly end_time?: string;
  readonly system_logs?: readonly string[];
}

const view = v.optional(v.picklist(["MINIMAL", "BASIC", "FULL"]), "MINIMAL");

export const getSchema = v.strictObject({ view });

export const listSchema = v.strictObject({
  view,
  name_prefix: v.optional(v.string(), ""),
  state: v.optional(v.picklist(TES_STATES)),
  tag_key: v.optional(v.array(v.string()), []),
  tag_value: v.optional(v.array(v.string()), []),
  page_size: v.optional(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(MAX_PAGE)), DEFAULT_PAGE),
  page_token: v.optional(v.pipe(v.string(), v.regex(/^([0-9a-z]+-\d+)?$/, "is no token that this service gave"))),
});

export type View = v.InferOutput<typeof view>;
export type ListQuery = v.InferOutput<typeof listSchema>;
