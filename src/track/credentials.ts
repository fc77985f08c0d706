import { MINUTE } from "../model/time.ts";
import type { Session } from "../tasks/call.ts";
import { jobOf, type TaskRecord, whileLive, withLastAttempt } from "../tasks/record.ts";
import type { Change } from "../tasks/repository.ts";
import { actOnJobs, markDown, type SiteAddress } from "../tasks/site-client.ts";
import { livePresencesOf, type Presence } from "../tasks/site-job.ts";

/** With less left than this, a job could be killed for a move and then not be sent, or fail in staging. */
const LEAST_LIFE_SECONDS = 10 * MINUTE;

/**
 * Warns if these sites need a credential that is about to expire. Near the end, they are left alone for the session,
 * which pauses the tasks bound for them.
 */
export function heedExpiry(session: Session, addresses: readonly SiteAddress[]): void {
  const { proxyWarning } = session.settings.tracking;
  const { expiresAt = Number.POSITIVE_INFINITY } = session.grid.identity ?? {};
  const secondsLeft = expiresAt - session.now();
  const needing = secondsLeft < proxyWarning ? addresses.filter(({ endpoint }) => endpoint.startsWith("http")) : [];
  if (needing.length === 0) return;
  const isPaused = secondsLeft < LEAST_LIFE_SECONDS;
  const when = `${secondsLeft > 0 ? "expires" : "expired"} at ${new Date(expiresAt * 1000).toISOString()}`;
  const message = `your credential ${when}; ${isPaused ? "work is paused until you renew it" : "renew it soon"}`;
  session.warn("credential-expiring", message);
  if (isPaused) for (const address of needing) markDown(session, address, { code: "credentials", message });
}

/** Passes a credential that outlives the delegated one on to the sites, once per delegation. */
export async function renewDelegations(session: Session, records: readonly TaskRecord[]): Promise<void> {
  const expiresAt = session.grid.identity?.expiresAt;
  if (expiresAt === undefined || expiresAt <= session.now()) return;
  const isStale = ({ attempt }: Presence): boolean => (attempt.delegatedUntil ?? 0) < expiresAt;
  const stale = livePresencesOf(records).filter((presence) => hasDelegation(presence) && isStale(presence));
  const failures = await actOnJobs(session, "renew", stale);
  for (const { message } of failures.values()) session.warn("renewal-failed", `cannot renew a delegation: ${message}`);
  const note = ({ record, attempt }: Presence): Change => [
    record,
    whileLive(attempt, (current) => withLastAttempt(current, { delegatedUntil: expiresAt })),
  ];
  await session.ledger.change(stale.filter(({ uri }) => !failures.has(uri)).map(note));
}

/** A job that was found by its marker comes without the ID of its delegation. */
function hasDelegation({ record, attempt }: Presence): boolean {
  const { inputs, outputs } = jobOf(record, attempt);
  const isStaged =
    inputs.some(({ source }) => source.kind === "remote") || outputs.some(({ destination }) => destination);
  return attempt.delegationId !== undefined || isStaged;
}
