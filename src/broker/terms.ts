import * as v from "valibot";
import { jobSchema } from "../describe/job-schema.ts";
import { recipeSchema } from "../describe/recipe.ts";
import { refuseMisspeltKeys } from "../io/text/suggest.ts";
import { validate } from "../io/text/validate.ts";
import { TASK_STATES } from "../model/task.ts";
import { packCoresSchema, packSchema } from "../tracker/packs/sizes.ts";
import { lastBytesSchema } from "../tracker/results/tail.ts";
import type { Broker } from "./broker.ts";
// Each option of a broker's methods is declared here, once. These schemas check what a program passes, catch its slips
// of the pen, choose what a remote broker sends, and are the service's requests.

export function described<Schema extends v.GenericSchema>(schema: Schema, description: string) {
  return v.optional(v.pipe(schema, v.description<v.InferOutput<Schema>, string>(description)));
}

const MAX_NAMES = 1000;

export const nameSchema = v.pipe(v.string(), v.nonEmpty(), v.maxLength(4096));
const names = v.pipe(v.array(nameSchema), v.maxLength(MAX_NAMES));
const toggle = (description: string) => described(v.boolean(), description);
/** Plain JavaScript may pass one ID, whose letters would each be taken for a job's name. */
const AS_A_LIST = "tasks are named by a list of IDs, URIs or names, such as [task.id]";
export const refsSchema = v.array(v.string(AS_A_LIST), AS_A_LIST);
const refs = v.optional(refsSchema);
const campaigns = described(nameSchema, "A campaign's name, or a pattern with * and ?");
const states = v.optional(v.array(v.picklist(TASK_STATES)));
const collection = described(nameSchema, "A label for the new tasks");
const maxFailures = described(
  v.pipe(v.number(), v.integer(), v.minValue(0)),
  "Held tasks are not sent once more than this many of their campaign have failed",
);
const partial = toggle("Lets a job that gathers from many others run on those that have delivered");
const additionSchema = v.strictObject({
  key: nameSchema,
  batches: v.optional(v.array(v.nullable(v.pipe(v.string(), v.regex(/^[\da-z]{1,40}$/, "is not the ID of a batch"))))),
  retires: refs,
});
const limits = { wallSeconds: jobSchema.entries.wallSeconds, memoryMb: jobSchema.entries.memoryMb };
const fromStart = toggle("Gives up the tasks' checkpoints");
const reading = { lastBytes: described(lastBytesSchema, "Gives only so many bytes from the end") };

export const SELECTION = {
  sites: described(names, "Only these of the service's sites"),
  registries: described(names, "Only the sites of these of the service's registries"),
  exclude: described(names, "Sites to leave out"),
  only: described(names, "The IDs of the only queues to use"),
  informationInterface: v.optional(v.picklist(["arcrest", "ldapglue2", "ldapng", "none"])),
  fresh: toggle("Asks the sites again, whatever is cached"),
};

/** The options that are plain data, and mean the same to a service as to a broker of one's own. */
export const TERMS = {
  describe: { campaign: v.optional(nameSchema), partial },
  submit: {
    hold: toggle("Whether the policy may keep jobs until a site has room"),
    explain: toggle("Adds `decisions`, which list every target, to the reply"),
    collection,
    campaign: described(nameSchema, "The name under which the tasks are counted. By default one is made up"),
    maxFailures,
    pack: described(packSchema, "Runs many of the jobs inside each site job: so many, or as many as suits them"),
    packCores: described(packCoresSchema, "How many cores each pack has, and fills with tasks. It implies `pack`"),
    recipe: described(recipeSchema, "What a client read `jobs` from. It is only stored, and handed back for a rerun"),
    partial,
    addition: described(
      additionSchema,
      "How a client that has compared `jobs` with their campaign wants them to join it",
    ),
  },
  tasks: {
    refs,
    campaign: campaigns,
    states,
    limit: v.optional(v.number()),
    before: described(nameSchema, "The `next` of the previous page"),
    refresh: toggle("Asks the sites first, instead of reporting what was last heard"),
  },
  campaigns: { campaign: campaigns, refresh: toggle("Asks the sites first, unless an agent is doing so") },
  summaries: {
    campaign: campaigns,
    states,
    site: v.optional(nameSchema),
    cause: v.optional(nameSchema),
    search: described(
      v.pipe(v.string(), v.maxLength(4096)),
      "A task's ID or URI, or words that are each a part of its name or of `parameter=value`, in any letter case",
    ),
    retired: described(
      v.picklist(["too", "only"]),
      "Takes the tasks whose rows have left the table, which are otherwise left out",
    ),
    limit: v.optional(v.number()),
    after: described(nameSchema, "The `next` of the previous page"),
  },
  wait: { maxFailures, sendNow: toggle("Sends the held tasks at once, and answers when no more can be sent") },
  clean: { force: toggle("Also forgets tasks whose site is silent") },
  resubmit: {
    where: v.optional(v.picklist(["same-site", "other-site"])),
    keep: toggle("Leaves the old job's files at its site"),
    ...limits,
    fromStart,
  },
  rerun: {
    ...limits,
    fromStart,
    cause: described(nameSchema, "Takes only the tasks that failed so: time, memory, or words of a cause"),
    rows: described(nameSchema, "Takes only these rows, such as 7,20-29"),
    outdated: toggle("Takes the tasks that finished on an earlier version of an input too"),
    keepFiles: toggle("Uses the descriptions and inputs as they were"),
    cancelled: toggle("Takes the cancelled tasks too"),
    unconfirmed: toggle("Takes the tasks that were cleaned by force, although they may still be running"),
    preview: toggle("Says what would be done, and changes nothing"),
  },
  forget: {
    discard: toggle("Goes ahead although tasks have not ended, or their results have not been fetched"),
    force: toggle("Waits for no site to confirm a kill, and also forgets the tasks of sites that are silent"),
    preview: toggle("Says what would be lost, and changes nothing"),
  },
  sync: { collection },
  adopt: { collection },
  read: reading,
  log: reading,
  fetch: {
    refs,
    campaign: campaigns,
    states,
    layout: v.optional(v.picklist(["current", "id", "name"])),
    overwrite: v.optional(v.boolean()),
    keep: v.optional(v.boolean()),
  },
} satisfies {
  readonly [Name in keyof Methods]?: {
    readonly [Key in keyof OptionsOf<Name>]?: v.GenericSchema<unknown, OptionsOf<Name>[Key]>;
  };
};

