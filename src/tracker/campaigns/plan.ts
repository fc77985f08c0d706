import { isPipe } from "../../describe/recipe.ts";
import { unlessMissing } from "../../io/disk/files.ts";
import type { TaskSummary } from "../../model/campaign.ts";
import { byId, groupBy, maxOf } from "../../model/collections.ts";
import type { Warn } from "../../model/errors.ts";
import { formatCount } from "../../model/format.ts";
import type { Job } from "../../model/job.ts";
import type { Recipe } from "../../model/recipe.ts";
import type { RerunChange, RerunTerms } from "../../model/rerun.ts";
import type { Task } from "../../model/task.ts";
import { idsOf, isFinal, partsOfId, TASK_STATES } from "../../model/task.ts";
import { limitsFor, revisedJob, withLimits } from "../record/transitions/mending.ts";
import { choiceOf } from "./choice.ts";
import type { Edits } from "./edits.ts";
import { changedFields, watchEdits } from "./edits.ts";
import { fateOfCheckpoint } from "./going-on.ts";
import type { BatchReading, CampaignHolder, Rerunning } from "./holder.ts";
import type { Match, Matching } from "./matching.ts";
import { matchBatch } from "./matching.ts";
import type { BatchRevision, Revision, Step } from "./revision.ts";
export interface Plan {
  readonly revision: Revision;
  /** What each step of the revision is for, in order. */
  readonly stepChanges: readonly RerunChange[];
  /** What needs no step: the tasks that are retired, and those that cannot run again. */
  readonly others: RerunChange[];
  readonly outdated: number;
}

type Planned = readonly [change: RerunChange, step?: Step];

export async function planRerun(holder: CampaignHolder, campaign: string, options: Rerunning): Promise<Plan> {
  const all = await holder.summaries(campaign);
  const recipes = await holder.recipes(campaign);
  const unfinished = TASK_STATES.filter((state) => state !== "finished");
  const stored = byId(await holder.tasks({ campaign, states: unfinished }));
  let lastIndex = maxOf(all, ({ row }) => row);
  const [outdated, upToDate] = [new Set<TaskSummary>(), new Set<TaskSummary>()];
  const isChosen = choiceOf(options);
  const planner = { ...options, stored, isChosen, stale: outdated, nextIndex: () => String(++lastIndex) };

  const batches: BatchRevision[] = [];
  const planned: Planned[][] = [];
  for (const [id, tasks] of groupBy(all, (task) => task.batch ?? partsOfId(task.id).batch)) {
    const reading = options.keepFiles ? undefined : await options.readingOf(id, recipes.get(id));
    const edits = watchEdits(reading?.pathOf ?? (() => undefined), options.signal);
    const current = tasks.filter(({ standing }) => standing !== "retired");
    const { matches, recipe } = await matchesOf(current, reading, edits, planner);
    for (const { task, job } of matches) {
      if (task?.state === "finished" && job)
        ((await edits.inputsEdited(job, task)).length > 0 ? outdated : upToDate).add(task);
    }
    const some = await planBatch(matches, reading, edits, planner);
    // A recipe says which rows have been dealt with, and after a choice not all have.
    const isNews =
      recipe && !isChosen && !reading?.isPassing && JSON.stringify(recipe) !== JSON.stringify(recipes.get(id));
    batches.push({ id, recipe: isNews ? recipe : undefined, steps: some.flatMap(([, step]) => step ?? []) });
    planned.push(some);
  }

  const others = planned.flat().flatMap(([change, step]) => (step ? [] : change));
  const retired = new Set(others.flatMap(({ action, id }) => (action === "retire" && id ? id : [])));
  const renewed = new Set(planned.flat().flatMap(([, step]) => step?.id ?? []));
  const wasOutdated = all.filter(({ id, standing }) => standing === "outdated" && !retired.has(id) && !renewed.has(id));
  const { cancelled, wallSeconds, memoryMb, fromStart } = options;
  const marks = {
    retired: [...retired],
    outdated: idsOf([...outdated].filter(({ id, standing }) => !standing && !renewed.has(id))),
    upToDate: idsOf(wasOutdated.filter((task) => upToDate.has(task))),
  };
  return {
    revision: { campaign, basis: all.length, batches, ...marks, cancelled, wallSeconds, memoryMb, fromStart },
    stepChanges: planned.flat().flatMap(([change, step]) => (step ? change : [])),
    others,
    outdated: wasOutdated.length + marks.outdated.length - marks.upToDate.length,
  };
}

interface Planner extends Rerunning, Pick<Matching, "nextIndex"> {
  /** The tasks that have neither finished nor been cleaned. */
  readonly stored: ReadonlyMap<string, Task>;
  /** The finished tasks whose inputs have been edited, among the batches read so far. */
  readonly stale: ReadonlySet<TaskSummary>;
  readonly isChosen?: (task: TaskSummary) => boolean;
}

/** A match whose task keeps its row, but has no description of today's. */
interface Kept extends Match {
  readonly keepsFiles?: boolean;
}

async function matchesOf(
  tasks: readonly TaskSummary[],
  reading: BatchReading | undefined,
  edits: Edits,
  planner: Planner,
): Promise<{ matches: Kept[]; recipe?: Recipe }> {
  const { stored, warn } = planner;
  const isFree = (task: TaskSummary): boolean =>
    (task.state === "held" && !task.standing) || (task.state !== "blocked" && isToRunAgain(task, planner));
  if (reading?.recipe && canBeReadAgain(reading.recipe)) {
    const matched = await unlessMissing(matchBatch({ ...planner, recipe: reading.recipe, tasks, edits, isFree }));
    if (matched) return matched;
  }
  if (reading && tasks.some(({ state }) => state !== "finished")) {
    const why = reading.recipe ? "a job file or table of theirs is gone" : "their job files are not known here";
    const inputs = reading.hasOriginals ? ", and only their inputs are read again" : " and inputs";
    warn({ code: "description-kept", message: `the jobs keep their descriptions${inputs}, as ${why}` });
  }
  const matches = tasks.map((task) => {
    const job = reading?.hasOriginals ? stored.get(task.id)?.job : undefined;
    return job?.inputs.some(({ source }) => source.kind === "local") ? { task, job } : { task, keepsFiles: true };
  });
  return { matches };
}

