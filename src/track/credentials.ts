import { MINUTE } from "../model/time.ts";
import type { Call } from "../tasks/call.ts";
import { jobOf, type TaskRecord, whileLive, withLastAttempt } from "../tasks/record.ts";
import type { Change } from "../tasks/repository.ts";
import { actOnJobs, markDown, type SiteAddress } from "../tasks/site-client.ts";
import { liveSiteJobsOf, type SiteJob } from "../tasks/site-job.ts";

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
  if (needing.length === 0) return;
  const isPaused = secondsLeft < LEAST_LIFE_SECONDS;
  const when = `${secondsLeft > 0 ? "expires" : "expired"} at ${new Date(expiresAt * 1000).toISOString()}`;
  const message = `your credential ${when}; ${isPaused ? "work is paused until you renew it" : "renew it soon"}`;
  call.warn("credential-expiring", message);
  if (isPaused) for (const address of needing) markDown(call, address, { code: "credentials", message });
}

/** Passes a credential that outlives the delegated one on to the sites, once per delegation. */
export async function renewDelegations(call: Call, records: readonly TaskRecord[]): Promise<void> {
  const expiresAt = call.grid.identity?.expiresAt;
  if (expiresAt === undefined || expiresAt <= call.now()) return;
  const isStale = ({ attempt }: SiteJob): boolean => (attempt.delegatedUntil ?? 0) < expiresAt;
  const stale = liveSiteJobsOf(records).filter((siteJob) => hasDelegation(siteJob) && isStale(siteJob));
  const failures = await actOnJobs(call, "renew", stale);
  for (const { message } of failures.values()) call.warn("renewal-failed", `cannot renew a delegation: ${message}`);
  const note = ({ record, attempt }: SiteJob): Change => [
    record,
    whileLive(attempt, (current) => withLastAttempt(current, { delegatedUntil: expiresAt })),
  ];
  await call.repository.change(stale.filter(({ uri }) => !failures.has(uri)).map(note));
}

/** A job that was found by its marker comes without the ID of its delegation. */
function hasDelegation({ record, attempt }: SiteJob): boolean {
  const { inputs, outputs } = jobOf(record, attempt);
  const isStaged =
    inputs.some(({ source }) => source.kind === "remote") || outputs.some(({ destination }) => destination);
  return attempt.delegationId !== undefined || isStaged;
}
