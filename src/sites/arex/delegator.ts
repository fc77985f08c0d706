import { claimsOf } from "../../credentials/token.ts";
import { type Failure, failureOf, hasCode, type Warn } from "../../model/errors.ts";
import { formatDuration } from "../../model/format.ts";
import type { Job } from "../../model/job.ts";
import { HOUR } from "../../model/time.ts";
import { type DelegationContext, type DelegationKind, obtainDelegation, renewsTokens } from "./delegation.ts";

/** How long a job is expected to wait, at most, in judging whether a token will last until its end. */
const EXPECTED_WAIT_SECONDS = HOUR;

/** Gives one batch of jobs the delegation that they need. One that the site cannot take stops only those jobs. */
export function createDelegator(
  context: DelegationContext,
  kind: DelegationKind | undefined,
  warn?: Warn,
): (jobs: readonly Job[]) => Promise<readonly (Job | Failure)[]> {
  const wantsOne = (job: Job): boolean => !job.delegationId && (kind !== undefined || needsDelegation(job));
  let hasWarned = false;
  let last: Promise<unknown> = Promise.resolve();

  async function warnIfOutlived(token: string, jobs: readonly Job[]): Promise<void> {
    const secondsLeft = (claimsOf(token).expiresAt ?? Number.POSITIVE_INFINITY) - context.now();
    const mayOutlive = (job: Job): boolean =>
      needsDelegationToTheEnd(job) && (job.wallSeconds ?? Number.MAX_VALUE) + EXPECTED_WAIT_SECONDS > secondsLeft;
    if (!warn || hasWarned || !jobs.some(mayOutlive) || (await renewsTokens(context, token))) return;
    hasWarned = true;
    const message =
      `${context.api.host} cannot renew a job's token, so a job that ends after the token has expired cannot write to ` +
      "storage; for long jobs, delegate a proxy with -X, or fetch the outputs and store them with `arcbroker cp` " +
      `(the token has ${formatDuration(secondsLeft)} left)`;
    warn({ code: "token-not-renewable", message });
  }

  return async (jobs) => {
    if (kind === "none" || !jobs.some(wantsOne)) return jobs;
    // In turn, so that batches that are sent at once share the delegation that the first one makes.
    const obtaining = last.then(() => obtainDelegation(context, kind));
    last = obtaining.catch(() => {});
    const delegation = await obtaining.catch(refusal);
    if ("code" in delegation) return jobs.map((job) => (wantsOne(job) ? delegation : job));
    if (delegation.token) await warnIfOutlived(delegation.token, jobs.filter(wantsOne));
    return jobs.map((job) => (wantsOne(job) ? { ...job, delegationId: delegation.id } : job));
  };
}

/** The site acts for the user when it moves files, and ENV/PROXY hands the delegation to the job itself. */
function needsDelegation(job: Job): boolean {
  return (
    job.inputs.some(({ source }) => source.kind === "remote") ||
    needsDelegationToTheEnd(job) ||
    job.runtimeEnvironments.some(({ name }) => name.toUpperCase() === "ENV/PROXY")
  );
}

function needsDelegationToTheEnd({ outputs }: Job): boolean {
  return outputs.some(({ name, destination }) => destination || name.startsWith("@"));
}

function refusal(error: unknown): Failure {
  if (!hasCode(error, "unsupported")) throw error;
  return { ...failureOf(error), code: "refused" };
}
