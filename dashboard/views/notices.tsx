import { useEffect } from "preact/hooks";
import type { BulkAction } from "../../src/serve/api/bulk-actions.ts";
import type { ReplyOf } from "../../src/serve/api/operations.ts";
import { formatAmount, formatClock, formatNumber, sentence } from "../lib/format.ts";
import { noteOn, notes } from "../lib/notes.ts";
import { PATIENCE_MS, refreshAll, usePolled } from "../lib/polling.ts";
import { ask, outage } from "../lib/service.ts";
import { Gauge, useNow } from "../parts/basics.tsx";

type Bulk = ReplyOf<"startBulk">["bulk"];

const BEAT_MS = 1000;
const SUCCESS_SHOWN_SECONDS = 8;
const VERBS: Record<BulkAction, readonly [doing: string, done: string]> = {
  cancel: ["Cancelling", "Cancelled"],
  rerun: ["Resubmitting", "Resubmitted"],
  pin: ["Pinning", "Pinned"],
  unpin: ["Unpinning", "Unpinned"],
  clean: ["Cleaning", "Cleaned"],
};

/** Follows the bulk actions. That costs the service nothing, so it is also the test of whether it answers. */
export function useHeartbeat(): readonly Bulk[] {
  async function beat(stop: AbortSignal): Promise<readonly Bulk[]> {
    const { bulks } = await ask("GET /bulk", {}, { signal: AbortSignal.any([stop, AbortSignal.timeout(PATIENCE_MS)]) });
    if (outage.value) {
      outage.value = undefined;
      refreshAll();
    }
    return bulks;
  }
  const { data: bulks = [] } = usePolled(beat, "", BEAT_MS);
  const ended = bulks.flatMap(({ id, endedAt }) => (endedAt ? id : [])).join();
  useEffect(() => void (ended && refreshAll()), [ended]);
  return bulks;
}

export function Notices({ bulks }: { bulks: readonly Bulk[] }) {
  const time = useNow();
  const isShown = ({ id, failed, endedAt = time }: Bulk): boolean =>
    !notes.value[id]?.isHidden && (failed > 0 || time - endedAt < SUCCESS_SHOWN_SECONDS);
  const since = outage.value?.since;
  return (
    <>
      <p class="outage" role="alert">
        {outage.value && <b>The service does not answer. </b>}
        {since !== undefined && `What you see is from ${formatClock(since, true)}, and may be out of date. `}
        {outage.value && "The page keeps trying."}
      </p>
      <div class="toasts" role="status" aria-label="Actions">
        {bulks.filter(isShown).map((bulk) => (
          <Toast key={bulk.id} {...bulk} />
        ))}
      </div>
    </>
  );
}

function Toast({ id, action, campaign, total, done, passedOver, failed, problems, endedAt }: Bulk) {
  const [doing, did] = VERBS[action];
  const tasks = notes.value[id]?.name ?? formatAmount(total, "task") + (campaign ? ` of ${campaign}` : "");
  const succeeded = total - passedOver - failed;
  return (
    <div class="toast">
      <p class="spread">
        <b>
          {endedAt
            ? `${did} ${succeeded < total ? `${formatNumber(succeeded)} of ` : ""}${tasks}.`
            : `${doing} ${tasks}…`}
        </b>
        <button type="button" class="link" onClick={() => noteOn(id, { isHidden: true })}>
          Hide
        </button>
      </p>
      {!endedAt && <Gauge fraction={done / total} tone="busy" />}
      {passedOver > 0 && <p class="muted">{formatAmount(passedOver, "task")} had changed state in the meantime.</p>}
      {problems.map(({ message, count }) => (
        <p key={message} class="bad">
          {total > 1 && `${formatAmount(count, "task")}: `}
          {sentence(message)}
        </p>
      ))}
    </div>
  );
}
