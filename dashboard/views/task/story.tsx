import type { TaskSummary } from "../../../src/model/campaign.ts";
import { formatDuration } from "../../../src/model/format.ts";
import type { Attempt, Task } from "../../../src/model/task.ts";
import { formatAmounts } from "../../../src/model/usage.ts";
import { explainCause, placeOf, sentence } from "../../lib/format.ts";
import { toneOf } from "../../lib/states.ts";
import { Age } from "../../parts/basics.tsx";
import { Explanation } from "../../parts/decision.tsx";

const HEADINGS = {
  place: "Why it went there",
  move: "Why it moved",
  hold: "Why it is held",
  reject: "Why no site took it",
};

/** Why the task is as it is. The other parts of its story leave that out, so that it is said once. */
export function Ending({
  summary: { state, cause },
  task,
  pause,
}: {
  summary: TaskSummary;
  task?: Task;
  pause?: string;
}) {
  const reason = pause
    ? `it is not sent while its campaign is paused: ${pause}`
    : ((cause?.startsWith("exit code") ? `the program ended with ${explainCause(cause)}` : task?.reason) ?? cause);
  if (!reason) return null;
  return (
    <p class="callout" data-tone={toneOf(state)}>
      {sentence(reason)}
    </p>
  );
}

export function Attempts({ task }: { task: Task }) {
  const { attempts, reason = "" } = task;
  if (attempts.length === 0) return null;
  const isTold = (attempt: Attempt): boolean => attempt === attempts.at(-1) && reason.includes(attempt.endReason ?? "");
  return (
    <section>
      <h3>Attempts</h3>
      <ol class="attempts">
        {attempts.map((attempt, index) => (
          <li key={attempt.submittedAt}>
            <p class="spread">
              <b>
                {attempt.segment && `Segment ${attempt.segment} at `}
                {placeOf(attempt)}
              </b>
              <span class="muted">
                <Age at={attempt.submittedAt} />
              </span>
            </p>
            <Line label="Sent:" text={withoutLead(attempt.reason, attempts[index - 1]?.endReason)} />
            <Line label="Site says:" text={newsOf(attempt)} />
            <Line label="Used:" text={usageOf(attempt)} />
            <Line
              label="Ended:"
              text={
                isTold(attempt)
                  ? undefined
                  : attempt.endReason && explainCause(attempt.endReason, attempt.status?.exitCode)
              }
            />
            <code class="muted">{attempt.uri}</code>
          </li>
        ))}
      </ol>
    </section>
  );
}

function Line({ label, text }: { label: string; text?: string }) {
  return text ? (
    <p>
      <span class="muted">{label}</span> {text}
    </p>
  ) : null;
}

/** An attempt's reason may repeat how the one before it ended. */
function withoutLead(reason: string, lead?: string): string {
  return lead?.includes(reason) ? "" : reason.replace(`${lead}; `, "");
}

/** A live job's state. Of one that has ended, only the errors that its ending does not already quote. */
function newsOf({ status, endedAt, endReason = "" }: Attempt): string {
  const errors = status?.errors?.filter((error) => !endReason.includes(error)) ?? [];
  return [...(status && endedAt === undefined ? [status.state] : []), ...errors].join("; ");
}

/** The figures of a running job are stored only when its state changes. */
function usageOf({ status, endedAt, asked = {} }: Attempt): string {
  if (endedAt === undefined) return "";
  const { usedWallSeconds, usedCpuSeconds, usedMemoryMb } = status ?? {};
  const { cores = 1, wallSeconds, memoryMb } = asked;
  const used = formatAmounts({ wallSeconds: usedWallSeconds, memoryMb: usedMemoryMb });
  const wanted = formatAmounts({ wallSeconds, memoryMb: memoryMb && memoryMb * cores });
  const cpu = usedCpuSeconds === undefined ? "" : `, with ${formatDuration(usedCpuSeconds)} of CPU time`;
  return used && `${used}${cpu}${wanted && `; it asked for ${wanted}`}`;
}

export function LatestDecision({ task: { decision, state, reason, attempts } }: { task: Task }) {
  // Why a task was held is of no interest once it has left that state without another decision.
  if (!decision || (decision.action === "hold" && state !== "held")) return null;
  const isTold = [reason, attempts.at(-1)?.reason].some((text) => text?.includes(decision.reason ?? ""));
  return (
    <section>
      <h3>{HEADINGS[decision.action]}</h3>
      <Explanation decision={isTold ? { ...decision, reason: undefined } : decision} />
    </section>
  );
}
