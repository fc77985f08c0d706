import { hash } from "node:crypto";
import { resolve } from "node:path";
import { completeJobs } from "../../describe/prepare.ts";
import { type DescribedJobs, isPipe, jobsOfRecipe } from "../../describe/recipe.ts";
import type { TaskSummary } from "../../model/campaign.ts";
import { byId, groupBy, isDefined, sumOf } from "../../model/collections.ts";
import { BrokerError, type Warning } from "../../model/errors.ts";
import { formatCount, formatSome } from "../../model/format.ts";
import type { Job } from "../../model/job.ts";
import type { FindFiles, JobFlags, Recipe } from "../../model/recipe.ts";
import { idsOf, partsOfId } from "../../model/task.ts";
import { parentRefsOf } from "../record/sources.ts";
import { likenessOf } from "../record/summary.ts";
import { watchEdits } from "./edits.ts";
import { type EarlierBatch, type Holding, holdingsOf, memberKeyOf, type OpenedRecipe } from "./holdings.ts";
import { haveChanged, membersOfSet } from "./parents.ts";
import { pairUp } from "./rows.ts";

const NAMES_SHOWN = 5;

export interface Comparison {
  readonly campaign: string;
  readonly partial?: boolean;
  /** The campaign's, by the IDs of their batches. */
  readonly recipes: ReadonlyMap<string, Recipe>;
  /** With the retired tasks. */
  summaries(campaign: string): Promise<readonly TaskSummary[]>;
  readonly find: FindFiles;
  readonly signal?: AbortSignal;
}

/** A task, and the job that the command would now send in its place. */
interface Pair {
  readonly task: TaskSummary;
  readonly job: Job;
  readonly holding: Holding;
}

/** The same command again: which of its jobs the campaign has yet to be given. It changes nothing. */
export async function whatIsLacking(opened: OpenedRecipe, comparison: Comparison): Promise<DescribedJobs> {
  const { campaign, recipes, find } = comparison;
  const command = commandOf(opened.recipe);
  const alike = [...recipes].filter(([, recipe]) => command !== undefined && commandOf(recipe) === command);
  const all = alike.length > 0 ? await comparison.summaries(campaign) : [];
  const byBatch = groupBy(all, ({ id, batch }) => batch ?? partsOfId(id).batch);
  const seen = sumOf(alike, ([id]) => byBatch.get(id)?.length ?? 0);
  const key = hash("sha256", JSON.stringify([campaign, seen, opened.recipe]), "base64url");
  const batches = earlierBatches(alike, byBatch, opened.recipe);
  if (batches.length === 0) {
    const { recipe, members } = opened;
    return {
      ...(await jobsOfRecipe(recipe, members, find)),
      recipe,
      addition: command ? { key } : undefined,
      known: [],
    };
  }

  const { held, members, recipe, joins, strays = [] } = holdingsOf(opened, batches, all);
  for (const batch of new Set([...held.map((holding) => holding.batch), joins].filter(isDefined)))
    refuseChange(campaign, differenceOf(batch.recipe, opened.recipe));
  const gone = held.flatMap((holding) => holding.gone ?? []);
  refuseChange(campaign, gone.length > 0 && `its jobs have lost the files ${formatSome(gone, NAMES_SHOWN)}`);
  const pairs = await pairsIn(held, opened, find);
  refuseChange(campaign, await editsIn(pairs, opened.recipe, comparison.signal));

  const renewed = await outOfDate(pairs, comparison);
  const { jobs, warnings } =
    members.length > 0 ? await jobsOfRecipe(recipe, members, find) : { jobs: [], warnings: [] };
  const retired = byId(renewed.map(({ task }) => task));
  return {
    jobs: [...jobs, ...renewed.map(({ job }) => job)],
    recipe,
    warnings: [
      ...warnings,
      ...warningsOf(
        campaign,
        strays,
        [...retired.values()].filter(({ isRefused }) => !isRefused),
      ),
    ],
    addition: {
      key,
      batches: [...jobs.map(() => joins?.id ?? null), ...renewed.map(({ holding }) => holding.batch.id)],
      retires: idsOf([...retired.values()]),
    },
    known: held.flatMap(({ tasks }) => tasks).filter(({ id }) => !retired.has(id)),
  };
}

/** Equal for commands that describe the same jobs for the same row or files. A job file from a pipe could be any. */
function commandOf(recipe: Recipe): string | undefined {
  const {
    directory,
    files = [],
    scripts = [],
    texts = [],
    copies = 1,
    flags: { input = [], dryrun = false } = {},
  } = recipe;
  if (directory === undefined || files.some(isPipe)) return undefined;
  const { split, parameters, table, array } = recipe;
  const kind = [split, parameters ?? table, array].findIndex(isDefined);
  const paths = [files, scripts].map((some) => some.map((path) => resolve(directory, path)));
  return JSON.stringify([directory, paths, texts, copies, input, dryrun, kind]);
}

