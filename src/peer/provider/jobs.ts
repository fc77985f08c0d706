import { Readable } from "node:stream";
import { pause } from "../../io/pacing/pause.ts";
import { isDefined } from "../../model/collections.ts";
import { BrokerError, type Failure } from "../../model/errors.ts";
import { formatCount } from "../../model/format.ts";
import type { Task } from "../../model/task.ts";
import { partsOfJobPath } from "../../sites/paths.ts";
import type { Reply } from "../protocol/messages.ts";
import type { Limits } from "../protocol/negotiation.ts";
import type { ProviderContext } from "./context.ts";
import type { Dispatch } from "./dispatch.ts";
import type { Upload } from "./inbox.ts";
import type { ForwardedJob } from "./register.ts";
import { progressOf, statusOf } from "./status.ts";

/** The jobs of one consumer, which can name no others. */
export interface ConsumerJobs {
  upload(id: string, upload: Upload): Promise<void>;
  release(id: string, shared?: readonly Omit<Upload, "content">[]): Promise<Reply<"release">>;
  status(ids: readonly string[]): Promise<Reply<"status">>;
  progress(id: string): Promise<Reply<"progress">>;
  cancel(ids: readonly string[]): Promise<Reply<"failures">>;
  remove(ids: readonly string[]): Promise<Reply<"failures">>;
  resume(ids: readonly string[], quota: Limits): Promise<Reply<"failures">>;
  files(id: string): Promise<Reply<"files">>;
  read(id: string, path: string): Promise<Readable>;
  log(id: string): Promise<Readable>;
}

/** A slow site further on must not make us seem silent too. What is not done by then goes on unwatched. */
const PATIENCE_SECONDS = 8;

