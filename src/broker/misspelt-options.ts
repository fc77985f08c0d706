import { refuseMisspeltKeys } from "../io/text/suggest.ts";
import type { Broker } from "./broker.ts";

type Methods = Omit<Broker, "subscribe" | "close">;
type OptionsOf<Method extends (...args: never[]) => unknown> =
  Required<Parameters<Method>> extends [...unknown[], infer Options] ? Options : never;

const CALL = ["owner", "credentials", "signal"] as const;
const DISCOVER = [...CALL, "sites", "registries", "exclude", "only", "informationInterface", "fresh"] as const;
const RANK = [...DISCOVER, "policy"] as const;

/** For each method, which argument holds its options, and what they are called. */
const OPTIONS: { readonly [Name in keyof Methods]: readonly [number, readonly (keyof OptionsOf<Methods[Name]>)[]] } = {
  discover: [0, DISCOVER],
  rank: [1, [...RANK, "inputsElsewhere"]],
  submit: [1, [...RANK, "hold", "idempotencyKey", "collection", "campaign", "maxFailures", "pack", "explain"]],
  tasks: [0, [...CALL, "refs", "campaign", "states", "limit", "before", "refresh"]],
  count: [0, CALL],
  campaigns: [0, [...CALL, "campaign", "refresh"]],
  summaries: [0, [...CALL, "campaign", "states", "site", "cause", "search", "limit", "after"]],
  wait: [1, [...CALL, "maxFailures"]],
  cancel: [1, CALL],
  clean: [1, [...CALL, "force"]],
  resubmit: [1, [...RANK, "where", "keep", "jobs", "wallSeconds", "memoryMb"]],
  resume: [1, CALL],
  renew: [1, CALL],
  pin: [2, CALL],
  sync: [0, [...DISCOVER, "collection"]],
  adopt: [1, [...CALL, "collection"]],
  files: [1, CALL],
  read: [2, CALL],
  log: [1, CALL],
  download: [2, CALL],
  taskTypes: [0, CALL],
  addTaskType: [1, CALL],
  removeTaskType: [1, CALL],
  runAgent: [0, ["once", "intervalSeconds", "outputDirectory", "signal"]],
  hasAgent: [0, [...CALL, "ids"]],
};

/** Programs hand one object to several methods. In such an object, `site` can only be a slip for `sites`. */
const SHARED = new Set<string>(Object.values(OPTIONS).flatMap(([, known]) => known.filter((key) => key !== "site")));

/** For callers in plain JavaScript, to whom `{ onwer }` would otherwise show the tasks of the broker's own user. */
export function refusingMisspeltOptions(broker: Broker): Broker {
  const checked = Object.entries(OPTIONS).map(([name, [position, known]]) => [
    name,
    async (...args: unknown[]) => {
      const options = args[position];
      const keys = typeof options === "object" ? Object.keys(options ?? {}) : [];
      refuseMisspeltKeys(
        keys.filter((key) => !SHARED.has(key)),
        known,
        name,
      );
      return Reflect.apply(broker[name as keyof Methods], broker, args);
    },
  ]);
  return { ...broker, ...Object.fromEntries(checked) };
}