/** Those that are as the command now is come first, and then the newest, which `--again` has added. */
function earlierBatches(
  alike: readonly [string, Recipe][],
  byBatch: ReadonlyMap<string, readonly TaskSummary[]>,
  now: Recipe,
): EarlierBatch[] {
  const differs = ({ recipe }: EarlierBatch): number => Number(differenceOf(recipe, now) !== undefined);
  return alike
    .map(([id, recipe]) => ({
      id,
      recipe,
      tasks: byBatch.get(id)?.filter(({ standing }) => standing !== "retired") ?? [],
    }))
    .filter(({ tasks }) => tasks.length > 0)
    .sort((a, b) => differs(a) - differs(b) || (a.id < b.id ? 1 : -1));
}

function differenceOf(then: Recipe, now: Recipe): string | undefined {
  if (then.digest && then.digest !== now.digest) return `${formatSome(now.files ?? [], NAMES_SHOWN)} has changed`;
  const names = Object.keys({ ...then.flags, ...now.flags }) as (keyof JobFlags)[];
  const flag = names.find((name) => JSON.stringify(then.flags?.[name]) !== JSON.stringify(now.flags?.[name]));
  return flag && `--${flag.replace("taskType", "task-type")} has changed`;
}

function refuseChange(campaign: string, change: string | false | undefined): void {
  if (!change) return;
  throw new BrokerError("conflict", `nothing was sent, as ${change} since these jobs were added to ${campaign}`, {
    suggestion: `arcbroker rerun ${campaign} brings it in line with your files, and --again adds the jobs regardless`,
  });
}

async function pairsIn(held: readonly Holding[], opened: OpenedRecipe, find: FindFiles): Promise<Pair[]> {
  const members = opened.members && held.flatMap(({ member }) => member ?? []);
  if (members?.length === 0) return [];
  const keyOf = memberKeyOf(opened);
  const { jobs } = await jobsOfRecipe(opened.recipe, members, find);
  const jobsByMember = groupBy(await completeJobs(jobs), ({ parameters }) => keyOf(parameters));
  return held.flatMap((holding) => {
    const ofMember = jobsByMember.get(keyOf(holding.values)) ?? [];
    const described = ofMember.map((job) => ({ job, name: job.name, likeness: likenessOf(job) }));
    const { pairs } = pairUp(holding.tasks, described, [({ likeness }) => likeness, ({ name }) => name, () => ""]);
    return [...pairs].map(([task, { job }]) => ({ task, job, holding }));
  });
}

/** A task that a rerun has dealt with, or that will give no result, is as its owner wants it. */
async function editsIn(
  pairs: readonly Pair[],
  { directory = "." }: Recipe,
  signal?: AbortSignal,
): Promise<string | false> {
  const edits = watchEdits((path) => resolve(directory, path), signal);
  const edited = new Set<string>();
  for (const { task, job } of pairs) {
    if (task.standing === "outdated" || task.standing === "stopping" || task.isMended || task.state === "cancelled")
      continue;
    for (const name of await edits.inputsEdited(job, task)) edited.add(name);
  }
  return edited.size > 0 && `${formatSome([...edited], NAMES_SHOWN)} ${edited.size === 1 ? "has" : "have"} changed`;
}

/** The tasks that no site took, those that gather and whose parents have changed or were wanting, and their children. */
async function outOfDate(pairs: readonly Pair[], { summaries, partial }: Comparison): Promise<Pair[]> {
  const campaigns = new Map<string, readonly TaskSummary[]>();
  const stale = new Set<Pair>();
  for (const pair of pairs) {
    const { gathering, state, isRefused } = pair.task;
    const parents: TaskSummary[][] = [];
    for (const set of gathering?.sets ?? []) {
      if (!campaigns.has(set.campaign)) campaigns.set(set.campaign, await summaries(set.campaign));
      parents.push(membersOfSet(set, campaigns.get(set.campaign) ?? []));
    }
    if (isRefused || (gathering && (state === "blocked" || haveChanged(gathering, parents.flat(), partial))))
      stale.add(pair);
  }
  const links = pairs.flatMap((pair) => parentRefsOf(pair.job).map((ref) => ({ ref, pair })));
  const children = groupBy(links, ({ ref }): string | undefined => ref);
  for (const { task } of stale) for (const { pair } of children.get(task.name) ?? []) stale.add(pair);
  return pairs.filter((pair) => stale.has(pair));
}

function warningsOf(campaign: string, strays: readonly TaskSummary[], renewed: readonly TaskSummary[]): Warning[] {
  const names = formatSome(
    renewed.map(({ name, id }) => name ?? id),
    NAMES_SHOWN,
  );
  const left = `${campaign} still has ${formatCount(strays.length, "task")} for rows that have left the table`;
  return [
    ...(strays.length > 0 ? [{ code: "rows-gone", message: `${left}; arcbroker rerun ${campaign} retires them` }] : []),
    ...(renewed.length > 0
      ? [{ code: "parents-changed", message: `${names} will run again, on the parents as they now are` }]
      : []),
  ];
}
