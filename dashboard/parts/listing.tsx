import { useEffect, useRef } from "preact/hooks";
import { address, filtered, go, pageNumber } from "../lib/address.ts";
import { formatNumber } from "../lib/format.ts";

export const PAGE_SIZE = 25;
const TYPING_PAUSE_MS = 200;

/** Searches as the user types. One search makes one step in the history. */
export function Search({ label }: { label: string }) {
  const { search = "" } = address.value;
  const field = useRef<HTMLInputElement>(null);
  const timer = useRef(0);
  useEffect(() => {
    if (field.current && field.current.value.trim() !== search) field.current.value = search;
    return () => clearTimeout(timer.current);
  }, [search]);

  function find(): void {
    const words = field.current?.value.trim();
    go(filtered({ search: words }), Boolean(words && address.value.search));
  }
  function findSoon(): void {
    clearTimeout(timer.current);
    timer.current = window.setTimeout(find, TYPING_PAUSE_MS);
  }
  return <input ref={field} type="search" aria-label={label} placeholder={label} onInput={findSoon} />;
}

/** How many items come before the page on show. Past the end, that is the last page. */
export function offsetAmong(total: number, page = pageNumber()): number {
  return PAGE_SIZE * Math.max(0, Math.min(page, Math.ceil(total / PAGE_SIZE)) - 1);
}

export function Pager({ total }: { total: number }) {
  if (total <= PAGE_SIZE) return null;
  const offset = offsetAmong(total);
  const [page, last] = [offset / PAGE_SIZE + 1, Math.ceil(total / PAGE_SIZE)];
  const steps = Object.entries({
    First: 1,
    Previous: Math.max(1, page - 1),
    Next: Math.min(last, page + 1),
    Last: last,
  });
  return (
    <nav class="pager" aria-label="Pages">
      <p class="muted">
        {formatNumber(offset + 1)}–{formatNumber(Math.min(total, offset + PAGE_SIZE))} of {formatNumber(total)}
      </p>
      {steps.map(([label, to]) => (
        // A button that is really disabled would drop the focus.
        <button
          key={label}
          type="button"
          aria-disabled={to === page}
          onClick={() => go(filtered({ page: to > 1 ? `${to}` : "" }))}
        >
          {label}
        </button>
      ))}
    </nav>
  );
}
