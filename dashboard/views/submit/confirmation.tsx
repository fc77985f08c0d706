import { shellWord } from "../../../src/io/text/shell.ts";
import type { Job } from "../../../src/model/job.ts";
import { go } from "../../lib/address.ts";
import { useAttempt } from "../../lib/attempt.ts";
import { formatAmount } from "../../lib/format.ts";
import { submitting } from "../../lib/forms.ts";
import { ask } from "../../lib/service.ts";
import { DialogButtons, Problem, Warnings } from "../../parts/basics.tsx";
import { Dialog } from "../../parts/dialog.tsx";
import { type Checked, upload } from "./request.ts";

interface Props extends Checked {
  readonly idempotencyKey: string;
  readonly onSubmitted: () => void;
  readonly onClose: () => void;
}

export function Confirmation({ request, files, reading, earlierTasks, idempotencyKey, onSubmitted, onClose }: Props) {
  const attempt = useAttempt();
  const { count, jobs, warnings } = reading;
  const action =
    earlierTasks > 0
      ? `Add ${formatAmount(count, "task")} to ${request.campaign}`
      : `Submit ${formatAmount(count, "task")}`;

  async function submit(): Promise<void> {
    const headers = { "idempotency-key": idempotencyKey };
    const { tasks } = await ask("POST /tasks", { ...request, files: await upload(files) }, { headers });
    onSubmitted();
    go({ campaign: tasks[0]?.campaign });
  }

  return (
    <Dialog kind="question" label={`${action}?`} onDismiss={onClose}>
      <form class="form" onSubmit={submitting(() => attempt.run(submit))}>
        <h2>{action}?</h2>
        {earlierTasks > 0 && (
          <p class="callout" data-tone="warning">
            A campaign of that name has {formatAmount(earlierTasks, "task")} already. For a new one, go back and give
            another name.
          </p>
        )}
        <Warnings of={warnings} />
        <p class="muted">{jobs.length < count ? `The first ${jobs.length} will run:` : "This will run:"}</p>
        <ol class="first-jobs">
          {jobs.map((job, index) => (
            <FirstJob key={index} {...job} />
          ))}
        </ol>
        <Problem>{attempt.problem}</Problem>
        <DialogButtons isBusy={attempt.isBusy} onClose={onClose}>
          {attempt.isBusy ? "Submitting…" : action}
        </DialogButtons>
      </form>
    </Dialog>
  );
}

function FirstJob({ name, executable, arguments: words, outputs }: Job) {
  return (
    <li>
      {name && <b>{name}</b>}
      <code>{[executable ?? [], words].flat().map(shellWord).join(" ")}</code>
      <small>{outputs.length > 0 ? `Keeps ${outputs.map((output) => output.name).join(", ")}` : "Keeps no file"}</small>
    </li>
  );
}
