import { claimsOf } from "../../credentials/token.ts";
import { formatInstant } from "../../model/format.ts";
import type { JobStatus } from "../../model/status.ts";
import { type EpochSeconds, MINUTE } from "../../model/time.ts";
import { contentOf, delegationsOf } from "./delegation.ts";
import type { RestApi } from "./rest.ts";

const DENIED_BY_STORAGE = /^Failed in data staging:.*(permission denied|forbidden|unauthori[sz]ed)/i;

/** A-REX reports only that storage said no. Where the job's token had expired by then, its status says so. */
export async function withExpiredTokens(
  api: RestApi,
  statuses: ReadonlyMap<string, JobStatus>,
  now: EpochSeconds,
  signal?: AbortSignal,
): Promise<ReadonlyMap<string, JobStatus>> {
  const denied = [...statuses].filter(([, { errors }]) => errors?.some((error) => DENIED_BY_STORAGE.test(error)));
  if (denied.length === 0) return statuses;
  const jobs = await delegationsOf(
    api,
    denied.map(([id]) => id),
    signal,
  );
  const expiries = new Map<string, EpochSeconds | undefined>();
  for (const id of new Set([...jobs.values()].flatMap(({ delegationIds }) => delegationIds))) {
    expiries.set(id, claimsOf((await contentOf(api, id)) ?? "").expiresAt);
  }
  const explained = denied.map(([id, status]): [string, JobStatus] => {
    const expiresAt = expiries.get(jobs.get(id)?.delegationIds[0] ?? "");
    // The end may be that of the program, shortly before its outputs were sent.
    const deniedBy = Math.min(now, (status.endedAt ?? now) + MINUTE);
    return [id, expiresAt !== undefined && expiresAt <= deniedBy ? afterExpiry(status, expiresAt) : status];
  });
  return new Map([...statuses, ...explained]);
}

function afterExpiry(status: JobStatus, expiresAt: EpochSeconds): JobStatus {
  const { errors = [], usedWallSeconds = 0, submittedAt = 0 } = status;
  const cause = `its token expired at ${formatInstant(expiresAt)}, and storage refused it`;
  // Without its wait, the job may succeed with a new token. One that runs for longer than a token lasts never will.
  if (usedWallSeconds < expiresAt - submittedAt) return { ...status, errors: [cause, ...errors], tokenExpired: true };
  const advice = "it runs for longer than a token lasts, so delegate a proxy with -X";
  return { ...status, errors: [`${cause}; ${advice}`, ...errors], blame: "job" };
}
