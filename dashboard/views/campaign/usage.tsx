import type { TaskSummary } from "../../../src/model/campaign.ts";
import { maxOf } from "../../../src/model/collections.ts";
import type { Amounts, CampaignUsage } from "../../../src/model/usage.ts";
import { formatAdvice, formatAmounts, formatCoreHours, percentLost } from "../../../src/model/usage.ts";
import { formatAmount } from "../../lib/format.ts";
import { LONG_REST_MS, usePolled } from "../../lib/polling.ts";
import { ask } from "../../lib/service.ts";
import { toneOf } from "../../lib/states.ts";
import { Panel, Staleness } from "../../parts/basics.tsx";

const TASKS_PLOTTED = 200;

export function Usage({ campaign, usage, hasEnded }: { campaign: string; usage: CampaignUsage; hasEnded: boolean }) {
  const polled = usePolled(
    (signal) =>
      ask(
        "GET /summaries",
        { campaign, states: ["finished", "failed"], limit: TASKS_PLOTTED, newestFirst: true },
        { signal },
      ),
    hasEnded,
    LONG_REST_MS,
  );
  const tasks = polled.data?.summaries ?? [];
  const { coreSeconds, sites, unmeasured } = usage;
  const advice = formatAdvice(usage);
  return (
    <Panel title="Usage">
      <Staleness of={polled} />
      <div class="usage">
        <div>
          <p class="headlines">
            <span>
              <b>{formatCoreHours(coreSeconds)}</b> core-hours
            </span>
          </p>
          <ul class="muted">
            {Object.entries(sites).map(([site, seconds]) => (
              <li key={site}>
                {formatCoreHours(seconds)} at {site}
              </li>
            ))}
          </ul>
          {percentLost(usage) > 0 && <p>{percentLost(usage)}% were lost to failures, moves and cancellations.</p>}
          {unmeasured && (
            <p class="muted">That leaves out {formatAmount(unmeasured, "run")} whose time no site told.</p>
          )}
          {advice && <p>Of the runs that ended well: {advice}.</p>}
        </div>
        <UsedAgainstAsked title="Time" amount="wallSeconds" tasks={tasks} />
        <UsedAgainstAsked title="Memory" amount="memoryMb" tasks={tasks} />
      </div>
    </Panel>
  );
}

interface PlotProps {
  readonly title: string;
  readonly amount: keyof Amounts;
  readonly tasks: readonly TaskSummary[];
}

/** A bar for each task, from the one that used least, in front of what it asked for. */
function UsedAgainstAsked({ title, amount, tasks }: PlotProps) {
  const bars = tasks
    .flatMap(({ id, state, usage }) => {
      const used = usage?.largest[amount];
      return used === undefined ? [] : { id, state, used, asked: usage?.asked[amount] ?? 0 };
    })
    .sort((a, b) => a.used - b.used);
  if (bars.length === 0) return null;
  const [mostUsed, mostAsked] = [maxOf(bars, ({ used }) => used), maxOf(bars, ({ asked }) => asked)];
  const top = Math.max(mostUsed, mostAsked) || 1;
  const format = (figure: number): string => formatAmounts({ [amount]: figure });
  const label = `${title} of ${formatAmount(bars.length, "task")}: up to ${format(mostUsed)} used`;
  const column = (index: number, figure: number) => ({
    x: index + 0.08,
    width: 0.84,
    y: 1 - figure / top,
    height: figure / top,
  });
  return (
    <figure>
      <figcaption class="spread">
        <b>{title}</b> <span class="muted">{formatAmount(bars.length, "task")}, least first</span>
      </figcaption>
      <svg role="img" aria-label={label} viewBox={`0 0 ${bars.length} 1`} preserveAspectRatio="none">
        {bars.map(({ id, state, used, asked }, index) => (
          <g key={id}>
            <rect class="asked" {...column(index, asked)} />
            <rect data-tone={toneOf(state)} {...column(index, Math.max(used, top / 100))} />
          </g>
        ))}
      </svg>
      <ul class="legend">
        <li data-tone="good">used up to {format(mostUsed)}</li>
        {mostAsked > 0 && <li class="asked">asked up to {format(mostAsked)}</li>}
        {bars.some(({ state }) => state === "failed") && <li data-tone="bad">failed</li>}
      </ul>
    </figure>
  );
}
