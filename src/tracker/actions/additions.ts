import { randomInt } from "node:crypto";
import type { TaskSummary } from "../../model/campaign.ts";
import { groupBy } from "../../model/collections.ts";
import type { Failure } from "../../model/errors.ts";
import { BrokerError } from "../../model/errors.ts";
import { createJob } from "../../model/job.ts";
import type { Call } from "../call/call.ts";
import type { Batch } from "../campaigns/batches.ts";
import { batchesOf, batchLike, storeBatch } from "../campaigns/batches.ts";
import type { Revision, Step, StepResult } from "../campaigns/revision.ts";
import type { TaskRecord } from "../record/record.ts";
import { siteJobOf } from "../record/site-job.ts";
import { limitsFor, withLimits } from "../record/transitions/mending.ts";
import type { Resubmission } from "../record/transitions/requests.ts";
import { submitBatch } from "./submit.ts";
// The tasks that a rerun adds to a batch, or brings back into it.

export interface BatchStep extends Step {
  readonly batch: string;
  /** Of the task that it is about. */
  readonly summary?: TaskSummary;
}

interface Adding {
  readonly campaign: string;
  readonly batches: ReadonlyMap<string, Batch>;
  /** The steps whose tasks were cleaned, and keep their IDs. */
  readonly revived: ReadonlySet<BatchStep>;
  readonly terms: Resubmission;
}

/** A batch that was stored without a recipe takes its terms from one of its tasks. */
export async function batchesIn(
  call: Call,
  { campaign, batches }: Revision,
  { fallback }: Resubmission,
): Promise<Map<string, Batch>> {
  const stored = await batchesOf(call, campaign);
  for (const { id, recipe, steps } of batches) {
    if (stored.has(id) || (!recipe && steps.length === 0)) continue;
    const [task] = await call.repository.find({ owner: call.owner, after: `${id}-`, before: `${id}.`, limit: 1 });
    stored.set(id, batchLike(task ?? { brokering: fallback }));
  }
  return stored;
}

export async function storeRecipes(
  call: Call,
  { campaign, batches }: Revision,
  stored: ReadonlyMap<string, Batch>,
): Promise<void> {
  for (const { id, recipe } of batches) if (recipe) await storeBatch(call, campaign, id, { ...stored.get(id), recipe });
}

export async function addTasks(
  call: Call,
  steps: readonly BatchStep[],
  { campaign, batches, revived, terms }: Adding,
): Promise<Map<BatchStep, StepResult>> {
  const results = new Map<BatchStep, StepResult>();
  for (const [batch, some] of groupBy(steps, (step) => step.batch)) {
    const { brokering, packing: pack, packCores, collection, maxFailures } = batches.get(batch) ?? {};
    if (!brokering)
      throw new BrokerError("conflict", "another client submitted the batch, so no task can be added to it");
    const works = some.map(({ job = createJob(), summary }) =>
      withLimits({ job }, limitsFor(job, summary?.raised, terms)),
    );
    const inherited = some.map((step, index) => ({
      batch,
      raised: works[index]?.raised,
      // Another process may still remember a version that the task had before it was cleaned.
      ...(revived.has(step) && { id: step.id, version: randomInt(2 ** 20, 2 ** 30) }),
    }));
    const request = {
      ...brokering,
      policy: terms.policy ?? brokering.policy,
      campaign,
      collection,
      maxFailures,
      pack,
      packCores,
      inherited,
    };
    const records = await submitBatch(
      call,
      works.map(({ job }) => job),
      request,
    );
    for (const [index, step] of some.entries()) results.set(step, resultOf(records[index]));
  }
  return results;
}

function resultOf(record: TaskRecord | undefined): StepResult {
  const failure: Failure | undefined = record?.course.isRefused
    ? { code: "refused", message: String(record.reason) }
    : undefined;
  return { id: record?.id, uri: record && siteJobOf(record)?.uri, failure };
}
