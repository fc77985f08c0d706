import * as v from "valibot";
import { jobSchema } from "../../describe/job-schema.ts";
import { packSchema } from "../../tracker/packs/sizes.ts";
import { bulkActionSchema, stateSchema } from "./model.ts";

export const DEFAULT_PAGE = 100;
export const MAX_PAGE = 1000;
const MAX_REFS = 100_000;
const MAX_NAMES = 1000;

function described<Schema extends v.GenericSchema>(schema: Schema, description: string) {
  return v.optional(v.pipe(schema, v.description<v.InferOutput<Schema>, string>(description)));
}

const name = v.pipe(v.string(), v.nonEmpty(), v.maxLength(4096));
const names = v.pipe(v.array(name), v.maxLength(MAX_NAMES));
const toggle = (description: string) => described(v.boolean(), description);
const collection = described(name, "A label for the new tasks");

const campaigns = described(name, "A campaign's name, or a pattern with * and ?");
const maxFailures = described(
  v.pipe(v.number(), v.integer(), v.minValue(0)),
  "Held tasks are not sent once more than this many of their campaign have failed",
);
const pageSize = v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(MAX_PAGE));

export const refs = v.pipe(
  v.array(name),
  v.maxLength(MAX_REFS),
  v.description("Task IDs, any URIs that the tasks ever had, or job names"),
);

export const selection = {
  sites: described(names, "Only these of the service's sites"),
  registries: described(names, "Only the sites of these of the service's registries"),
  exclude: described(names, "Sites to leave out"),
  only: described(names, "The IDs of the only queues to use"),
  informationInterface: v.optional(v.picklist(["arcrest", "ldapglue2", "ldapng", "none"])),
  fresh: toggle("Asks the sites again, whatever is cached"),
};

const brokering = { ...selection, policy: described(name, "`name`, `name:arguments` or `vo/name`") };

const work = {
  description: described(v.string(), "One or more jobs in xRSL, ADL or JSDL. Give either this or `jobs`"),
  array: described(name, "Repeats an xRSL description for each `$(INDEX)` in a range, such as `1-100`"),
  parameters: described(v.string(), "Repeats it for each row of this CSV text, whose first row names the variables"),
  jobs: v.optional(v.array(jobSchema)),
};

export const rankRequest = v.strictObject({ ...work, ...brokering });

const path = v.pipe(name, v.description("As the job names the file"));

const file = v.union(
  [
    v.strictObject({ path, upload: v.pipe(v.string(), v.regex(/^[\da-f]{64}$/, "is not the ID of an upload")) }),
    v.strictObject({ path, text: v.string() }),
    v.strictObject({ path, base64: v.pipe(v.string(), v.regex(/^[A-Za-z\d+/]*={0,2}$/, "is not base64")) }),
  ],
  "needs a path, and one of upload, text and base64",
);

export type SentFile = v.InferOutput<typeof file>;

export const submitRequest = v.strictObject({
  ...work,
  ...brokering,
  files: described(v.array(file), "The jobs' local inputs, executables included"),
  hold: toggle("Whether the policy may keep jobs until a site has room"),
  explain: toggle("Adds `decisions`, which list every target, to the reply"),
  collection,
  campaign: described(name, "The name under which the tasks are counted. By default one is made up"),
  maxFailures,
  pack: described(packSchema, "Runs many of the jobs inside each site job: so many, or as many as suits them"),
});

export const searchRequest = v.strictObject({
  refs: v.optional(refs),
  campaign: campaigns,
  states: v.optional(v.array(stateSchema)),
  limit: described(pageSize, `By default ${DEFAULT_PAGE}, or with refs all that they name, in their order`),
  before: described(name, "The `next` of the previous page"),
  refresh: toggle("Asks the sites first, instead of reporting what was last heard"),
});

export const campaignsRequest = v.strictObject({
  campaign: campaigns,
  refresh: toggle("Asks the sites first, unless an agent is doing so"),
});

/** The tasks that meet every condition that is given. */
export const filterRequest = v.strictObject({
  campaign: campaigns,
  ids: v.optional(v.pipe(v.array(name), v.maxLength(MAX_REFS))),
  states: v.optional(v.array(stateSchema)),
  site: v.optional(name),
  cause: v.optional(name),
  search: described(
    name,
    "A task's ID or URI, or words that are each a part of its name or of `parameter=value`, in any letter case",
  ),
});

export const summariesRequest = v.strictObject({
  ...filterRequest.entries,
  limit: described(pageSize, `By default ${DEFAULT_PAGE}`),
  after: described(name, "The `next` of the previous page"),
  offset: described(v.pipe(v.number(), v.safeInteger(), v.minValue(0)), "Passes over so many tasks that match"),
  newestFirst: toggle("Reverses the order. There is then no `next`, so page by `offset`"),
});

const rerunOptions = {
  where: v.optional(v.picklist(["same-site", "other-site"])),
  wallSeconds: jobSchema.entries.wallSeconds,
  memoryMb: jobSchema.entries.memoryMb,
};

export const bulkRequest = v.strictObject({
  action: bulkActionSchema,
  tasks: v.pipe(filterRequest, v.description("Which tasks. With no condition, all to which the action applies")),
  options: described(v.strictObject(rerunOptions), "For `rerun`"),
});

export const ticketRequest = v.strictObject({
  operation: v.picklist(["archive", "file", "log"]),
  input: v.pipe(v.record(v.string(), v.unknown()), v.description("The fields of that operation's path and query")),
});

export const resubmitRequest = v.strictObject({
  refs,
  ...brokering,
  ...rerunOptions,
  keep: toggle("Leaves the old job's files at its site"),
  jobs: described(v.record(v.string(), jobSchema), "New descriptions, by task ID"),
  files: described(v.array(file), "The local inputs of those descriptions"),
});

export const cleanRequest = v.strictObject({ refs, force: toggle("Also forgets tasks whose site is silent") });

export const waitRequest = v.strictObject({
  refs,
  maxFailures,
  seconds: described(
    v.pipe(v.number(), v.gtValue(0), v.maxValue(86_400)),
    "Answers after this long, with the tasks as they then stand",
  ),
});

export const syncRequest = v.strictObject({ ...selection, collection });

const foreignJob = v.strictObject({
  uri: name,
  job: jobSchema,
  submittedAt: v.optional(v.number()),
  delegationId: v.optional(name),
});

export const adoptRequest = v.strictObject({ jobs: v.array(foreignJob), collection });

const secret = v.pipe(v.string(), v.nonEmpty(), v.maxLength(2 ** 20));

export const credentialsRequest = v.strictObject({
  proxy: described(
    secret,
    "In PEM: the proxy signed for the service's request, then its chain. Or a whole proxy file, with its key",
  ),
  token: described(v.pipe(secret, v.regex(/^[\w.~+/-]+=*$/, "is not a bearer token")), "A grid bearer token"),
});
