import type { ServiceSettings } from "../../broker/service-settings.ts";
import { formatBytes } from "../../model/format.ts";
import type { Clock } from "../../model/time.ts";
import { Refusal } from "../http/errors.ts";

/** Each user's share of the service. The methods throw past it. */
export interface Limits {
  countRequest(owner: string): void;
  /** For a request that may last. Returns the function that gives the place back. */
  openStream(owner: string): () => void;
  /** For a body that is gathered in memory. What has come of it counts until it ends, however long it stalls. */
  gathering(owner: string, body: AsyncIterable<Buffer>): AsyncIterable<Buffer>;
}

/** A user who was quiet may make this many seconds' worth of requests at once. */
const BURST_SECONDS = 10;
const LARGEST_BODIES_AT_ONCE = 2;

export function createLimits({ requestsPerSecond, maxStreams, maxBodySize }: ServiceSettings, now: Clock): Limits {
  /** When each user's past requests will have been paid for. */
  const paidAt = new Map<string, number>();
  const streams = new Map<string, number>();
  const addStreams = (owner: string, count: number): void => void streams.set(owner, (streams.get(owner) ?? 0) + count);

  const gathered = new Map<string, number>();
  const addBytes = (owner: string, bytes: number): void => void gathered.set(owner, (gathered.get(owner) ?? 0) + bytes);
  const maxGathered = LARGEST_BODIES_AT_ONCE * maxBodySize;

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
    async *gathering(owner, body) {
      let bytes = 0;
      try {
        for await (const chunk of body) {
          // What this body alone comes to is bounded by its reader.
          const isAlone = (gathered.get(owner) ?? 0) === bytes;
          if (!isAlone && (gathered.get(owner) ?? 0) + chunk.length > maxGathered) {
            throw tooMany(`more than ${formatBytes(maxGathered)} of requests under way at once`);
          }
          bytes += chunk.length;
          addBytes(owner, chunk.length);
          yield chunk;
        }
      } finally {
        addBytes(owner, -bytes);
      }
    },
  };
}

export function tooMany(message: string): Refusal {
  return new Refusal(429, "limit-exceeded", message, { "retry-after": "1" });
}
