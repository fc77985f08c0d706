import { join } from "node:path";
import { completedIn } from "../../src/simulate/metrics.ts";
import { simulate } from "../../src/simulate/simulate.ts";
import { temporaryFolder } from "../support/files.ts";

/** `sites` are `[cores, speed]`, named a, b, …; `jobs` are `[submit, run, cores, other fields]`. */
export function scenarioOf(sites, jobs, options = {}) {
  return {
    sites: sites.map(([cores, speedPercent = 100], index) => ({ name: "abcdefgh"[index], cores, speedPercent })),
    jobs: jobs.map(([submitSeconds, runSeconds, cores = 1, fields = {}], id) => {
      return { id, submitSeconds, runSeconds, requestedSeconds: runSeconds, cores, user: 1, ...fields };
    }),
    refreshSeconds: 60,
    utcOffsetHours: 0,
    backfilling: false,
    submitDelaySeconds: 0,
    cancelDelaySeconds: 0,
    outages: [],
    brokers: 1,
    ...options,
  };
}

/** `policy` is a shipped policy's name, or the text of a script. */
export async function resultOf(t, scenario, policy, options = {}) {
  const isScript = policy.includes("export default");
  const spec = isScript ? join(temporaryFolder(t, { "mine.js": policy }), "mine.js") : policy;
  const [result] = await simulate(scenario, [spec], { home: "/nonexistent", seed: 1, ...options });
  return result;
}

/** Each of our jobs as `site start-end`, in the order of submission. */
export function scheduleOf({ run }) {
  return completedIn(run)
    .sort((a, b) => a.job.id - b.job.id)
    .map(({ site, startedAt, endedAt }) => `${site.name} ${startedAt}-${endedAt}`);
}

export function swfLine({
  submit = 0,
  run = 100,
  cores = 1,
  requestedCores = -1,
  request = -1,
  user = 1,
  queue = 1,
  partition = 1,
} = {}) {
  return [
    1,
    submit,
    -1,
    run,
    cores,
    -1,
    -1,
    requestedCores,
    request,
    -1,
    1,
    user,
    1,
    -1,
    queue,
    partition,
    -1,
    -1,
  ].join(" ");
}
