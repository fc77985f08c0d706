import type { Task, TaskResult } from "../../model/task.ts";
import { theOneNamed } from "../../tracker/call/refs.ts";
import type { InputOf, ReplyOf } from "../api/operations.ts";
import { DEFAULT_PAGE } from "../api/requests.ts";
import type { AuthenticatedRequest, Handlers, ServiceContext } from "../context.ts";
import { withoutServerPaths } from "../guard/inputs.ts";

type Queries = "list" | "search" | "counts" | "task" | "resolve" | "files";
type Actions = "cancel" | "clean" | "resume" | "renew" | "pin" | "unpin" | "copied";

const AT_A_SITE = ["queued", "running", "doubtful"] as const;

export function taskHandlers({ broker, access }: ServiceContext): Handlers<Queries | Actions> {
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
    return withoutServerPaths(theOneNamed(ref, await broker.tasks({ ...call, refs: [ref], refresh })));
  }

  return {
    search,
    list: search,
    counts: async (_, { call }) => ({ counts: await broker.count(call) }),
    task: async ({ ref, refresh }, request) => ({ task: await taskNamed(ref, request, refresh) }),
    async resolve(input, request) {
      const { id, state, uri } = await taskNamed(input.uri, request);
      return { id, state, uri };
    },
    files: async ({ ref }, { call }) => ({ files: await broker.files(ref, call) }),

    cancel: ({ refs }, { call }) => broker.cancel(refs, call).then(replyOf),
    clean: ({ refs, ...terms }, { call }) => broker.clean(refs, { ...terms, ...call }).then(replyOf),
    copied: ({ refs }, { call }) => access.noteCopied(refs, call).then(() => ({})),
    resume: ({ refs }, { call }) => broker.resume(refs, call).then(replyOf),
    renew: ({ refs }, { call }) => broker.renew(refs, call).then(replyOf),
    pin: ({ refs }, { call }) => broker.pin(refs, true, call).then(replyOf),
    unpin: ({ refs }, { call }) => broker.pin(refs, false, call).then(replyOf),
  };
}

export function replyOf(results: readonly TaskResult[]): { results: TaskResult[] } {
  return { results: results.map((result) => ({ ...result, task: withoutServerPaths(result.task) })) };
}
