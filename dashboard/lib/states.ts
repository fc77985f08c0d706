import type { StateCounts } from "../../src/model/campaign.ts";
import { sumOf } from "../../src/model/collections.ts";
import { TASK_STATES, type TaskState } from "../../src/model/task.ts";

export type Tone = "plain" | "faint" | "busy" | "good" | "warning" | "bad";

/** The states as a bar or a plot shows them, from its start. */
export const STAGES = {
  finished: { tone: "good", states: ["finished"] },
  failed: { tone: "bad", states: ["failed", "blocked"] },
  cancelled: { tone: "plain", states: ["cancelled"] },
  running: { tone: "busy", states: ["running"] },
  queued: { tone: "warning", states: ["submitting", "queued", "doubtful"] },
  "not sent": { tone: "faint", states: ["waiting", "held"] },
} as const satisfies Record<string, { tone: Tone; states: readonly TaskState[] }>;

export function toneOf(state: TaskState): Tone {
  return Object.values(STAGES).find(({ states }) => states.some((each) => each === state))?.tone ?? "plain";
}

export function countIn(counts: StateCounts, states: readonly TaskState[] = TASK_STATES): number {
  return sumOf(states, (state) => counts[state] ?? 0);
}

/** The stages that have tasks. */
export function stagesIn(counts: StateCounts): { name: string; tone: Tone; count: number }[] {
  return Object.entries(STAGES)
    .map(([name, { tone, states }]) => ({ name, tone, count: countIn(counts, states) }))
    .filter(({ count }) => count > 0);
}

/** Of a site. Between two jobs it may have none running, and yet be doing its part. */
export function isWorking(counts: StateCounts = {}): boolean {
  return Boolean(counts.running || (counts.finished && countIn(counts, STAGES.queued.states)));
}
