import { signal } from "@preact/signals";
import type { ComponentChildren, HTMLAttributes } from "preact";
import { useId } from "preact/hooks";
import type { StateCounts } from "../../src/model/campaign.ts";
import type { Warning } from "../../src/model/errors.ts";
import { type Address, go, hrefOf } from "../lib/address.ts";
import { describeError, formatClock, formatNumber, formatRoughly } from "../lib/format.ts";
import type { Polled } from "../lib/polling.ts";
import { now, outage } from "../lib/service.ts";
import { stagesIn, type Tone } from "../lib/states.ts";

interface Parent {
  readonly children?: ComponentChildren;
}

/** Ages go on growing while the service is silent. */
const seconds = signal(0);
setInterval(() => document.hidden || seconds.value++, 1000);

/** The time now, for a component that should be drawn again as it passes. */
export function useNow(): number {
  void seconds.value;
  return now();
}

export function Link({ to, ...attributes }: { to: Address } & Omit<HTMLAttributes<HTMLAnchorElement>, "role">) {
  function follow(event: MouseEvent): void {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(to);
  }
  return <a {...attributes} href={hrefOf(to)} onClick={follow} />;
}

export function Badge({ tone, children }: Parent & { tone: Tone }) {
  return (
    <span class="badge" data-tone={tone}>
      {children}
    </span>
  );
}

export function Age({ at }: { at: number }) {
  const date = new Date(at * 1000);
  return (
    <time dateTime={date.toJSON() ?? undefined} title={date.toLocaleString()}>
      {formatRoughly(useNow() - at)} ago
    </time>
  );
}

/** The caption says it all, so a screen reader skips the bar. */
export function Gauge({ fraction, tone, children }: Parent & { fraction: number; tone: Tone }) {
  return (
    <span class="gauge">
      <span class="bar" aria-hidden="true">
        <span data-tone={tone} style={{ width: `${100 * fraction}%` }} />
      </span>
      {children}
    </span>
  );
}

export function StateBar({ counts }: { counts: StateCounts }) {
  return (
    <span class="bar" aria-hidden="true">
      {stagesIn(counts).map(({ name, tone, count }) => (
        <span key={name} class="share" data-tone={tone} style={{ flexGrow: count }} />
      ))}
    </span>
  );
}

export function Legend({ items }: { items: readonly { name: string; tone: Tone; count: number }[] }) {
  return (
    <ul class="legend">
      {items.map(({ name, tone, count }) => (
        <li key={name} data-tone={tone}>
          <b>{formatNumber(count)}</b> {name}
        </li>
      ))}
    </ul>
  );
}

export function Panel({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }) {
  const id = useId();
  return (
    <section class="panel" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** It stays in the page while empty, as screen readers announce changes only in regions that they know. */
export function Problem({ children }: Parent) {
  return (
    <p class="problem" role="alert">
      {children}
    </p>
  );
}

interface DialogButtonsProps extends Parent {
  readonly isBusy: boolean;
  readonly isGrave?: boolean;
  onClose(): void;
}

/** The children label the button that submits the dialog's form. */
export function DialogButtons({ isBusy, isGrave, onClose, children }: DialogButtonsProps) {
  return (
    <div class="actions">
      <button type="button" onClick={onClose}>
        Go back
      </button>
      <button type="submit" class={isGrave ? "primary danger" : "primary"} aria-disabled={isBusy}>
        {children}
      </button>
    </div>
  );
}

/** Says that one part of the page is behind. While the whole service is silent, the banner says it for all. */
export function Staleness({ of: { error, loadedAt } }: { of: Polled<unknown> }) {
  if (!error || outage.value) return <Problem />;
  const age = loadedAt === undefined ? "" : ` What you see here is from ${formatClock(loadedAt, true)}.`;
  return <Problem>{describeError(error) + age}</Problem>;
}

export function Warnings({ of: warnings = [] }: { of?: readonly Warning[] }) {
  return (
    <>
      {warnings.map(describeError).map((text) => (
        <p key={text} class="callout" data-tone="warning">
          {text}
        </p>
      ))}
    </>
  );
}
