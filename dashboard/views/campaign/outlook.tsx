import type { Campaign } from "../../../src/model/campaign.ts";
import { formatClock, formatRoughly } from "../../lib/format.ts";
import { now } from "../../lib/service.ts";
import { countIn, STAGES } from "../../lib/states.ts";
import { Badge } from "../../parts/basics.tsx";

export function Standing({ campaign: { endedAt, paused, counts } }: { campaign: Campaign }) {
  if (paused) return <Badge tone="warning">paused</Badge>;
  if (endedAt === undefined)
    return counts.running ? <Badge tone="busy">running</Badge> : <Badge tone="warning">waiting</Badge>;
  if (countIn(counts, STAGES.failed.states) > 0) return <Badge tone="bad">ended with failures</Badge>;
  return counts.cancelled ? <Badge tone="plain">cancelled</Badge> : <Badge tone="good">finished</Badge>;
}

/** Rounded down, so that only a whole campaign has 100. */
export function percentFinished({ counts: { finished = 0 }, total }: Campaign): string {
  return `${Math.floor((100 * finished) / total)}%`;
}

export function outlookOf({ createdAt, endedAt, paused, secondsLeft }: Campaign): { headline: string; detail: string } {
  if (endedAt !== undefined) {
    return { headline: `Took ${formatRoughly(endedAt - createdAt)}`, detail: `ended at ${formatClock(endedAt)}` };
  }
  if (paused) return { headline: "Paused", detail: "no more tasks are sent" };
  if (secondsLeft === undefined) return { headline: "Time left not known", detail: "until a task has finished" };
  return {
    headline: `About ${formatRoughly(secondsLeft)} left`,
    detail: `should end at ${formatClock(now() + secondsLeft)}`,
  };
}
