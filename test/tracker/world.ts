import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import { after } from "node:test";
import pLimit from "p-limit";
import * as v from "valibot";
import { createJob } from "../../src/model/job.ts";
import { createTarget } from "../../src/model/target.ts";
import { trackerSettingsEntries } from "../../src/tracker/record/settings.ts";
import { openStore } from "../../src/tracker/record/store/open.ts";
import { temporaryFolder } from "../support/files.ts";
import { schedulerFor } from "../support/scheduling.ts";
import { memorySite } from "./memory-site.ts";
import { trackerOf } from "./tracker.ts";

/** Prefers the site with the fewest of our jobs. A site's `priority` steers it: 1 is congested, and 2 is closed. */
const POLICY = `export default {
  score: (job, target) => -(target.ours.queued.size + target.ours.running.size) - (target.priority === 1 ? 1000 : 0),
  release: (job, targets) => targets.filter((target) => target.priority !== 2),
  move(job, targets) {
    const here = job.target;
    const to = targets.find((target) => target.priority === undefined);
    if (here?.priority === 2) return { reason: "closed" };
    return here?.priority === 1 && to ? { to, reason: "congested" } : undefined;
  },
}`;
export const CONGESTED = { priority: 1 };
export const CLOSED = { priority: 2 };

const oneAtATime = pLimit(1);
const scheduler = await schedulerFor({ after }, POLICY);

export const job = (name, fields = {}) => createJob({ name, executable: "/bin/true", ...fields });
export const jobs = (count, fields) => Array.from({ length: count }, (_, index) => job(`job${index}`, fields));
export const local = (path, name = "in") => ({ name, source: { kind: "local", path } });
export const statesOf = (tasks) => tasks.map(({ state }) => state);
export const siteOf = (task) => task.attempts.at(-1)?.site;

/** A tracker over sites in memory, with the real scheduler, a real store and a clock that the test moves. */
export function createWorld(t, { sites: names = ["a", "b"], settings = {}, files, ...hooks } = {}) {
  const folder = temporaryFolder(t, files);
  const store = openStore(join(folder, "tasks.db"));
  t.after(() => store.close());
  const sites = Object.fromEntries(names.map((name) => [name, memorySite(name)]));
  const targetOf = (site) =>
    createTarget({
      site,
      queue: "main",
      endpoint: `https://${site}:443/arex`,
      source: "test",
      fetchedAt: world.time,
      publishedAt: 0,
      ...world.published[site],
    });
  const grid = {
    discover: async (selection) => ({
      targets: (selection.sites ?? names).filter((name) => !sites[name].isDown || !world.hidesDown).map(targetOf),
    }),
    monitor: async ({ targets }) => targets,
    site: async (endpoint) => sites[new URL(endpoint).hostname].site,
    withScheduler: (_, use) =>
      oneAtATime(async () => {
        scheduler.reset();
        return use(scheduler);
      }),
  };
  const newTracker = (context = {}) =>
    trackerOf(folder, grid, {
      store,
      spoolDirectory: join(folder, "spool"),
      settings: v.parse(v.object(trackerSettingsEntries), {
        ...settings,
        tracking: { waitInterval: 0.01, ...settings.tracking },
      }),
      now: () => world.time,
      emit: (event) => world.events.push(event),
      ...hooks,
      ...context,
    });
  const ann = { owner: "ann", grid };
  const world = {
    ...sites,
    sites,
    folder,
    store,
    grid,
    ann,
    newTracker,
    time: 1_000_000,
    published: {},
    events: [],
    warnings: () => world.events.filter(({ type }) => type === "warning").map(({ warning }) => warning),
    submit: (batch, { sites, ...options } = {}, tracker = world.tracker) =>
      tracker.submit(ann, batch, { selection: { sites }, policy: "test", ...options }),
    round: (run) => world.tracker.runAgent({ once: true, ...run }),
    task: async (ref, search) => (await world.tracker.tasks(ann, { refs: [ref.id ?? ref], ...search }))[0],
    refresh: () => world.tracker.tasks(ann, { refresh: true }),
    /** Changes the state of a task's present job at its site. */
    set: (task, state, fields) => sites[siteOf(task)].set(task.uri, state, fields),
    active: () => Object.values(sites).flatMap((site) => site.active()),
  };
  world.tracker = newTracker();
  return world;
}

/**
 * Starts a call on a tracker of its own and freezes it for good at a site's hook, as `kill -9` would. Its claims are
 * then made to lapse. Gives the function that lets it go on after all.
 */
export async function freezeAt(world, hooks, method, call) {
  const signals = new EventEmitter().setMaxListeners(0);
  hooks[method] = () => {
    signals.emit("frozen");
    return once(signals, "thaw");
  };
  const pending = call(world.newTracker());
  await once(signals, "frozen");
  delete hooks[method];
  world.time += 61;
  return () => {
    signals.emit("thaw");
    return pending;
  };
}
