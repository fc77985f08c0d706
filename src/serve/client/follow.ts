import { createInterface } from "node:readline";
import { pause } from "../../io/pacing/pause.ts";
import { failureOf, hasCode } from "../../model/errors.ts";
import type { BrokerEvent, Emit } from "../../model/events.ts";
import type { Transport } from "./transport.ts";

const RETRY_SECONDS = 1;
/** Three of the service's heartbeats. */
const SILENCE_SECONDS = 45;
const DATA = "data: ";

/** Passes on the owner's events until the signal aborts, across restarts of the service. */
export async function followEvents(transport: Transport, emit: Emit, signal: AbortSignal): Promise<never> {
  for (;;) {
    await outlastingOutages(emit, signal, async () => {
      const input = await transport.open("events", {}, { signal, timeoutSeconds: SILENCE_SECONDS });
      for await (const line of createInterface({ input })) {
        if (line.startsWith(DATA)) emit(eventIn(line));
      }
    });
    await pause(RETRY_SECONDS, signal);
  }
}

function eventIn(line: string): BrokerEvent {
  return JSON.parse(line.slice(DATA.length));
}

/** Repeats a request that does no harm when sent twice, for as long as the service is away. */
export async function outlastingOutages<Result>(
  emit: Emit,
  signal: AbortSignal | undefined,
  request: () => Promise<Result>,
): Promise<Result> {
  for (let isFirst = true; ; isFirst = false) {
    try {
      return await request();
    } catch (error) {
      if (!hasCode(error, "unreachable", "outcome-unknown")) throw error;
      const message = `waiting for the service to come back: ${failureOf(error).message}`;
      if (isFirst) emit({ type: "warning", warning: { code: "service-away", message } });
      await pause(RETRY_SECONDS, signal);
    }
  }
}
