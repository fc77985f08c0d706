import { withoutUndefined } from "../../model/collections.ts";
import { idsOf, isFinal, type Task, type TaskResult } from "../../model/task.ts";
import type { Site } from "../../sites/site.ts";
import { type Call, type Services, withCall } from "../call/call.ts";
import { createIdSource } from "../call/draft.ts";
import { reload, requireByRefs, requireOne, updatedBy } from "../call/refs.ts";
import { areAllAwaited, watchedOwners } from "../call/roster.ts";
import { sendPacked } from "../packs/following.ts";
import { advise } from "../placing/decide.ts";
import { createClaims } from "../record/claims.ts";
import type { Caller, TrackerContext } from "../record/context.ts";
import type { TaskRecord } from "../record/record.ts";
import { createRepository } from "../record/repository.ts";
import { taskOf } from "../record/view.ts";
import { createWorkload } from "../record/workload.ts";
import { download, requireSiteJob } from "../results/download.ts";
import { endOf } from "../results/tail.ts";
import { runAgent } from "../watching/agent.ts";
import { recover } from "../watching/recover.ts";
import { waitFor } from "../watching/wait.ts";
import { pin, renew, resume } from "./adjust.ts";
import { adopt, sync } from "./adopt.ts";
import { campaigns, summaries } from "./campaigns.ts";
import { cancel, refreshedIfEnded } from "./cancel.ts";
import { clean, removeDamaged } from "./clean.ts";
import { overviewOf } from "./overview.ts";
import { resubmit } from "./resubmit.ts";
import type { ActionResult, TaskFailures } from "./results.ts";
import { count, refreshed, search } from "./search.ts";
import { rank, submit } from "./submit.ts";
import type { Tracker } from "./tracker.ts";

type Action = (call: Call, records: readonly TaskRecord[]) => Promise<TaskFailures | ActionResult>;

export function createTracker(context: TrackerContext): Tracker {
  const workload = createWorkload(context);
  const repository = createRepository(context, workload);
  const services: Services = {
    ...context,
    workload,
    repository,
    claims: createClaims(context),
    nextIds: createIdSource(),
  };

  const tasksOf = (records: readonly TaskRecord[]): Task[] => records.map((record) => taskOf(record, context.now()));
  const visit = <Result>(caller: Caller, work: (call: Call) => Promise<Result>): Promise<Result> =>
    withCall(services, caller, {}, work);

  /** Every action starts from the latest news of its tasks, and reports them as it leaves them. */
  function act(caller: Caller, refs: readonly string[], action: Action, refresh = refreshed): Promise<TaskResult[]> {
    return visit(caller, async (call) => {
      const named = await requireByRefs(call, refs);
      const open = named.filter(({ state }) => !isFinal(state));
      const records = updatedBy(named, await refresh(call, open));
      const result = await action(call, records);
      return resultsOf(call, records, "failures" in result ? result : { failures: result });
    });
  }

  async function resultsOf(call: Call, records: readonly TaskRecord[], { failures, changedInputs }: ActionResult) {
    // Last, so that an interrupted task is not sent on its way just before it is cancelled.
    await recover(call);
    const tasks = tasksOf(updatedBy(records, await reload(call, records)));
    return tasks.map((task) => {
      const changed = changedInputs?.get(task.id);
      return {
        task,
        ...withoutUndefined({ failure: failures.get(task.id), changedInputs: changed?.length ? changed : undefined }),
      };
    });
  }

  function atSite<Result>(caller: Caller, ref: string, use: (site: Site, uri: string) => Promise<Result>) {
    return visit(caller, async (call) => {
      const { attempt, uri } = requireSiteJob(await requireOne(call, ref));
      return call.sites.use(attempt, (site) => use(site, uri));
    });
  }

  return {
    advise: (caller, policy, use) => visit(caller, (call) => advise(call, policy, use)),
    rank: (caller, jobs, brokering) => visit(caller, (call) => rank(call, jobs, brokering)),
    submit: (caller, jobs, request) =>
      visit(caller, async (call) => {
        // First, and as no user waits for them: others' interrupted tasks are not this caller's to give up on.
        await recover(call);
        const asked = { ...call, userIsWaiting: true, explain: request.explain };
        const records = await submit(asked, jobs, request);
        if (!request.pack) return tasksOf(records);
        await sendPacked(asked, idsOf(records));
        return tasksOf(await reload(call, records));
      }),
    adopt: (caller, jobs, collection) => visit(caller, (call) => adopt(call, jobs, collection)).then(tasksOf),
    sync: (caller, selection, collection) => visit(caller, (call) => sync(call, selection, collection)).then(tasksOf),

    tasks: (caller, query = {}) => visit(caller, (call) => search(call, query)).then(tasksOf),
    count: ({ owner }) => count(services, owner),
    campaigns: (caller, query = {}) => visit(caller, (call) => campaigns(call, query)),
    summaries: (caller, query = {}) => visit(caller, (call) => summaries(call, query)),
    overview: (caller, use) => visit(caller, (call) => use(overviewOf(call))),
    wait: (caller, refs, maxFailures) => waitFor(services, caller, refs, maxFailures).then(tasksOf),

    cancel: (caller, refs) => act(caller, refs, cancel, refreshedIfEnded),
    async clean(caller, refs, { force = false } = {}) {
      const readable = force ? await visit(caller, (call) => removeDamaged(call, refs)) : refs;
      return act(caller, readable, (call, records) => clean(call, records, force));
    },
    resubmit: (caller, refs, options = {}) =>
      act(caller, refs, (call, records) => resubmit({ ...call, userIsWaiting: true }, records, options)),
    resume: (caller, refs) => act(caller, refs, resume),
    renew: (caller, refs) => act(caller, refs, renew),
    pin: (caller, refs, pinned) => act(caller, refs, (call, records) => pin(call, records, pinned)),

    files: (caller, ref) => atSite(caller, ref, (site, uri) => site.files(uri, caller.signal)),
    read: (caller, ref, path, lastBytes) =>
      atSite(caller, ref, async (site, uri) => endOf(await site.read(uri, path, caller.signal, lastBytes), lastBytes)),
    log: (caller, ref, lastBytes) =>
      atSite(caller, ref, async (site, uri) => endOf(await site.log(uri, caller.signal), lastBytes)),
    download: (caller, ref, directory) =>
      visit(caller, async (call) => download(call, await requireOne(call, ref), directory)),

    runAgent: (run = {}) => runAgent(services, run),
    hasAgent: async ({ owner }, ids) =>
      (await watchedOwners(services)).has(owner) || (ids !== undefined && (await areAllAwaited(services, ids))),
  };
}
