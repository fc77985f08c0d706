import * as v from "valibot";
import { taskTypeSchema } from "../../../config/task-type.ts";
import { didYouMean } from "../../../io/text/suggest.ts";
import { validate } from "../../../io/text/validate.ts";
import { groupBy } from "../../../model/collections.ts";
import type { Estimate } from "../../../model/decision.ts";
import { BrokerError, failureOf, type Warn } from "../../../model/errors.ts";
import type { Outcome } from "../../../model/history.ts";
import type { Job } from "../../../model/job.ts";
import type { Target } from "../../../model/target.ts";
import type { RegisteredTaskType, TaskType } from "../../../model/task-type.ts";
import type { Clock } from "../../../model/time.ts";
import type { Store } from "../store/store.ts";
import { estimateJobs } from "./estimate.ts";
import { createEstimators } from "./estimators.ts";
import { typeNamed, typeOf } from "./match.ts";
import { refinementsOf, runsSchema, withOutcomes } from "./runs.ts";

export interface RegistryContext {
  readonly store: Store;
  /** The types that VOs' bundles carry, as they were signed. */
  bundledTypes(): Promise<readonly { readonly vo: string; readonly type: unknown }[]>;
  readonly now: Clock;
  readonly warn: Warn;
}

/** Whoever changes the registry. An operator may also change what others added. */
export interface Editor {
  readonly owner: string;
  readonly isOperator: boolean;
}

/** Task types and what is learnt of them, shared by all who share the store. */
export interface TaskRegistry {
  list(): Promise<readonly RegisteredTaskType[]>;
  add(type: TaskType, editor: Editor): Promise<void>;
  remove(name: string, editor: Editor): Promise<void>;
  kindOf(job: Job): Promise<string | undefined>;
  estimate(jobs: readonly Job[], targets: readonly Target[]): Promise<(Estimate | undefined)[]>;
  learn(outcomes: readonly Outcome[]): Promise<void>;
  close(): Promise<void>;
}

const TYPES = "task-type/";
const RUNS = "task-runs/";
const MAX_TYPES = 1000;
/** A batch asks once per job, and a service hundreds of times a second. */
const REUSE_SECONDS = 2;

const entrySchema = v.object({ format: v.literal(1), addedBy: v.string(), type: taskTypeSchema });

export function createTaskRegistry({ store, bundledTypes, now, warn }: RegistryContext): TaskRegistry {
  const estimators = createEstimators();
  let recent: { readonly at: number; readonly types: Promise<readonly RegisteredTaskType[]> } | undefined;

  function understood<Value>(schema: v.GenericSchema<unknown, Value>, value: unknown, name: string): Value[] {
    const { success, output } = v.safeParse(schema, value);
    if (success) return [output];
    warn({ code: "task-type-unreadable", message: `passing over ${name}, which may need a newer arcbroker` });
    return [];
  }

  async function list(): Promise<RegisteredTaskType[]> {
    const [entries, runs, bundled] = await Promise.all([store.documents(TYPES), store.documents(RUNS), bundledTypes()]);
    const own = entries.flatMap(({ key, value }) => understood(entrySchema, value, key));
    const carried = bundled.flatMap(({ vo, type }) =>
      understood(taskTypeSchema, type, `a task type of ${vo}`).map((known) => ({ type: known, addedBy: vo })),
    );
    const runsByKey = new Map(runs.map(({ key, value }) => [key, understood(runsSchema, value, key)[0]]));
    const registered = ({ type, addedBy }: { type: TaskType; addedBy: string }, origin: "registry" | "channel") => {
      const refinements = refinementsOf(type, runsByKey.get(keyOf(RUNS, type.name)));
      return { ...type, addedBy, origin, refinements };
    };
    const all = [...own.map((it) => registered(it, "registry")), ...carried.map((it) => registered(it, "channel"))];
    return [...groupBy(all, ({ name }) => name.toLowerCase()).values()].flatMap((namesakes) => namesakes.slice(0, 1));
  }

  function recentTypes(): Promise<readonly RegisteredTaskType[]> {
    if (!recent || now() - recent.at > REUSE_SECONDS) recent = { at: now(), types: list() };
    return recent.types;
  }

  /** Tries again where another process changed the document meanwhile. */
  async function change(key: string, revise: (value: unknown) => unknown): Promise<void> {
    let isWritten = false;
    while (!isWritten) {
      const stored = (await store.documents(key)).find((document) => document.key === key);
      isWritten = await store.putDocument(key, revise(stored?.value), stored?.version ?? 0);
    }
    recent = undefined;
  }

  function replace(name: string, editor: Editor, entry: v.InferInput<typeof entrySchema> | undefined): Promise<void> {
    return change(keyOf(TYPES, name), (value) => {
      const addedBy = v.is(entrySchema, value) ? value.addedBy : editor.owner;
      if (editor.isOperator || addedBy === editor.owner) return entry;
      throw new BrokerError("conflict", `the task type ${name} belongs to another user`);
    });
  }

  return {
    list,
    async add(given, editor) {
      const type = validate(taskTypeSchema, given);
      const types = await list();
      if (types.length >= MAX_TYPES && !typeNamed(type.name, types)) {
        throw new BrokerError("limit-exceeded", `the registry holds ${MAX_TYPES} task types already`);
      }
      await estimators.check(type);
      await replace(type.name, editor, { format: 1, addedBy: editor.owner, type });
    },
    async remove(name, editor) {
      const types = await list();
      const type = typeNamed(name, types);
      if (!type) throw unknownType(name, types);
      if (type.origin === "channel") throw new BrokerError("conflict", `${name} comes from the VO ${type.addedBy}`);
      await replace(name, editor, undefined);
      await change(keyOf(RUNS, name), () => undefined);
    },

    kindOf: async (job) => typeOf(job, await recentTypes())?.name,

    async estimate(jobs, targets) {
      const types = await recentTypes();
      const estimates = new Map<Job, Estimate | undefined>();
      const complain = (error: unknown): Estimate[] => {
        warn({ code: "no-estimate", message: `going without an estimate: ${failureOf(error).message}` });
        return [];
      };
      for (const [type, alike] of groupBy(jobs, (job) => typeOf(job, types) ?? job.taskType)) {
        if (typeof type === "string") complain(unknownType(type, types));
        const found =
          typeof type === "object" ? await estimateJobs(type, alike, targets, estimators).catch(complain) : [];
        for (const [index, job] of alike.entries()) estimates.set(job, found[index]);
      }
      return jobs.map((job) => estimates.get(job));
    },

    async learn(outcomes) {
      const estimated = outcomes.filter(({ estimatorSeconds }) => estimatorSeconds !== undefined);
      for (const [kind, ofKind] of groupBy(estimated, (outcome) => outcome.kind)) {
        const type = typeNamed(kind, await recentTypes());
        if (!type) continue;
        await change(keyOf(RUNS, kind), (value) =>
          withOutcomes(type, v.is(runsSchema, value) ? value : undefined, ofKind),
        );
      }
    },
    close: estimators.close,
  };
}

export function unknownType(name: string, types: readonly TaskType[]): BrokerError {
  const names = types.map((type) => type.name);
  return new BrokerError("not-found", `there is no task type named "${name}"`, { suggestion: didYouMean(name, names) });
}

function keyOf(prefix: string, name: string): string {
  return prefix + name.toLowerCase();
}
