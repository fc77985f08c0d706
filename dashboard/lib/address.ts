import { signal } from "@preact/signals";

/** All that says what is on show. It lives in the page's query, so that Back, a reload and a link all work. */
export interface Address {
  /** Without it, the campaign that is named, or else the list of campaigns. */
  readonly view?: string;
  readonly campaign?: string;
  readonly state?: string;
  readonly site?: string;
  readonly cause?: string;
  readonly search?: string;
  readonly page?: string;
  /** The task that is open over the view, and the file of it that is shown. */
  readonly task?: string;
  readonly file?: string;
}

const read = (): Address => Object.fromEntries([...new URLSearchParams(location.search)].filter(([, value]) => value));

export const address = signal(read());

addEventListener("popstate", () => {
  address.value = read();
});

export function hrefOf(to: Address): string {
  const query = String(new URLSearchParams(Object.entries(to).filter(([, value]) => value)));
  return query ? `?${query}` : location.pathname;
}

/** With `replaces`, Back passes over the present address. */
export function go(to: Address, replaces = false): void {
  if (hrefOf(to) === hrefOf(address.value)) return;
  history[replaces ? "replaceState" : "pushState"](null, "", hrefOf(to));
  address.value = read();
}

/** The same view with other conditions, from its first page. */
export function filtered(changes: Address): Address {
  return { ...address.value, page: undefined, ...changes };
}

/** From 1. */
export function pageNumber(): number {
  const page = Number(address.value.page);
  return Number.isInteger(page) && page > 1 && page < 2 ** 31 ? page : 1;
}
