import { useState } from "preact/hooks";
import type { StateCounts } from "../../../src/model/campaign.ts";
import { idsOf, TASK_STATES, type TaskState } from "../../../src/model/task.ts";
import { MINUTE } from "../../../src/model/time.ts";
import { BULK_ACTIONS, type BulkAction } from "../../../src/serve/api/bulk-actions.ts";
import type { RequestOf } from "../../../src/serve/api/operations.ts";
import { useAttempt } from "../../lib/attempt.ts";
import { formatAmount } from "../../lib/format.ts";
import { submitting, textIn } from "../../lib/forms.ts";
import { allMatching, MOST_LISTED } from "../../lib/matching.ts";
import { noteOn } from "../../lib/notes.ts";
import { LONG_REST_MS, PATIENCE_MS, refreshAll, usePolled } from "../../lib/polling.ts";
import { ask, download } from "../../lib/service.ts";
import { countIn, STAGES } from "../../lib/states.ts";
import { DialogButtons, Problem } from "../../parts/basics.tsx";
import { Dialog } from "../../parts/dialog.tsx";

export type TaskFilter = RequestOf<"summaryCounts">;

interface Props {
  /** Says which tasks the buttons concern. */
  readonly label: string;
  readonly tasks: TaskFilter;
  /** Of those tasks, without the ones that have been cleaned. */
  readonly counts: StateCounts;
  /** Where it is one task: its name, and whether it is pinned. */
  readonly one?: { readonly name: string; readonly isPinned?: boolean };
  readonly only?: BulkAction;
  /** Tasks that the user has cancelled are run again only if none has failed. */
  readonly sparesCancelled?: boolean;
  readonly onStarted?: () => void;
}

const WORDS: Record<BulkAction, { label: string; question(what: string): string; effect: string; isGrave?: true }> = {
  rerun: {
    label: "Run again",
    question: (what) => `Run ${what} again?`,
    effect: "The same description and inputs are sent again. The files of the earlier run are removed from its site.",
  },
  pin: {
    label: "Pin",
    question: (what) => `Pin ${what}?`,
    effect: "A pinned task is not moved, nor retried at another site.",
  },
  unpin: {
    label: "Unpin",
    question: (what) => `Unpin ${what}?`,
    effect: "The agent may then move and retry as usual.",
  },
  cancel: {
    label: "Cancel",
    question: (what) => `Cancel ${what}?`,
    effect: "Jobs at sites are stopped, and the rest are not sent. Tasks that have ended stay as they are.",
    isGrave: true,
  },
  clean: {
    label: "Clean",
    question: (what) => `Clean ${what}?`,
    effect: "The results are deleted from the sites for good, so download them first.",
    isGrave: true,
  },
};

/** The states of tasks that may have left files at a site. */
const WITH_FILES = ["finished", "failed", "cancelled"] as const;

export function uncleaned({ counts, cleaned }: { counts: StateCounts; cleaned: StateCounts }): StateCounts {
  return Object.fromEntries(TASK_STATES.map((state) => [state, (counts[state] ?? 0) - (cleaned[state] ?? 0)]));
}

/** A button for each action that applies to any of the tasks. */
export function Actions(props: Props) {
  const { label, tasks, counts, one, only, sparesCancelled } = props;
  const [asked, setAsked] = useState<BulkAction>();
  const saving = useAttempt();

  const isSparing = (action: BulkAction) =>
    action === "rerun" && sparesCancelled && countIn(counts, STAGES.failed.states) > 0;
  const statesFor = (action: BulkAction) =>
    among(tasks, isSparing(action) ? STAGES.failed.states : BULK_ACTIONS[action]);
  const needless = one && (one.isPinned ? "pin" : "unpin");
  const offered = (Object.keys(WORDS) as BulkAction[]).filter(
    (action) => action === (only ?? action) && action !== needless && countIn(counts, statesFor(action)) > 0,
  );
  const save = () => download("archive", tasks, AbortSignal.timeout(PATIENCE_MS));

  return (
    <fieldset class="actions" aria-label={label}>
      {!only && countIn(counts, among(tasks, WITH_FILES)) > 0 && (
        <button type="button" onClick={() => saving.run(save)}>
          Download
        </button>
      )}
      {offered.map((action) => (
        <button
          key={action}
          type="button"
          class={WORDS[action].isGrave && "danger"}
          aria-haspopup="dialog"
          onClick={() => setAsked(action)}
        >
          {isSparing(action) ? "Run failed again" : WORDS[action].label}
        </button>
      ))}
      <Problem>{saving.problem}</Problem>
      {asked && <Question {...props} action={asked} states={statesFor(asked)} onClose={() => setAsked(undefined)} />}
    </fieldset>
  );
}