export function jobsOf(
  peer: string,
  { network, backend, register, inbox }: ProviderContext,
  dispatch: Dispatch,
): ConsumerJobs {
  const tasks = backend.tasksOf(peer);
  const known = (ids: readonly string[]): ForwardedJob[] => ids.flatMap((id) => register.get({ peer, id }) ?? []);
  const taskIdsOf = (all: readonly ForwardedJob[]): string[] => all.map(({ taskId }) => taskId).filter(isDefined);
  const unknown = (id: string) => new BrokerError("not-found", `there is no job ${id}`);
  const awaitsRelease = ({ releasedAt, endedAt, isCancelled }: ForwardedJob) => !(releasedAt || endedAt || isCancelled);

  function required(id: string): ForwardedJob {
    const forwarded = register.get({ peer, id });
    if (forwarded) return forwarded;
    throw unknown(id);
  }

  /** By the consumer's ID. */
  async function tasksFor(all: readonly ForwardedJob[]): Promise<Map<string | undefined, Task>> {
    return new Map((await tasks.get(taskIdsOf(all))).map((task) => [task.collection, task]));
  }

  async function refresh(all: readonly ForwardedJob[]): Promise<void> {
    const ids = taskIdsOf(all.filter(({ endedAt }) => endedAt === undefined));
    if (ids.length > 0) await patiently(tasks.get(ids, { refresh: true }));
  }

  function reply(
    ids: readonly string[],
    all: readonly ForwardedJob[],
    failed = new Map<string | undefined, Failure>(),
  ) {
    const present = new Set(all.map(({ id }) => id));
    const failures = ids.flatMap((id) => {
      const failure = present.has(id) ? failed.get(id) : unknown(id);
      return failure ? { id, code: failure.code, message: failure.message } : [];
    });
    return { failures };
  }

  async function actOn(action: "clean" | "resume", all: readonly ForwardedJob[]) {
    const existing = [...(await tasksFor(all)).values()].map(({ id }) => id);
    const results = existing.length > 0 ? await tasks.act(action, existing) : [];
    return new Map(results.flatMap(({ task, failure }) => (failure ? [[task.collection, failure]] : [])));
  }

  async function taskAtSite(id: string): Promise<Task | undefined> {
    const task = (await tasksFor([required(id)])).get(id);
    return task?.uri === undefined ? undefined : task;
  }

  return {
    async upload(id, upload) {
      const forwarded = required(id);
      if (awaitsRelease(forwarded)) await inbox.receive(forwarded, upload);
      else for await (const _ of upload.content);
    },
    async release(id, shared = []) {
      if (awaitsRelease(required(id))) await inbox.reuse(required(id), shared);
      const missing = await inbox.missing(required(id));
      if (!awaitsRelease(required(id))) return { missing: [] };
      if (missing.length > 0) return { missing };
      register.update({ peer, id }, { releasedAt: network.now() });
      void dispatch.advance({ peer, id });
      return { missing };
    },

    async status(ids) {
      await refresh(known(ids));
      const all = known(ids);
      const found = await tasksFor(all);
      const jobs = all.flatMap((forwarded) => {
        const status = statusOf(forwarded, found.get(forwarded.id));
        return status ? { id: forwarded.id, status } : [];
      });
      return { jobs };
    },
    async progress(id) {
      await refresh(known([id]).filter(({ isCancelled }) => isCancelled));
      const [forwarded] = known([id]);
      if (forwarded && !forwarded.taskId) return { progress: forwarded.ending ? "ended" : "not-started" };
      const task = forwarded && (await tasksFor([forwarded])).get(id);
      if (!task) return { progress: "unknown" };
      return { progress: progressOf(task, task.uri === undefined ? "not-started" : await tasks.progress(task)) };
    },

    async cancel(ids) {
      const all = known(ids);
      const open = all.filter(({ endedAt }) => endedAt === undefined);
      register.put(open.map((forwarded) => ({ ...forwarded, isCancelled: true })));
      await patiently(Promise.all(open.map(dispatch.advance)));
      return reply(ids, all);
    },
    async remove(ids) {
      const all = known(ids);
      const seenTasks = new Map(all.map(({ id, taskId }) => [id, taskId]));
      const failed = await actOn("clean", all);
      for (const { id, ticket, taskId, releasedAt, endedAt } of known(ids)) {
        const isOnItsWay = releasedAt && !endedAt && taskId === undefined;
        const isUnseen = taskId !== seenTasks.get(id);
        if (isOnItsWay || isUnseen) failed.set(id, { code: "conflict", message: "it has not ended" });
        if (failed.has(id)) continue;
        register.remove({ peer, id });
        if (!taskId) await inbox.discard(ticket);
      }
      return reply(ids, all, failed);
    },
    async resume(ids, quota) {
      const all = known(ids);
      const resumable = all.filter(({ taskId, isCancelled }) => taskId && !isCancelled);
      if (register.countOpen(peer) + resumable.filter(({ endedAt }) => endedAt).length > quota.jobs) {
        throw new BrokerError("limit-exceeded", `that would pass the quota of ${formatCount(quota.jobs, "job")}`);
      }
      const failed = await actOn("resume", resumable);
      for (const { id, taskId, isCancelled } of all) {
        if (!taskId || isCancelled) failed.set(id, { code: "conflict", message: "it has not failed at a site" });
      }
      return reply(ids, all, failed);
    },

    async files(id) {
      const task = await taskAtSite(id);
      return { files: task ? [...(await tasks.files(task.id))] : [] };
    },
    async read(id, path) {
      const inside = partsOfJobPath(path).join("/");
      const task = await taskAtSite(id);
      if (task) return tasks.read(task.id, inside);
      throw new BrokerError("not-found", `job ${id} has no file ${inside}`);
    },
    async log(id) {
      const task = await taskAtSite(id);
      if (task) return tasks.log(task.id);
      const { errors = [] } = statusOf(required(id), (await tasksFor([required(id)])).get(id)) ?? {};
      return Readable.from([Buffer.from(["The job has reached no site.", ...errors, ""].join("\n"))]);
    },
  };
}

async function patiently(work: Promise<unknown>): Promise<void> {
  const done = new AbortController();
  await Promise.race([work, pause(PATIENCE_SECONDS, done.signal)]).finally(() => done.abort());
}
