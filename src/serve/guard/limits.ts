import type { ServiceSettings } from "../../broker/service-settings.ts";
import type { Clock } from "../../model/time.ts";
import { Refusal } from "../http/errors.ts";

/** Each user's share of the service. Both methods throw past it. */
export interface Limits {
  countRequest(owner: string): void;
  /** For a request that may last. Returns the function that gives the place back. */
  openStream(owner: string): () => void;
}

/** A user who was quiet may make this many seconds' worth of requests at once. */
const BURST_SECONDS = 10;

export function createLimits({ requestsPerSecond, maxStreams }: ServiceSettings, now: Clock): Limits {
  /** When each user's past requests will have been paid for. */
  const paidAt = new Map<string, number>();
  const streams = new Map<string, number>();
  const addStreams = (owner: string, count: number): void => void streams.set(owner, (streams.get(owner) ?? 0) + count);

  return {
    countRequest(owner) {
      const time = now();
      const due = Math.max(time, paidAt.get(owner) ?? time);
      if (due - time >= BURST_SECONDS) throw tooMany(`more than ${requestsPerSecond} requests a second`);
      paidAt.set(owner, due + 1 / requestsPerSecond);
    },
    openStream(owner) {
      if ((streams.get(owner) ?? 0) >= maxStreams) throw tooMany(`more than ${maxStreams} streams at once`);
      addStreams(owner, 1);
      return () => addStreams(owner, -1);
    },
  };
}

function tooMany(message: string): Refusal {
  return new Refusal(429, "limit-exceeded", message, { "retry-after": "1" });
}
