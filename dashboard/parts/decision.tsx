import { sumOf } from "../../src/model/collections.ts";
import type { Decision, RankedTarget } from "../../src/model/decision.ts";
import { formatDuration } from "../../src/model/format.ts";
import { formatAmount, formatNumber, placeOf, sentence } from "../lib/format.ts";
import { Age, Badge } from "./basics.tsx";

const UNFOLDED = 6;
const MOST_LISTED = 200;

/** The place that a decision sends its job to, if any. */
export function destinationOf({ action, ranked: [best] }: Decision): string | undefined {
  return best && (action === "place" || action === "move") ? placeOf(best) : undefined;
}

/** Who decided, on what estimate, what it foresaw at each queue, and which could not take the job. */
export function Explanation({ decision }: { decision: Decision }) {
  const { policy, at, reason, estimate, alternative, ranked, passedOver = [] } = decision;
  const scored = [...ranked, ...passedOver].slice(0, MOST_LISTED);
  const chosen = destinationOf(decision);
  const isOutscored = passedOver.some(({ score }) => chosen && ranked[0] && score > ranked[0].score);
  return (
    <div class="explanation">
      <p class="muted">
        Decided by {policy.name} <code title={`SHA-256 of the script: ${policy.hash}`}>{policy.hash.slice(0, 8)}</code>,{" "}
        <Age at={at} />
      </p>
      {reason && <p>{sentence(reason)}</p>}
      {alternative !== undefined && <p>The description's alternative {alternative + 1} was used.</p>}
      {estimate && (
        <p>
          Expected to run {formatDuration(estimate.seconds)} at speed 1, from {estimate.source}.
        </p>
      )}
      {scored.length > 0 && <Ranking targets={scored.slice(0, UNFOLDED)} chosen={chosen} />}
      {scored.length > UNFOLDED && (
        <details>
          <summary>{formatAmount(scored.length - UNFOLDED, "more queue")}</summary>
          <Ranking targets={scored.slice(UNFOLDED)} />
        </details>
      )}
      {isOutscored && (
        <p class="muted">
          The policy offers a job only to queues that it would send one to now, so another may have a better score.
        </p>
      )}
      <Sources targets={scored.slice(0, UNFOLDED)} />
      <Rejections decision={decision} />
    </div>
  );
}

function Ranking({ targets, chosen }: { targets: readonly RankedTarget[]; chosen?: string }) {
  const names = [...new Set(targets.flatMap(({ components = {} }) => Object.keys(components)))];
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <div class="scrolling" tabIndex={0}>
      <table class="ranking" aria-label="Ranking">
        <thead>
          <tr>
            <th scope="col">Queue</th>
            {[...names.map(labelOf), "score"].map((label) => (
              <th key={label} scope="col" class="number">
                {label}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {targets.map((target) => (
            <tr key={placeOf(target)}>
              <th scope="row">
                {placeOf(target)} {placeOf(target) === chosen && <Badge tone="good">chosen</Badge>}
              </th>
              {names.map((name) => (
                <td key={name} class="number">
                  {formatComponent(name, target.components?.[name])}
                </td>
              ))}
              <td class="number muted" title={String(target.score)}>
                {formatNumber(target.score)}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** `freeSlots` reads as `free slots`, and `waitSeconds` as `wait`, as its figures have their unit. */
function labelOf(component: string): string {
  return component
    .replace(/(?<=.)Seconds$/, "")
    .replace(/(?<=[a-z])[A-Z](?=[a-z])/g, (first) => ` ${first.toLowerCase()}`);
}

function formatComponent(name: string, value?: number): string {
  return name.endsWith("Seconds") && value !== undefined && value >= 0 ? formatDuration(value) : formatNumber(value);
}

function Sources({ targets }: { targets: readonly RankedTarget[] }) {
  const sourced = targets.filter(({ sources }) => sources);
  if (sourced.length === 0) return null;
  return (
    <details>
      <summary>Where the predictions come from</summary>
      <ul>
        {sourced.map((target) => (
          <li key={placeOf(target)}>
            <b>{placeOf(target)}</b>
            {Object.entries(target.sources ?? {}).map(([name, source]) => (
              <p key={name} class="muted">
                {labelOf(name)}: {source}
              </p>
            ))}
          </li>
        ))}
      </ul>
    </details>
  );
}

function Rejections({ decision: { rejected, rejectedCounts, passedOver } }: { decision: Decision }) {
  // Where the policy has figures for the queues that it passed over, they stand in the ranking.
  const isRanked = (code: string): boolean => code === "passed-over" && Boolean(passedOver?.length);
  const counts = Object.entries(rejectedCounts).filter(([code]) => !isRanked(code));
  const total = sumOf(counts, ([, count]) => count);
  if (total === 0) return null;
  const listed = rejected.filter(({ code }) => !isRanked(code)).slice(0, MOST_LISTED);
  return (
    <details open={total <= UNFOLDED}>
      <summary>
        {formatAmount(total, "queue")} rejected{" "}
        <span class="muted">{counts.map(([code, count]) => `${code} × ${formatNumber(count)}`).join(", ")}</span>
      </summary>
      <ul>
        {listed.map((target) => (
          <li key={placeOf(target)}>
            <b>{placeOf(target)}</b> <span class="muted">{target.message}</span>
          </li>
        ))}
        {total > listed.length && <li class="muted">{formatNumber(total - listed.length)} more are not listed.</li>}
      </ul>
    </details>
  );
}
