import type { Call } from "../call/call.ts";
import { jobOf, type TaskRecord, whileLive, withLastAttempt } from "../record/record.ts";
import type { Change } from "../record/repository.ts";
import { liveSiteJobsOf, type SiteJob } from "../record/site-job.ts";

/** Passes a credential that outlives the delegated one on to the sites, once per delegation. */
export async function renewDelegations(call: Call, records: readonly TaskRecord[]): Promise<void> {
  const expiresAt = call.grid.identity?.expiresAt;
  if (expiresAt === undefined || expiresAt <= call.now()) return;
  const isStale = ({ attempt }: SiteJob): boolean => (attempt.delegatedUntil ?? 0) < expiresAt;
  const stale = liveSiteJobsOf(records).filter((siteJob) => hasDelegation(siteJob) && isStale(siteJob));
  const failures = await call.sites.act("renew", stale);
  for (const { message } of failures.values()) call.warn("renewal-failed", `cannot renew a delegation: ${message}`);
  const note = ({ record, attempt }: SiteJob): Change => [
    record,
    whileLive(attempt, (current) => withLastAttempt(current, { delegatedUntil: expiresAt })),
  ];
  // A site that cannot renew is not asked again until there is another credential.
  const isSettled = ({ uri }: SiteJob): boolean => (failures.get(uri)?.code ?? "unsupported") === "unsupported";
  await call.repository.change(stale.filter(isSettled).map(note));
}

/** A job that was found by its marker comes without the ID of its delegation. */
function hasDelegation({ record, attempt }: SiteJob): boolean {
  const { inputs, outputs } = jobOf(record, attempt);
  const isStaged =
    inputs.some(({ source }) => source.kind === "remote") || outputs.some(({ destination }) => destination);
  return attempt.delegationId !== undefined || isStaged;
}