type Methods = Omit<Broker, "subscribe" | "close">;
type OptionsOf<Name extends keyof Methods> =
  Required<Parameters<Methods[Name]>> extends [...unknown[], infer Options] ? Options : never;
type Output<Entries extends v.ObjectEntries> = v.InferOutput<v.ObjectSchema<Entries, undefined>>;

/** Those of the options that are among the entries, checked. */
export function termsOf<Entries extends v.ObjectEntries>(entries: Entries, options: object = {}): Output<Entries> {
  return validate(v.object(entries), options, "options");
}

const CALL = ["owner", "credentials", "signal"] as const;
const DISCOVER = [...CALL, ...(Object.keys(SELECTION) as (keyof typeof SELECTION)[])] as const;
const RANK = [...DISCOVER, "policy"] as const;

/** For each method, which argument holds its options, and which it has besides its terms. */
const OTHERS: { readonly [Name in keyof Methods]: readonly [number, readonly (keyof OptionsOf<Name>)[]] } = {
  discover: [0, DISCOVER],
  describe: [1, CALL],
  rank: [1, [...RANK, "inputsElsewhere"]],
  submit: [1, [...RANK, "idempotencyKey"]],
  tasks: [0, CALL],
  count: [0, CALL],
  campaigns: [0, CALL],
  summaries: [0, CALL],
  wait: [1, CALL],
  cancel: [1, CALL],
  clean: [1, CALL],
  resubmit: [1, [...RANK, "jobs"]],
  rerun: [1, [...CALL, "policy"]],
  forget: [1, CALL],
  resume: [1, CALL],
  renew: [1, CALL],
  pin: [2, CALL],
  sync: [0, DISCOVER],
  adopt: [1, CALL],
  files: [1, CALL],
  read: [2, CALL],
  log: [1, CALL],
  download: [2, CALL],
  layOut: [2, CALL],
  fetch: [1, [...CALL, "onFetched"]],
  taskTypes: [0, CALL],
  addTaskType: [1, CALL],
  removeTaskType: [1, CALL],
  runAgent: [0, ["once", "intervalSeconds", "outputDirectory", "dueOwners", "signal"]],
  hasAgent: [0, [...CALL, "ids"]],
};

/** For callers in plain JavaScript, to whom `{ onwer }` would otherwise show the tasks of the broker's own user. */
export function refusingMisspeltOptions(broker: Broker): Broker {
  const terms = new Map<string, object>(Object.entries(TERMS));
  const methods = Object.entries(OTHERS).map(([name, [position, others]]) => ({
    name,
    position,
    known: [...others, ...Object.keys(terms.get(name) ?? {})],
  }));
  // Programs hand one object to several methods. In such an object, `site` can only be a slip for `sites`.
  const shared = new Set(methods.flatMap(({ known }) => known.filter((key) => key !== "site")));
  const checked = methods.map(({ name, position, known }) => [
    name,
    async (...args: unknown[]) => {
      const options = args[position];
      const keys = typeof options === "object" ? Object.keys(options ?? {}) : [];
      refuseMisspeltKeys(
        keys.filter((key) => !shared.has(key)),
        known,
        name,
      );
      return Reflect.apply(broker[name as keyof Methods], broker, args);
    },
  ]);
  return { ...broker, ...Object.fromEntries(checked) };
}
