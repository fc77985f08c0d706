import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { parseJobs } from "../../describe/parse.ts";
import { mergeCopies } from "../../discover/merge.ts";
import { recordingQuestions } from "../../discover/recordings.ts";
import { didYouMean } from "../../io/text/suggest.ts";
import { withoutUndefined } from "../../model/collections.ts";
import type { Decision } from "../../model/decision.ts";
import { BrokerError, failureOf } from "../../model/errors.ts";
import { createTarget, type Target } from "../../model/target.ts";
import { type EpochSeconds, systemClock } from "../../model/time.ts";
import { type CatalogueOptions, type LoadedPolicy, loadPolicy, policyFromSource } from "../../policy/catalogue.ts";
import type { Manifest } from "../../policy/channels/manifest.ts";
import { casesFileOf } from "../../policy/scaffold.ts";
import { createScheduler } from "../../rank/host/create-scheduler.ts";
import { type PolicyCase, readCases } from "./cases.ts";

export interface CaseResult {
  readonly name: string;
  /** None if it passed. */
  readonly problems: readonly string[];
}

/** For a case with no recording to take its time from: noon, UTC, on 1 January 2025. */
const DEFAULT_NOW = 1_735_732_800;

/** The user's settings play no part, so that a case gives the same result for everyone. */
export async function testPolicy(
  spec: string,
  casesFile: string | undefined,
  options: CatalogueOptions,
): Promise<CaseResult[]> {
  const policy = await loadPolicy(spec, { ...options, settings: undefined });
  const file = resolve(options.directory ?? "", casesFile ?? casesFileOf(policy.file));
  if (casesFile === undefined && (policy.origin === "channel" || !existsSync(file))) {
    throw new BrokerError("invalid-input", `policy "${policy.name}" comes with no cases`, {
      suggestion: "name a file of them; arcbroker policy new writes an example",
    });
  }
  return runCases(policy, file);
}

/** Each of a channel's policies that has cases beside its script must pass them, as `policy test` runs them. */
export async function requireCasesToPass({ policies }: Manifest): Promise<void> {
  for (const { name, source, file } of policies.filter((policy) => existsSync(casesFileOf(policy.file)))) {
    const policy = await policyFromSource({ name, source, file, origin: "channel" });
    const failed = (await runCases(policy, casesFileOf(file))).find(({ problems }) => problems.length > 0);
    if (!failed) continue;
    throw new BrokerError("invalid-input", `${name} fails its case "${failed.name}": ${failed.problems.join("; ")}`, {
      location: { file: casesFileOf(file) },
      suggestion: "mend the script or the case, or publish with --force",
    });
  }
}

async function runCases(policy: LoadedPolicy, file: string): Promise<CaseResult[]> {
  const results: CaseResult[] = [];
  for (const testCase of await readCases(file)) {
    const problems = await runCase(policy, testCase, dirname(file)).catch((error) => [failureOf(error).message]);
    results.push({ name: testCase.name, problems });
  }
  return results;
}

async function runCase(policy: LoadedPolicy, testCase: PolicyCase, folder: string): Promise<string[]> {
  const recorded = testCase.grid === undefined ? [] : await readRecording(resolve(folder, testCase.grid));
  const now = recorded.reduce((latest, { publishedAt }) => Math.max(latest, publishedAt), 0) || DEFAULT_NOW;
  const targets = withChanges(recorded, testCase.sites, now);
  const { jobs } = await parseJobs(testCase.job, { file: "job", now });
  const arrivals = Array.from({ length: testCase.copies }, () => jobs)
    .flat()
    .map((job, index) => ({ id: `job ${index + 1}`, job, owner: "user", kind: job.executable ?? "", createdAt: now }));

  const scheduler = await createScheduler({ ...policy, presets: [...(policy.presets ?? []), testCase.parameters] });
  try {
    scheduler.learn({ targets });
    const decisions = await scheduler.decide({ now, arrivals, listed: Number.POSITIVE_INFINITY });
    return problemsIn(decisions, testCase.expect, targets);
  } finally {
    await scheduler.close();
  }
}

async function readRecording(path: string): Promise<Target[]> {
  const options = { signal: new AbortController().signal, warn: () => {}, explainSilence: () => {} };
  const questions = await recordingQuestions(`file:${path}`, systemClock);
  return mergeCopies((await Promise.all(questions.map((question) => question.ask(options)))).flat());
}

type Queue = Pick<Target, "site" | "queue">;

/** Cases name a queue as `site/queue`, or any queue of a site as `site`. */
function isNamed({ site, queue }: Queue, name: string): boolean {
  return name.toLowerCase() === site.toLowerCase() || name === `${site}/${queue}`;
}

function withChanges(recorded: readonly Target[], sites: PolicyCase["sites"], now: EpochSeconds): Target[] {
  let targets = [...recorded];
  for (const [name, { figures: values, ...fields }] of Object.entries(sites)) {
    if (!targets.some((target) => isNamed(target, name))) {
      const [site = name, queue = "main"] = name.split("/");
      const idle = { freeSlots: fields.totalSlots, waitingJobs: 0 };
      targets.push(createTarget({ site, queue, endpoint: "", source: "", fetchedAt: now, ...idle }));
    }
    const figures = Object.fromEntries(
      Object.entries(values).map(([figure, value]) => [figure, { value, measuredAt: now, source: "case" }]),
    );
    targets = targets.map((target) =>
      isNamed(target, name)
        ? { ...target, ...withoutUndefined(fields), figures: { ...target.figures, ...figures } }
        : target,
    );
  }
  return targets;
}

function problemsIn(
  decisions: readonly Decision[],
  expected: PolicyCase["expect"],
  targets: readonly Target[],
): string[] {
  const { first, order = [], rejected = [], counts = {} } = expected;
  const leaders = first === undefined ? [order] : [[first], order];
  const unknown = [...leaders.flat(), ...rejected, ...Object.keys(counts)].find(
    (name) => !targets.some((target) => isNamed(target, name)),
  );
  if (unknown !== undefined) {
    const suggestion = didYouMean(
      unknown,
      targets.map(({ site }) => site),
    );
    throw new BrokerError("invalid-input", `the case's grid has no site or queue "${unknown}"`, { suggestion });
  }

  const problems: string[] = [];
  for (const { id, ranked, reason } of decisions) {
    const found = ranked
      .slice(0, order.length + 3)
      .map(({ site, queue, score }) => `${site}/${queue} (${Number(score.toPrecision(4))})`);
    for (const names of leaders) {
      if (names.every((name, at) => ranked[at] && isNamed(ranked[at], name))) continue;
      problems.push(`${id}: expected ${names.join(", ")} first; got ${found.join(", ") || reason}`);
    }
    for (const name of rejected) {
      if (ranked.some((queue) => isNamed(queue, name))) problems.push(`${id}: expected ${name} to be rejected`);
    }
  }
  for (const [name, count] of Object.entries(counts)) {
    const placed = decisions.filter(({ ranked: [queue] }) => queue && isNamed(queue, name)).length;
    if (placed !== count) problems.push(`expected ${count} of the jobs at ${name}; got ${placed}`);
  }
  return problems;
}
