import { BrokerError } from "../../model/errors.ts";
import type { Task, TaskResult } from "../../model/task.ts";
import type { InputOf, ReplyOf } from "../api/operations.ts";
import { DEFAULT_PAGE } from "../api/requests.ts";
import type { AuthenticatedRequest, Handlers, ServiceContext } from "../context.ts";
import { withoutServerPaths } from "../guard/inputs.ts";

type Queries = "list" | "search" | "counts" | "task" | "resolve" | "files";
type Actions = "cancel" | "clean" | "resume" | "renew" | "pin" | "unpin";

const AT_A_SITE = ["queued", "running", "doubtful"] as const;

export function taskHandlers({ broker }: ServiceContext): Handlers<Queries | Actions> {
  async function search(query: InputOf<"search">, { call }: AuthenticatedRequest): Promise<ReplyOf<"search">> {
    const { refs, campaign, states, before, refresh, limit = refs ? undefined : DEFAULT_PAGE } = query;
    // The page is cut before the sites are asked, as a task that has not ended may turn out to be in any state.
    const candidates = refresh && states ? [...states, ...AT_A_SITE] : states;
    const page = await broker.tasks({ ...call, refs, campaign, before, limit, states: candidates });
    const tasks = refresh ? await broker.tasks({ ...call, refs: page.map(({ id }) => id), states, refresh }) : page;
    const next = page.length === limit ? page.at(-1)?.id : undefined;
    return { tasks: tasks.map(withoutServerPaths), next };
  }

  async function taskNamed(ref: string, { call }: AuthenticatedRequest, refresh?: boolean): Promise<Task> {
    const [task, other] = await broker.tasks({ ...call, refs: [ref], refresh });
    if (!task) throw new BrokerError("not-found", `no task is known as ${ref}`);
    if (other) throw new BrokerError("conflict", `several tasks are named ${ref}`, { suggestion: "give an ID" });
    return withoutServerPaths(task);
  }

  return {
    search,
    list: search,
    counts: async (_, { call }) => ({ counts: await broker.count(call) }),
    task: async ({ ref, refresh }, visit) => ({ task: await taskNamed(ref, visit, refresh) }),
    async resolve(input, visit) {
      const { id, state, uri } = await taskNamed(input.uri, visit);
      return { id, state, uri };
    },
    files: async ({ ref }, { call }) => ({ files: await broker.files(ref, call) }),

    cancel: ({ refs }, { call }) => broker.cancel(refs, call).then(replyOf),
    clean: ({ refs, force }, { call }) => broker.clean(refs, { ...call, force }).then(replyOf),
    resume: ({ refs }, { call }) => broker.resume(refs, call).then(replyOf),
    renew: ({ refs }, { call }) => broker.renew(refs, call).then(replyOf),
    pin: ({ refs }, { call }) => broker.pin(refs, true, call).then(replyOf),
    unpin: ({ refs }, { call }) => broker.pin(refs, false, call).then(replyOf),
  };
}

export function replyOf(results: readonly TaskResult[]): { results: TaskResult[] } {
  return { results: results.map((result) => ({ ...result, task: withoutServerPaths(result.task) })) };
}
