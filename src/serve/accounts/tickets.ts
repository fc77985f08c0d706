import { randomBytes } from "node:crypto";
import type * as v from "valibot";
import { type Clock, MINUTE } from "../../model/time.ts";
import type { ticketRequest } from "../api/requests.ts";
import type { Bearer } from "./tokens.ts";

/** One request, which its holder may make in the bearer's name. */
export interface Ticket extends v.InferOutput<typeof ticketRequest> {
  readonly bearer: Bearer;
}

/** A browser streams a download to the disk only from a plain link, and a link cannot carry a token. */
export interface Tickets {
  /** Gives the ticket's secret. A user has only so many at once, and the oldest makes room. */
  issue(ticket: Ticket): string;
  /** Works once. */
  redeem(secret: string): Ticket | undefined;
}

const LIFE_SECONDS = MINUTE;
const MOST_PER_USER = 8;

export function createTickets(now: Clock): Tickets {
  const waiting = new Map<string, Ticket & { readonly expiresAt: number }>();
  return {
    issue(ticket) {
      for (const [secret, { expiresAt }] of waiting) if (expiresAt <= now()) waiting.delete(secret);
      const own = [...waiting].filter(([, { bearer }]) => bearer.owner === ticket.bearer.owner);
      for (const [secret] of own.slice(0, 1 - MOST_PER_USER)) waiting.delete(secret);
      const secret = randomBytes(32).toString("base64url");
      waiting.set(secret, { ...ticket, expiresAt: now() + LIFE_SECONDS });
      return secret;
    },
    redeem(secret) {
      const ticket = waiting.get(secret);
      waiting.delete(secret);
      return ticket && now() < ticket.expiresAt && ticket.bearer.isValid() ? ticket : undefined;
    },
  };
}
