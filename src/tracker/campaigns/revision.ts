import * as v from "valibot";
import { jobSchema } from "../../describe/job-schema.ts";
import { recipeSchema } from "../../describe/recipe.ts";
import type { Job } from "../../model/job.ts";
import type { Recipe } from "../../model/recipe.ts";
import type { RerunChange, RerunTerms } from "../../model/rerun.ts";
import type { Limits } from "../record/transitions/mending.ts";

// What a rerun asks of the store. It is worked out where the files are, which need not be where the store is.

const ids = v.array(v.string());

const step = v.strictObject({
  /** Absent for a new task. */
  id: v.optional(v.string()),
  /** Absent for a task that keeps its description and inputs. */
  job: v.optional(jobSchema),
  /** The job is of another row than the task's, so no run of the task's present job may count for it. */
  isOtherRow: v.optional(v.boolean()),
  /** The task is to run again although it has finished. */
  isOutdated: v.optional(v.boolean()),
});

export const revisionSchema = v.strictObject({
  campaign: v.string(),
  /** How many tasks the campaign had. If it has others by now, the new rows may be among them. */
  basis: v.number(),
  batches: v.array(v.strictObject({ id: v.string(), recipe: v.optional(recipeSchema), steps: v.array(step) })),
  retired: ids,
  outdated: ids,
  upToDate: ids,
  cancelled: v.optional(v.boolean()),
  fromStart: v.optional(v.boolean()),
  wallSeconds: jobSchema.entries.wallSeconds,
  memoryMb: jobSchema.entries.memoryMb,
});

export interface Step {
  readonly id?: string;
  readonly job?: Job;
  readonly isOtherRow?: boolean;
  readonly isOutdated?: boolean;
}

export interface BatchRevision {
  readonly id: string;
  readonly recipe?: Recipe;
  readonly steps: readonly Step[];
}

export interface Revision extends Limits, Pick<RerunTerms, "cancelled" | "fromStart"> {
  readonly campaign: string;
  readonly basis: number;
  readonly batches: readonly BatchRevision[];
  readonly retired: readonly string[];
  readonly outdated: readonly string[];
  readonly upToDate: readonly string[];
}

/** One for each step of each batch, in order. */
export type StepResult = Pick<RerunChange, "id" | "uri" | "failure" | "changedInputs">;

/** Changes the jobs of all the steps in one call. */
export async function withJobsChanged(
  revision: Revision,
  change: (jobs: Job[]) => Promise<readonly Job[]>,
): Promise<Revision> {
  const changed = (await change(jobsOfRevision(revision))).values();
  const withNext = (each: Step): Step => (each.job ? { ...each, job: changed.next().value } : each);
  return { ...revision, batches: revision.batches.map((batch) => ({ ...batch, steps: batch.steps.map(withNext) })) };
}

export function jobsOfRevision({ batches }: Revision): Job[] {
  return batches.flatMap(({ steps }) => steps.flatMap(({ job }) => job ?? []));
}
