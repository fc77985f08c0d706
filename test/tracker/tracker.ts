import { pin, renew, resume } from "../../src/tracker/actions/adjust.ts";
import { adopt, sync } from "../../src/tracker/actions/adopt.ts";
import { campaigns } from "../../src/tracker/actions/campaigns.ts";
import { cancel } from "../../src/tracker/actions/cancel.ts";
import { clean } from "../../src/tracker/actions/clean.ts";
import { resubmit } from "../../src/tracker/actions/resubmit.ts";
import { count, search } from "../../src/tracker/actions/search.ts";
import { rank, submit } from "../../src/tracker/actions/submit.ts";
import { createServices, withCall } from "../../src/tracker/call/call.ts";
import { requireOne } from "../../src/tracker/call/refs.ts";
import { hasAgent } from "../../src/tracker/call/roster.ts";
import { tasksOf } from "../../src/tracker/record/view.ts";
import { copyFiles } from "../../src/tracker/results/copy.ts";
import { ResultFolders } from "../../src/tracker/results/folders.ts";
import { atSite, filesOf, sourceOf } from "../../src/tracker/results/source.ts";
import { runRounds } from "../../src/tracker/watching/agent.ts";
import { runRound } from "../../src/tracker/watching/round.ts";
import { waitFor } from "../../src/tracker/watching/wait.ts";

/** The tracker's functions, each in a call of its own for the caller that comes first. */
export function trackerOf(home, grid, context) {
  const { gridOf = async (owner) => (owner === "ann" ? grid : undefined), agentOwners = async () => ["ann"] } = context;
  const services = createServices({ ...context, forecasts: context });
  const called =
    (work) =>
    (caller, ...args) =>
      withCall(services, caller, (call) => work(call, ...args));
  const givingTasks = (work) =>
    called(async (call, first = {}, ...args) => tasksOf(call, await work(call, first, ...args)));
  const onTask = (work) => called(async (call, ref, ...args) => work(call, await requireOne(call, ref), ...args));
  const each = (works, wrap) => Object.fromEntries(Object.entries(works).map(([name, work]) => [name, wrap(work)]));
  return {
    ...each({ rank, campaigns, cancel, clean, resubmit, resume, renew, pin, round: runRound }, called),
    ...each({ submit, adopt, sync, tasks: search }, givingTasks),
    files: onTask(filesOf),
    read: onTask((call, record, path) => atSite(call, record, (site, uri) => site.read(uri, path))),
    download: onTask(async (call, record, into) => copyFiles(await sourceOf(call, record), into, 8, call.signal)),
    count: ({ owner }) => count(services, owner),
    wait: (caller, refs) => waitFor(services, async () => caller, refs, {}),
    hasAgent: ({ owner }) => hasAgent(services, owner),
    async runAgent({ outputDirectory, ...run } = {}) {
      const folders = outputDirectory && (await ResultFolders.open(home, outputDirectory, { atOnce: 8, ...run }));
      await runRounds(services, { gridOf, owners: agentOwners }, { ...run, folders }).finally(() => folders?.close());
    },
  };
}
