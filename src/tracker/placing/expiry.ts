import { MINUTE } from "../../model/time.ts";
import type { Call } from "../call/call.ts";
import type { SiteAddress } from "../call/site-client.ts";

/** With less left than this, a job could be killed for a move and then not be sent, or fail in staging. */
const LEAST_LIFE_SECONDS = 10 * MINUTE;

/**
 * Warns if these sites need a credential that is about to expire. Near the end, they are left alone for the call,
 * which pauses the tasks bound for them.
 */
export function heedExpiry(call: Call, addresses: readonly SiteAddress[]): void {
  const { proxyWarning } = call.settings.tracking;
  const { expiresAt = Number.POSITIVE_INFINITY } = call.grid.identity ?? {};
  const secondsLeft = expiresAt - call.now();
  const needing = secondsLeft < proxyWarning ? addresses.filter(({ endpoint }) => endpoint.startsWith("http")) : [];
  // A site that has refused the credential was reported with that reason.
  if (needing.length === 0 || (secondsLeft <= 0 && needing.every((address) => call.sites.isDown(address)))) return;
  const isPaused = secondsLeft < LEAST_LIFE_SECONDS;
  const when = `${secondsLeft > 0 ? "expires" : "expired"} at ${new Date(expiresAt * 1000).toISOString()}`;
  const message = `your credential ${when}; ${isPaused ? "work is paused until you renew it" : "renew it soon"}`;
  call.warn("credential-expiring", message);
  if (isPaused) for (const address of needing) call.sites.markDown(address, { code: "credentials", message });
}
