import { type ForgetReport, lossesOf } from "../../model/campaign.ts";
import { chunksOf } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import type { ForgetTerms } from "../../model/requests.ts";
import { idsOf, isFinal, OPEN_STATES } from "../../model/task.ts";
import { MINUTE } from "../../model/time.ts";
import type { Call } from "../call/call.ts";
import { requireSummaries } from "../call/call.ts";
import { removeBatches } from "../campaigns/batches.ts";
import { releaseSnapshots } from "../inputs/spool.ts";
import { label } from "../record/labels.ts";
import type { TaskFilter } from "../record/store/store.ts";
import { cancelRecords } from "./cancel.ts";
import { clean } from "./clean.ts";

/** An ARC site looks at its jobs every three minutes. */
const STOP_PATIENCE_SECONDS = 5 * MINUTE;
const TASKS_PER_STEP = 2_000;

export interface Forgetting extends ForgetTerms {
  wait(ids: readonly string[], signal: AbortSignal): Promise<unknown>;
}

/** The tallies go last, and only with all the tasks, so that whatever is left can be found and forgotten later. */
export async function forget(call: Call, campaign: string, terms: Forgetting): Promise<ForgetReport> {
  const { owner, repository } = call;
  const summaries = requireSummaries(call);
  if (!summaries.drop) throw new BrokerError("unsupported", "this store cannot forget a campaign");
  const summariesNow = () => summaries.find({ owner, campaigns: [campaign], retired: "too" });
  const total = (await summariesNow()).length;
  if (total === 0) throw new BrokerError("not-found", `no campaign is known as ${campaign}`);

  const scope = { owner, labels: [label("campaign", owner, campaign)] };
  const { ids, ...atStake } = await survey(call, scope);
  const report = { total, ...atStake, left: [] };
  if (terms.preview) return report;
  if (!terms.discard && atStake.open + atStake.unfetched > 0) {
    throw new BrokerError("conflict", `${campaign} has ${lossesOf(atStake)}`, {
      suggestion: "fetch the results first, or give discard",
    });
  }

  await stopAll(call, scope, terms);
  const left: ForgetReport["left"][number][] = [];
  for (const some of chunksOf(ids, TASKS_PER_STEP)) {
    const present = idsOf(await repository.find({ ids: some }));
    for (const { task, failure } of await clean(call, present, terms))
      if (failure) left.push({ task: task.id, failure });
  }
  if (left.length > 0) return { ...report, left };
  if (await repository.has(scope)) throw new BrokerError("conflict", `${campaign} has gained tasks meanwhile`);
  await releaseSnapshots(call, await summariesNow());
  await removeBatches(call, campaign);
  await summaries.drop(owner, campaign);
  return report;
}

async function survey({ repository }: Call, scope: TaskFilter) {
  const found = { ids: [] as string[], open: 0, unfetched: 0 };
  for await (const page of repository.pages(scope)) {
    found.ids.push(...idsOf(page));
    found.open += page.filter(({ state }) => !isFinal(state)).length;
    found.unfetched += page.filter(({ state, course }) => state === "finished" && !course.isCopied).length;
  }
  return found;
}

async function stopAll(call: Call, scope: TaskFilter, { wait, force }: Forgetting): Promise<void> {
  const open = { ...scope, states: OPEN_STATES };
  const unheard = await cancelRecords(call, await call.repository.find(open));
  const stopping = idsOf(await call.repository.find(open)).filter((id) => !unheard.has(id));
  if (force || stopping.length === 0) return;
  const patience = AbortSignal.timeout(STOP_PATIENCE_SECONDS * 1000);
  await wait(stopping, AbortSignal.any([patience, call.signal ?? patience])).catch((error) => {
    if (!patience.aborted) throw error;
  });
}
