import type { Mismatch } from "../model/decision.ts";
import type { Identity } from "../model/identity.ts";
import type { Job } from "../model/job.ts";
import type { Target } from "../model/target.ts";
import { authorityTrusted, queueNamed, queueNotExcluded, voAdmitted } from "./access.ts";
import { healthy, outsideDowntime, queueHasRoom, serving } from "./availability.ts";
import {
  coresFit,
  cpuTimeFits,
  diskFits,
  diskIsFree,
  lifetimeFits,
  memoryFits,
  virtualMemoryFits,
  wallTimeFits,
} from "./limits.ts";
import { fittingNodesSuffice, someNodeTypeFits } from "./nodes.ts";
import { changingRequirementsHold, fixedRequirementsHold } from "./requirements.ts";
import { allOf, type MatchContext, type Rule } from "./rule.ts";
import {
  cacheOffered,
  containersRun,
  gpusOffered,
  middlewareOffered,
  networkOffered,
  runtimeEnvironmentsOffered,
} from "./software.ts";

export type Matcher = (target: Target) => Mismatch | undefined;

/** These read neither the time, nor a target's state, load or monitor figures. */
const FIT_RULES: readonly Rule[] = [
  queueNamed,
  queueNotExcluded,
  authorityTrusted,
  voAdmitted,
  coresFit,
  wallTimeFits,
  cpuTimeFits,
  memoryFits,
  virtualMemoryFits,
  diskFits,
  cacheOffered,
  lifetimeFits,
  someNodeTypeFits,
  fittingNodesSuffice,
  runtimeEnvironmentsOffered,
  middlewareOffered,
  networkOffered,
  gpusOffered,
  containersRun,
  fixedRequirementsHold,
];

const AVAILABILITY_RULES: readonly Rule[] = [
  () => healthy,
  () => serving,
  outsideDowntime,
  () => queueHasRoom,
  diskIsFree,
  changingRequirementsHold,
];

const TEMPORARY_CODES = new Set(["unhealthy", "not-serving", "downtime", "queue-full", "disk-full", "requirement-now"]);

const RULES = [...FIT_RULES, ...AVAILABILITY_RULES];

/** Says why a target cannot take the job. A temporary reason is given only where there is no lasting one. */
export function createMatcher(job: Job, context: MatchContext): Matcher {
  return allOf(RULES.map((rule) => rule(job, context))) ?? (() => undefined);
}

/** Whether the target may take the job later, so that holding the job makes sense. */
export function isTemporary({ code }: Pick<Mismatch, "code">): boolean {
  return TEMPORARY_CODES.has(code);
}

/** Equal for jobs and users that every rule treats alike, such as the members of an array. */
export function matchKey(job: Job, identity?: Identity): string {
  return JSON.stringify([
    [identity?.authority, identity?.vos],
    [job.queue, job.excludedQueues, job.requirements, job.notBefore],
    [job.wallSeconds, job.cpuSeconds, job.cpuSecondsPerCore, job.benchmark, job.lifetimeSeconds],
    [job.cores, job.coresPerNode, job.memoryMb, job.virtualMemoryMb, job.diskMb, job.cacheMb, job.gpus, !job.container],
    [job.architecture, job.network, job.nodeAccess, job.runtimeEnvironments, job.middleware, job.operatingSystems],
  ]);
}
