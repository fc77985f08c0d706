import { request } from "./api.js";

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 10_000;
/** The service sends something every 15 s, so a longer silence means a dead connection. */
const SILENCE_MS = 45_000;
const TASK_NEWS = /\nevent: (task|decision)\n/;
/** Enough of a chunk's end to hold the start of such a line. */
const OVERLAP = "\nevent: decision".length;

/**
 * Follows the event stream for ever. EventSource cannot send a token. Events are only a cue to fetch what is on show,
 * so they are not parsed, and a flood of them costs next to nothing.
 */
export async function followEvents({ onTaskNews, onConnection }) {
  let retryMs = FIRST_RETRY_MS;
  const onOpen = () => {
    retryMs = FIRST_RETRY_MS;
    onConnection(true);
  };
  for (;;) {
    // However the stream ends, the cure is to open it again.
    await readStream(onOpen, onTaskNews).catch(() => {});
    onConnection(false);
    await new Promise((resolve) => setTimeout(resolve, retryMs));
    retryMs = Math.min(2 * retryMs, LONGEST_RETRY_MS);
  }
}

/** A browser has six connections to a server for all its tabs, so a hidden tab holds none. */
async function readStream(onOpen, onTaskNews) {
  if (document.hidden) await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
  const ending = new AbortController();
  const end = () => ending.abort();
  addEventListener("visibilitychange", end, { signal: ending.signal });
  let watchdog = setTimeout(end, SILENCE_MS);
  try {
    const { body } = await request("events", { signal: ending.signal });
    onOpen();
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    let text = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      clearTimeout(watchdog);
      watchdog = setTimeout(end, SILENCE_MS);
      text = text.slice(-OVERLAP) + chunk.value;
      if (TASK_NEWS.test(text)) onTaskNews();
    }
  } finally {
    clearTimeout(watchdog);
    end();
  }
}
