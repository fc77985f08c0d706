import type { ComponentChildren } from "preact";
import type { StateCounts } from "../../../src/model/campaign.ts";
import { TASK_STATES } from "../../../src/model/task.ts";
import { type Address, address, filtered, go } from "../../lib/address.ts";
import { formatNumber } from "../../lib/format.ts";
import { countIn, toneOf } from "../../lib/states.ts";
import { Link } from "../../parts/basics.tsx";

const ID = "task-filters";

export function focusFilters(): void {
  document.getElementById(ID)?.focus({ preventScroll: true });
}

/** Narrows the campaign's list of tasks to one condition, and leads the eye and the keyboard there. */
export function FilterLink({ only, children }: { only: Address; children: ComponentChildren }) {
  function reveal(): void {
    focusFilters();
    document.activeElement?.closest("section")?.scrollIntoView();
  }
  return (
    <Link to={{ campaign: address.value.campaign, ...only }} onClickCapture={reveal}>
      {children}
    </Link>
  );
}

export function Filters({ counts }: { counts: StateCounts }) {
  const { state: chosen, site, cause } = address.value;
  // A button must not vanish from under the focus.
  const isKept = (state: string): boolean =>
    state === chosen || document.activeElement?.matches(`[value=${state}]`) === true;
  const states = TASK_STATES.filter((state) => counts[state] || isKept(state));
  return (
    <fieldset id={ID} class="chips" aria-label="Filters" tabIndex={-1}>
      {[undefined, ...states].map((state) => (
        <button
          key={state ?? "all"}
          type="button"
          value={state}
          data-tone={state && toneOf(state)}
          aria-pressed={state === chosen}
          onClick={() => go(filtered({ state }))}
        >
          {state ?? "all"} <b>{formatNumber(countIn(counts, state && [state]))}</b>
        </button>
      ))}
      {Object.entries({ site, cause }).map(
        ([name, value]) =>
          value && (
            <button
              key={name}
              type="button"
              class="removable"
              aria-label={`Remove the filter ${name}: ${value}`}
              onClick={() => go(filtered({ [name]: undefined }))}
            >
              {name}: {value}
            </button>
          ),
      )}
    </fieldset>
  );
}
