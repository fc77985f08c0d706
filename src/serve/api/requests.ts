import * as v from "valibot";
import { described, nameSchema as name, SELECTION, TERMS } from "../../broker/terms.ts";
import { jobSchema } from "../../describe/job-schema.ts";
import { revisionSchema } from "../../tracker/campaigns/revision.ts";
import { bulkActionSchema } from "./model.ts";

export const DEFAULT_PAGE = 100;
export const MAX_PAGE = 1000;
const MAX_REFS = 100_000;

const toggle = (description: string) => described(v.boolean(), description);
const pageSize = v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(MAX_PAGE));

export const refs = v.pipe(
  v.array(name),
  v.maxLength(MAX_REFS),
  v.description("Task IDs, any URIs that the tasks ever had, or job names"),
);

const brokering = { ...SELECTION, policy: described(name, "`name`, `name:arguments` or `vo/name`") };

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
  ...TERMS.submit,
});

export const searchRequest = v.strictObject({
  ...TERMS.tasks,
  refs: v.optional(refs),
  limit: described(pageSize, `By default ${DEFAULT_PAGE}, or with refs all that they name, in their order`),
});

export const campaignsRequest = v.strictObject(TERMS.campaigns);

const { limit, after, ...conditions } = TERMS.summaries;

/** The tasks that meet every condition that is given. */
export const filterRequest = v.strictObject({
  ...conditions,
  ids: v.optional(v.pipe(v.array(name), v.maxLength(MAX_REFS))),
});

export const summariesRequest = v.strictObject({
  ...filterRequest.entries,
  limit: described(pageSize, `By default ${DEFAULT_PAGE}`),
  after,
  offset: described(v.pipe(v.number(), v.safeInteger(), v.minValue(0)), "Passes over so many tasks that match"),
  newestFirst: toggle("Reverses the order. There is then no `next`, so page by `offset`"),
});

const { keep, ...rerunOptions } = TERMS.resubmit;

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
  ...TERMS.resubmit,
  jobs: described(v.record(v.string(), jobSchema), "New descriptions, by task ID"),
  files: described(v.array(file), "The local inputs of those descriptions"),
});

export const rerunRequest = v.strictObject({
  campaign: v.pipe(name, v.description("A campaign's name, or a pattern with * and ?")),
  ...TERMS.rerun,
  policy: brokering.policy,
  batch: described(name, "The batch that the description, table and files are for, where the campaign has several"),
  description: described(v.string(), "The mended description. By default the one that the batch came with"),
  parameters: described(v.string(), "The mended table, whole. By default the one that the batch came with"),
  files: described(v.array(file), "All the local inputs of the jobs that have not finished, mended or not"),
});

export const reviseRequest = v.strictObject({
  revision: revisionSchema,
  policy: brokering.policy,
  files: described(v.array(file), "The local inputs of its jobs"),
});

export const cleanRequest = v.strictObject({ refs, ...TERMS.clean });

export const waitRequest = v.strictObject({
  refs,
  ...TERMS.wait,
  seconds: described(
    v.pipe(v.number(), v.gtValue(0), v.maxValue(86_400)),
    "Answers after this long, with the tasks as they then stand",
  ),
});

export const syncRequest = v.strictObject({ ...SELECTION, ...TERMS.sync });

const foreignJob = v.strictObject({
  uri: name,
  job: jobSchema,
  submittedAt: v.optional(v.number()),
  delegationId: v.optional(name),
});

export const adoptRequest = v.strictObject({ jobs: v.array(foreignJob), ...TERMS.adopt });

const secret = v.pipe(v.string(), v.nonEmpty(), v.maxLength(2 ** 20));

export const credentialsRequest = v.strictObject({
  proxy: described(
    secret,
    "In PEM: the proxy signed for the service's request, then its chain. Or a whole proxy file, with its key",
  ),
  token: described(v.pipe(secret, v.regex(/^[\w.~+/-]+=*$/, "is not a bearer token")), "A grid bearer token"),
});
