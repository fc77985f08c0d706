import { createJob } from "../../src/model/job.ts";
import { createTarget } from "../../src/model/target.ts";
import { loadPolicy, policyFromSource } from "../../src/policy/catalogue.ts";
import { createScheduler } from "../../src/rank/host/create-scheduler.ts";

export const NOW = 1_000_000;

/** An idle site with one queue, whose figures are a minute old. */
export function site(name, fields = {}) {
  const { totalSlots = 4 } = fields;
  const load = { totalSlots, freeSlots: totalSlots, runningJobs: 0, waitingJobs: 0 };
  const address = { endpoint: `local://${name}`, source: "test" };
  return createTarget({ site: name, queue: "main", fetchedAt: NOW - 60, ...address, ...load, ...fields });
}

export function arrival(id, job = {}, fields = {}) {
  return { id: String(id), job: createJob(job), owner: "ann", kind: "work", createdAt: NOW, ...fields };
}

export const arrivals = (count, job) => Array.from({ length: count }, (_, id) => arrival(id, job));

export function placedAt(siteName, id, job = {}, fields = {}) {
  return { ...arrival(id, job), targetId: `${siteName}/main`, placedAt: NOW - 1, movable: true, ...fields };
}

export function outcome(siteName, fields = {}) {
  const task = { taskId: "old", owner: "ann", kind: "work", cores: 1 };
  return { ...task, site: siteName, queue: "main", result: "finished", endedAt: NOW - 10, ...fields };
}

export function figures(values) {
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [name, { value, measuredAt: NOW, source: "test" }]),
  );
}

/** `policy` is a shipped policy's name and arguments, or the text of a script. */
export async function schedulerFor(t, policy, options = {}) {
  const loaded = policy.includes("export default")
    ? await policyFromSource({ name: "mine", origin: "user", file: "mine.js", source: policy })
    : await loadPolicy(policy, { home: "/nonexistent" });
  const scheduler = await createScheduler(loaded, options);
  t.after(() => scheduler.close());
  return scheduler;
}

/** One round on a scheduler that knows only this news. */
export function decideAfresh(scheduler, news, jobs, round = {}) {
  scheduler.reset();
  scheduler.learn(news);
  return scheduler.decide({ now: NOW, arrivals: jobs, listed: Number.POSITIVE_INFINITY, ...round });
}

/** Each decision as `id action site`. */
export const summaries = (decisions) =>
  decisions.map(({ id, action, ranked }) => `${id} ${action} ${ranked[0]?.site ?? ""}`.trim());

export const sitesOf = (decision) => decision.ranked.map(({ site }) => site);

export function countBySite(decisions) {
  const counts = {};
  for (const { ranked } of decisions) if (ranked[0]) counts[ranked[0].site] = (counts[ranked[0].site] ?? 0) + 1;
  return counts;
}
