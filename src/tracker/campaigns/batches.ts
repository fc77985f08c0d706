import * as v from "valibot";
import type { Recipe } from "../../model/recipe.ts";
import { DAY } from "../../model/time.ts";
import type { Call } from "../call/call.ts";
import { timeOfBatch } from "../record/ids.ts";
import type { TaskRecord } from "../record/record.ts";
import { talliesOf } from "./tallies.ts";
// A batch's recipe and terms are stored beside its tasks, and outlast them as their summaries do.

export interface Batch extends Pick<TaskRecord, "brokering" | "collection" | "maxFailures" | "packing" | "packCores"> {
  readonly recipe?: Recipe;
}

const BATCHES = "batch/";
const SWEEPS = "batches-swept/";
const VERSION = 2;

/** A campaign's name has no slash. */
const prefixOf = (owner: string, campaign?: string): string =>
  `${BATCHES}${JSON.stringify(owner)}/${campaign === undefined ? "" : `${campaign}/`}`;

/** By their IDs. */
export async function batchesOf({ repository, owner }: Call, campaign: string): Promise<Map<string, Batch>> {
  const prefix = prefixOf(owner, campaign);
  const documents = await repository.documents(prefix);
  return new Map(
    documents.flatMap(({ key, value }) => (isBatch(value) ? [[key.slice(prefix.length), value] as const] : [])),
  );
}

function isBatch(value: unknown): value is Batch {
  return v.is(v.object({ version: v.literal(VERSION) }), value);
}

export function batchLike({ brokering, collection, maxFailures, packing, packCores }: Batch): Batch {
  return { brokering, collection, maxFailures, packing, packCores };
}

export async function storeBatch(
  { repository, owner, charge }: Call,
  campaign: string,
  id: string,
  batch: Batch,
): Promise<void> {
  const key = prefixOf(owner, campaign) + id;
  await charge?.(owner, JSON.stringify(batch).length);
  const [stored] = await repository.documents(key);
  await repository.putDocument(key, { ...batch, version: VERSION }, stored?.version ?? 0);
}

/** Removes the batches of campaigns that have been forgotten. It does so at most once a day, however often it is called. */
export async function sweepBatches(call: Call): Promise<void> {
  const { repository, owner } = call;
  const stamp = SWEEPS + JSON.stringify(owner);
  const [{ value: sweptAt, version } = { value: 0, version: 0 }] = await repository.documents(stamp);
  if (
    !repository.summaries ||
    call.now() - Number(sweptAt) < DAY ||
    !(await repository.putDocument(stamp, call.now(), version))
  )
    return;
  const remembered = await talliesOf(call);
  for (const { key, version } of await repository.documents(prefixOf(owner))) {
    const [campaign = "", id = ""] = key.slice(prefixOf(owner).length).split("/");
    // A batch is stored a moment before its tasks are.
    if (!remembered.has(campaign) && call.now() - timeOfBatch(id) > DAY)
      await repository.putDocument(key, undefined, version);
  }
}

export async function removeBatches({ repository, owner }: Call, campaign: string): Promise<void> {
  for (const { key, version } of await repository.documents(prefixOf(owner, campaign)))
    await repository.putDocument(key, undefined, version);
}