function canBeReadAgain({ files = [], parameters = "" }: Recipe): boolean {
  return ![...files, parameters].some(isPipe);
}

function isToRunAgain(
  { state, standing, isUnconfirmed }: TaskSummary,
  { cancelled, unconfirmed }: RerunTerms,
): boolean {
  if (isUnconfirmed) return unconfirmed === true;
  return (
    state === "failed" ||
    state === "blocked" ||
    (cancelled === true && (state === "cancelled" || standing === "stopping"))
  );
}

function actionFor(match: Kept, planner: Planner): RerunChange["action"] | undefined {
  const [{ task }, { isChosen }, action] = [match, planner, actionDue(match, planner)];
  return !isChosen || (action === "rerun" && task && isChosen(task)) ? action : undefined;
}

function actionDue({ task, job, keepsFiles }: Kept, terms: Planner): RerunChange["action"] | undefined {
  if (!task) return "add";
  if (!job && !keepsFiles) return "retire";
  if (isToRunAgain(task, terms) || (terms.outdated && terms.stale.has(task))) return "rerun";
  return isFinal(task.state) || task.standing === "stopping" ? undefined : "mend";
}

async function planBatch(
  matches: readonly Kept[],
  reading: BatchReading | undefined,
  edits: Edits,
  planner: Planner,
): Promise<Planned[]> {
  const due = matches.flatMap((match) => {
    const action = actionFor(match, planner);
    return action ? { ...match, action } : [];
  });
  const prepared = reading ? await preparedJobs(due, reading, planner.warn) : new Map();
  const planned: Planned[] = [];
  for (const match of due) {
    const each = await planTask(match, prepared.get(match), edits, planner);
    if (each) planned.push(each);
  }
  const refusals = matches.flatMap(({ task, job, keepsFiles }): Planned[] => {
    if (!task?.isUnconfirmed || planner.unconfirmed || !(job || keepsFiles) || planner.isChosen?.(task) === false)
      return [];
    const message = "it was cleaned by force and may still be running; --unconfirmed runs it again all the same";
    return [[{ ...outlineOf("rerun", task), failure: { code: "conflict", message } }]];
  });
  return [...planned, ...refusals];
}

interface Due extends Kept {
  readonly action: RerunChange["action"];
}

/** Users may delete an input once it is submitted, so a task that has not ended can do without today's. */
async function preparedJobs(
  due: readonly Due[],
  reading: BatchReading,
  warn: Warn,
): Promise<Map<Due, Job | undefined>> {
  const described = due.filter(({ job }) => job);
  const prepare = (some: readonly Due[]) => reading.prepare(some.flatMap(({ job }) => job ?? []));
  const all = await unlessMissing(prepare(described));
  if (all) return new Map(described.map((match, index) => [match, all[index]]));
  const jobs = new Map<Due, Job | undefined>();
  for (const match of described) {
    const canDoWithout = match.action === "mend" && !match.changedValues;
    jobs.set(match, (await (canDoWithout ? unlessMissing(prepare([match])) : prepare([match])))?.[0]);
  }
  const kept = [...jobs.values()].filter((job) => !job).length;
  warn({
    code: "inputs-gone",
    message: `${formatCount(kept, "task")} that have not ended keep all their files, as an input of each is gone`,
  });
  return jobs;
}

function outlineOf(action: RerunChange["action"], { id, row, name }: TaskSummary): RerunChange {
  return { action, id, row, name };
}

const CLEANED_AWAY = {
  code: "not-found",
  message: "it was cleaned away with its files, and only its job file could bring it back",
} as const;

function renewedJob(before: Job | undefined, job: Job | undefined): Job | undefined {
  return before && job ? revisedJob(before, job) : (job ?? before);
}

async function planTask(
  { action, task, job: written, changedValues }: Due,
  job: Job | undefined,
  edits: Edits,
  planner: Planner,
): Promise<Planned | undefined> {
  if (!task) return [{ action, row: Number(job?.parameters?.INDEX ?? 0), name: job?.name }, { job }];
  const outline = { ...outlineOf(action, task), name: job?.name ?? task.name };
  if (action === "retire") return [outline];
  const before = planner.stored.get(task.id)?.job;
  if (task.isCleaned && !job) return [{ ...outline, failure: CLEANED_AWAY }];

  const renewed = renewedJob(before, job);
  const after = renewed && withLimits({ job: renewed }, limitsFor(job, task.raised, planner)).job;
  const fields = before && after ? changedFields(before, after) : [];
  const inputs = job && written ? await edits.inputsEdited(written, task) : [];
  const isAsItWas = !changedValues && fields.length + inputs.length === 0;
  if (action === "mend" && isAsItWas && !(task.isMended && job)) return undefined;
  const changes = { changedValues, changedInputs: unlessEmpty(inputs), changedFields: unlessEmpty(fields) };
  const step = {
    id: task.id,
    job,
    isOtherRow: changedValues && true,
    isOutdated: planner.stale.has(task) || undefined,
  };
  const change = { ...outline, ...changes };
  return [{ ...change, ...fateOfCheckpoint(task, change, { before, after }, planner) }, step];
}

function unlessEmpty(names: readonly string[]): readonly string[] | undefined {
  return names.length > 0 ? names : undefined;
}
