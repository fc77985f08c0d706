import { completeJobs } from "../../describe/prepare.ts";
import { sumOf } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import { formatBytes, formatDuration } from "../../model/format.ts";
import type { Job } from "../../model/job.ts";
import type { Limits } from "../protocol/negotiation.ts";

/** With this runtime environment, a job gets a copy of the submitter's proxy. */
const PROXY_ENVIRONMENT = /^ENV\/PROXY/i;

export interface Conditions {
  readonly quota: Limits;
  readonly lendCredentials: boolean;
  /** Where the input at this position will be kept. */
  pathOf(position: number): string;
}

/** A consumer's job as it is safe to run here: it reads none of our files, and refers to nothing of ours. */
export async function guarded(sent: Job, { quota, lendCredentials, pathOf }: Conditions): Promise<Job> {
  const { alternatives: _alternatives, taskType: _taskType, delegationId: _delegationId, ...plain } = sent;
  // This adds the executable, stdin and image where they are not listed, which would otherwise be looked for on our disk.
  const [job = plain] = await completeJobs([plain]);
  if (job.after?.length || job.inputs.some(({ source }) => source.kind === "parent")) {
    throw new BrokerError("unsupported", "a job that is passed on cannot wait for other jobs");
  }
  const borrowing = lendCredentials ? undefined : useOfCredentials(job);
  if (borrowing) {
    throw new BrokerError("refused", `${borrowing} would use the provider's credentials`, {
      suggestion: "its operator has not set lendCredentials",
    });
  }
  checkQuota(job, quota);
  const inputs = job.inputs.map((input, position) =>
    input.source.kind === "local" ? { ...input, source: { kind: "local", path: pathOf(position) } as const } : input,
  );
  // Only the consumer knows which outputs its user can do without.
  return { ...job, inputs, outputs: job.outputs.map((output) => ({ ...output, optional: true })) };
}

/** The first thing that the job would have a site do in our name, beyond running it. */
function useOfCredentials(job: Job): string | undefined {
  const { inputs, outputs } = job;
  if (inputs.some(({ source }) => source.kind === "remote")) return "a remote input";
  if (job.container?.includes("://") && !job.container.startsWith("docker://")) return "a remote image";
  if (outputs.some(({ destination }) => destination)) return "an output with a destination";
  // A-REX reads further transfers, with any URL, from a file whose name starts so.
  const names = [...inputs, ...outputs].map(({ name }) => name);
  if ([...names, job.executable, job.stdin, job.stdout, job.stderr, job.logDirectory].some(isFileList)) {
    return "a list of files (@)";
  }
  if (job.runtimeEnvironments.some(({ name, operator }) => operator !== "!=" && PROXY_ENVIRONMENT.test(name))) {
    return "ENV/PROXY";
  }
  if (job.notifications?.length) return "a notification by mail";
  if (job.accountingUrls?.length || job.credentialServers?.length) return "an accounting or credential server";
  return job.accessControl || job.otherAttributes?.replicacollection
    ? "an access list or replica collection"
    : undefined;
}

function isFileList(name: string | undefined): boolean {
  return name?.split("/").some((part) => part.startsWith("@")) ?? false;
}

function checkQuota({ inputs, wallSeconds = 0 }: Job, quota: Limits): void {
  const bytes = sumOf(inputs, ({ source, sizeBytes = 0 }) => (source.kind === "local" ? sizeBytes : 0));
  const past = (asked: string, allowed: string) =>
    new BrokerError("limit-exceeded", `the job has ${asked}, and the quota is ${allowed}`);
  if (bytes > quota.inputBytes) throw past(`${formatBytes(bytes)} of input`, formatBytes(quota.inputBytes));
  if (wallSeconds > quota.wallSeconds) {
    throw past(`${formatDuration(wallSeconds)} of wall time`, formatDuration(quota.wallSeconds));
  }
}
