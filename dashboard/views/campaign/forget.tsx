import { useState } from "preact/hooks";
import { type ForgetReport, lossesOf } from "../../../src/model/campaign.ts";
import { go } from "../../lib/address.ts";
import { useAttempt } from "../../lib/attempt.ts";
import { formatAmount } from "../../lib/format.ts";
import { submitting } from "../../lib/forms.ts";
import { refreshAll } from "../../lib/polling.ts";
import { ask } from "../../lib/service.ts";
import { DialogButtons, Problem } from "../../parts/basics.tsx";
import { Dialog } from "../../parts/dialog.tsx";

/** What `arcbroker forget` does. */
export function Forget({ campaign }: { campaign: string }) {
  const [report, setReport] = useState<ForgetReport>();
  const attempt = useAttempt();
  const open = async () => setReport(await ask("POST /campaigns/forget", { campaign, preview: true }));
  return (
    <>
      <button type="button" class="danger" aria-haspopup="dialog" onClick={() => attempt.run(open)}>
        Forget…
      </button>
      <Problem>{attempt.problem}</Problem>
      {report && <Question campaign={campaign} report={report} onClose={() => setReport(undefined)} />}
    </>
  );
}

function Question({ campaign, report, onClose }: { campaign: string; report: ForgetReport; onClose: () => void }) {
  const attempt = useAttempt();
  const [isStuck, setStuck] = useState(false);
  const losses = lossesOf(report);
  const title = `Forget ${campaign}?`;

  async function forget(fields: FormData): Promise<void> {
    const request = { campaign, discard: losses !== "", force: fields.has("force") };
    const { left } = await ask("POST /campaigns/forget", request);
    setStuck(left.length > 0);
    if (left.length > 0)
      throw new Error(`${formatAmount(left.length, "task")} could not be removed: ${left[0]?.failure.message}`);
    go({}, true);
    refreshAll();
  }

  return (
    <Dialog kind="question" label={title} onDismiss={onClose}>
      <form class="form" onSubmit={submitting((fields) => attempt.run(() => forget(fields)))}>
        <h2>{title}</h2>
        <p class="muted">Its jobs are stopped, and their files, inputs and counts are deleted for good.</p>
        {losses && (
          <p class="callout" data-tone="warning">
            It has {losses}.
          </p>
        )}
        <p class="muted" role="status">
          {attempt.isBusy && report.open > 0 && "Waiting for the sites to stop its jobs, which may take minutes."}
        </p>
        <Problem>{attempt.problem}</Problem>
        {isStuck && (
          <label class="choice">
            <input name="force" type="checkbox" /> Give them up, although they may still be running
          </label>
        )}
        <DialogButtons isBusy={attempt.isBusy} isGrave onClose={onClose}>
          Forget {formatAmount(report.total, "task")}
        </DialogButtons>
      </form>
    </Dialog>
  );
}
