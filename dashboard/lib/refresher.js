import { render } from "./dom.js";
import { sentence } from "./format.js";

/** The least time from one refresh's end to the next one's start, however much news there is. */
const REST_MS = 1000;

/**
 * Keeps a view up to date: runs `refresh(signal)` at once, then after news and every `everyMs`, one at a time.
 * A failure shows in `problem` until a refresh succeeds.
 */
export function keepFresh(refresh, { everyMs, problem }) {
  let running;
  let hasNews = false;
  let dueMs = 0;

  async function refreshNow() {
    running?.abort();
    running = new AbortController();
    const { signal } = running;
    hasNews = false;
    const failure = await refresh(signal).then(() => "", sentence);
    if (signal.aborted) return;
    render(problem, failure);
    dueMs = performance.now() + everyMs;
    setTimeout(check, REST_MS, signal);
  }

  function check(signal) {
    if (signal.aborted) return;
    if (!document.hidden && (hasNews || performance.now() >= dueMs)) refreshNow();
    else setTimeout(check, REST_MS / 4, signal);
  }

  refreshNow();
  return {
    /** For when the user asks for something else. The refresh under way is dropped. */
    refreshNow,
    refreshSoon() {
      hasNews = true;
    },
  };
}