function among({ states: wanted }: TaskFilter, states: readonly TaskState[]): TaskState[] {
  return states.filter((state) => wanted?.includes(state) ?? true);
}

interface QuestionProps extends Props {
  readonly action: BulkAction;
  readonly states: readonly TaskState[];
  readonly onClose: () => void;
}

function Question({ action, states, tasks, counts, one, onStarted, onClose }: QuestionProps) {
  const attempt = useAttempt();
  const { label, question, effect, isGrave } = WORDS[action];
  // What the user has read must not change under their hand.
  const [agreed] = useState(states);
  const { amount, ids } = useTaken(action, { ...tasks, states: agreed }, countIn(counts, agreed));
  const title = question(one?.name ?? amount + (tasks.campaign ? ` of ${tasks.campaign}` : ""));

  async function start(fields: FormData): Promise<void> {
    const request = {
      action,
      tasks: { ...tasks, ...(ids && { ids }), states: agreed },
      options: rerunOptionsIn(fields),
    };
    const { bulk } = await ask("POST /bulk", request, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (one) noteOn(bulk.id, { name: one.name });
    onClose();
    onStarted?.();
    refreshAll();
  }

  return (
    <Dialog kind="question" label={title} onDismiss={onClose}>
      <form class="form" onSubmit={submitting((fields) => attempt.run(() => start(fields)))}>
        <h2>{title}</h2>
        <p class="muted">{effect}</p>
        {action === "rerun" && <RerunOptions />}
        <Problem>{attempt.problem}</Problem>
        <DialogButtons isBusy={attempt.isBusy} isGrave={isGrave} onClose={onClose}>
          {label.replace(/^\w+/, (verb) => `${verb} ${one ? "the task" : amount}`)}
        </DialogButtons>
      </form>
    </Dialog>
  );
}

/** Counts by state do not tell how many are pinned, so for pinning the tasks are listed. */
function useTaken(action: BulkAction, tasks: TaskFilter, count: number): { amount: string; ids?: string[] } {
  const isOfPins = action === "pin" || action === "unpin";
  const { data } = usePolled(
    async (signal) => (isOfPins && count <= MOST_LISTED ? allMatching(tasks, signal) : undefined),
    "",
    LONG_REST_MS,
  );
  const ids = data && idsOf(data.filter(({ isPinned = false }) => isPinned === (action === "unpin")));
  return { amount: `${isOfPins && !ids ? "up to " : ""}${formatAmount(ids?.length ?? count, "task")}`, ids };
}

function RerunOptions() {
  return (
    <>
      <div class="columns">
        <label class="field">
          Wall time, in minutes
          <input name="minutes" type="number" min={1} placeholder="As before" />
        </label>
        <label class="field">
          Memory, in MB a core
          <input name="memory" type="number" min={1} placeholder="As before" />
        </label>
      </div>
      <label class="choice">
        <input name="elsewhere" type="checkbox" /> At another site than last time
      </label>
    </>
  );
}

function rerunOptionsIn(fields: FormData): RequestOf<"startBulk">["options"] {
  const [minutes, memoryMb] = ["minutes", "memory"].map((name) => Number(textIn(fields, name)) || undefined);
  return {
    wallSeconds: minutes && minutes * MINUTE,
    memoryMb,
    where: fields.has("elsewhere") ? "other-site" : undefined,
  };
}
