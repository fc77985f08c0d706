import type { ComponentChildren } from "preact";
import { secondsSoFar, type TaskSummary } from "../../../src/model/campaign.ts";
import { formatDuration } from "../../../src/model/format.ts";
import { hasFiles } from "../../../src/model/task.ts";
import { address, go } from "../../lib/address.ts";
import { nameOf, parametersOf } from "../../lib/format.ts";
import { usePolled } from "../../lib/polling.ts";
import { ask, now } from "../../lib/service.ts";
import { toneOf } from "../../lib/states.ts";
import { Age, Badge, Link, Staleness } from "../../parts/basics.tsx";
import { Dialog } from "../../parts/dialog.tsx";
import { Actions } from "../tasks/actions.tsx";
import { Outputs } from "./outputs.tsx";
import { Attempts, Ending, LatestDecision } from "./story.tsx";
import { readable } from "./text.ts";

export function TaskDrawer({ id, children }: { id: string; children: ComponentChildren }) {
  const polled = usePolled(async (signal) => {
    const [{ summaries }, { tasks }] = await Promise.all([
      ask("GET /summaries", { ids: [id] }, { signal }),
      ask("GET /tasks", { refs: [id], limit: 1 }, { signal }),
    ]);
    const [summary] = summaries;
    if (!summary) throw new Error(`no task is known as ${id}`);
    const { campaign } =
      summary.state === "held" ? await ask("GET /progress", { campaign: summary.campaign }, { signal }) : {};
    return { summary, task: tasks[0], pause: campaign?.paused };
  });
  const { summary, task, pause } = polled.data ?? {};
  const close = (): void => go({ ...address.value, task: undefined, file: undefined });

  return (
    <Dialog kind="drawer" label="Task details" onDismiss={close}>
      <header class="spread">
        <div>
          <h2>{summary ? nameOf(summary) : "Task"}</h2>{" "}
          <span role="status">{summary && <Badge tone={toneOf(summary.state)}>{summary.state}</Badge>}</span>
        </div>
        <button type="button" onClick={close}>
          Close
        </button>
      </header>
      <Staleness of={polled} />
      {summary && (
        <section>
          <Facts {...summary} />
          <Ending summary={summary} task={task} pause={pause} />
          <Actions
            label="This task"
            tasks={{ ids: [id] }}
            counts={task ? { [task.state]: 1 } : {}}
            one={{ name: nameOf(summary), isPinned: summary.isPinned }}
          />
          {task?.state === "running" && !task.uri && (
            <p class="muted">It runs in a pack, so its files can be read once it has ended.</p>
          )}
          {!task && <p class="muted">It has been cleaned away, so its files and its history are gone.</p>}
          {!task && summary.errorTail && <pre class="terminal">{readable(summary.errorTail)}</pre>}
        </section>
      )}
      {task && hasFiles(task) && <Outputs key={task.uri} task={task} />}
      {task && <Attempts task={task} />}
      {task && !pause && <LatestDecision task={task} />}
      {children}
    </Dialog>
  );
}

function Facts(summary: TaskSummary) {
  const { id, row, campaign, createdAt, isPinned, segment } = summary;
  return (
    <p class="muted">
      Row {row} of <Link to={{ campaign }}>{campaign}</Link>, submitted <Age at={createdAt} />
      {isPinned && ", pinned"}
      {segment && `; segment ${segment}, ${formatDuration(secondsSoFar(summary, now()) ?? 0)} so far`} ·{" "}
      <code>{id}</code>
      <code class="parameters">{parametersOf(summary)}</code>
    </p>
  );
}
