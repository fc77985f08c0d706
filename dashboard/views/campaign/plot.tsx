import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Campaign, ProgressPoint } from "../../../src/model/campaign.ts";
import { sumOf } from "../../../src/model/collections.ts";
import { DAY, HOUR, MINUTE } from "../../../src/model/time.ts";
import { formatClock, formatNumber } from "../../lib/format.ts";
import { STAGES } from "../../lib/states.ts";
import { Legend } from "../../parts/basics.tsx";

/** From the bottom. */
const LAYERS = ["finished", "failed", "cancelled", "running"] as const;
const MARGIN = { top: 10, right: 14, bottom: 24 };
const DIGIT_WIDTH = 8;
const TIME_LABEL_WIDTH = 100;
const TIME_STEPS = [1, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit));
const LONG_TIME_STEPS = [HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY];
/** A far end would squeeze what has happened into a corner. */
const MOST_FORECAST_PER_PAST = 2;

/** Drawn in pixels, so that its text is as large on a phone as anywhere. */
export function Plot({ campaign, points }: { campaign: Campaign; points: readonly ProgressPoint[] }) {
  const [frame, { width, height }] = useSize();
  const [pointedAt, setPointedAt] = useState<number>();
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last) return null;

  const secondsLeft = campaign.paused ? 0 : (campaign.secondsLeft ?? 0);
  const ahead = Math.min(secondsLeft, MOST_FORECAST_PER_PAST * (last.at - first.at));
  const span = Math.max(1, last.at + ahead - first.at);
  const left = DIGIT_WIDTH * (formatNumber(last.total).length + 1);
  const innerWidth = width - left - MARGIN.right;
  const x = (at: number): number => left + (innerWidth * (at - first.at)) / span;
  const y = (count: number): number => MARGIN.top + (height - MARGIN.top - MARGIN.bottom) * (1 - count / last.total);
  const line = (countOf: (point: ProgressPoint) => number): string[] =>
    points.map((point) => `${x(point.at)},${y(countOf(point))}`);
  const top = (layers: number): string[] => line((point) => sumOf(LAYERS.slice(0, layers), (layer) => point[layer]));
  const ended = last.finished + last.failed + last.cancelled;
  const shown = points.findLast(({ at }) => at <= (pointedAt ?? last.at)) ?? first;
  const timeStep = timeStepFor(span / Math.max(2, innerWidth / TIME_LABEL_WIDTH));

  return (
    <figure class="plot">
      <div ref={frame}>
        <svg
          role="img"
          aria-label={`From ${formatClock(first.at)} to ${formatClock(last.at)}, ${formatNumber(ended)} of ${formatNumber(last.total)} tasks ended.`}
          onPointerMove={({ offsetX }) => setPointedAt(first.at + (span * (offsetX - left)) / innerWidth)}
          onPointerLeave={() => setPointedAt(undefined)}
        >
          {multiplesOf(countStepFor(last.total / 5), 0, last.total).map((count) => (
            <g key={count}>
              <line class="rule" x1={left} x2={left + innerWidth} y1={y(count)} y2={y(count)} />
              <text x={left - DIGIT_WIDTH} y={y(count) + 4} text-anchor="end">
                {formatNumber(count)}
              </text>
            </g>
          ))}
          {timeTicks(timeStep, first.at + span * 0.04, first.at + span * 0.94).map((at) => (
            <text key={at} x={x(at)} y={height - 6} text-anchor="middle">
              {formatClock(at, timeStep < MINUTE)}
            </text>
          ))}
          {LAYERS.map((layer, index) => (
            <polygon
              key={layer}
              data-tone={STAGES[layer].tone}
              points={[...top(index + 1), ...top(index).reverse()].join(" ")}
            />
          ))}
          <polyline class="total" points={line(({ total }) => total).join(" ")} />
          {ahead > 0 && (
            <line
              class="forecast"
              x1={x(last.at)}
              y1={y(ended)}
              x2={x(last.at + ahead)}
              y2={y(ended + ((last.total - ended) * ahead) / secondsLeft)}
            />
          )}
          {pointedAt !== undefined && (
            <line class="cursor" x1={x(shown.at)} x2={x(shown.at)} y1={y(0)} y2={y(last.total)} />
          )}
        </svg>
      </div>
      <figcaption>
        <span class="muted">At {formatClock(shown.at, true)}</span>
        <Legend
          items={LAYERS.filter((name) => points.some((point) => point[name] > 0)).map((name) => ({
            name,
            tone: STAGES[name].tone,
            count: shown[name],
          }))}
        />
        {ahead > 0 && <span class="muted dashed">forecast</span>}
      </figcaption>
    </figure>
  );
}

function useSize() {
  const ref = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState({ width: 600, height: 200 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setSize(entry.contentRect));
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return [ref, size] as const;
}

/** The next of 1, 2, 5, 10, 20 and so on. */
function countStepFor(least: number): number {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

function timeStepFor(leastSeconds: number): number {
  return (
    [...TIME_STEPS, ...LONG_TIME_STEPS].find((step) => step >= leastSeconds) ?? DAY * countStepFor(leastSeconds / DAY)
  );
}

/** At times that are round by the local clock. */
function timeTicks(step: number, from: number, to: number): number[] {
  const behindSeconds = MINUTE * new Date(from * 1000).getTimezoneOffset();
  return multiplesOf(step, from - behindSeconds, to - behindSeconds).map((at) => at + behindSeconds);
}

function multiplesOf(step: number, from: number, to: number): number[] {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
}
