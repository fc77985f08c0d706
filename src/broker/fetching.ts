import { resolve } from "node:path";
import type { Warn } from "../model/errors.ts";
import { hasCode } from "../model/errors.ts";
import type { Task } from "../model/task.ts";
import { theOneNamed } from "../tracker/call/refs.ts";
import type { FileSource } from "../tracker/results/copy.ts";
import { copyFiles } from "../tracker/results/copy.ts";
import type { ResultHolder } from "../tracker/results/fetch.ts";
import { fetchResults } from "../tracker/results/fetch.ts";
import type { Broker, CallOptions } from "./broker.ts";
import type { Configuration } from "./configuration.ts";
import { TERMS, termsOf } from "./terms.ts";
/** What a broker has besides its public methods, so that results can be fetched from it. */
export interface ResultAccess {
  open(task: Task, call: CallOptions): Promise<FileSource>;
  noteCopied(ids: readonly string[], call: CallOptions): Promise<void>;
}

/** The same for a broker of one's own and for a service's. */
export function fetchingMethods(
  broker: Pick<Broker, "tasks" | "summaries" | "clean">,
  access: ResultAccess,
  { directory, home, settings }: Configuration,
  warn: Warn,
): Pick<Broker, "fetch" | "download"> {
  const atOnce = settings.tracking.transfersPerSite;
  return {
    async fetch(into, options = {}) {
      const { owner, credentials, signal, onFetched, expected } = options;
      const call = { owner, credentials, signal };
      const holder: ResultHolder = {
        tasks: (search) => broker.tasks({ ...search, ...call }),
        retired: (campaign) =>
          broker
            .summaries({ campaign, retired: "only", ...call })
            .catch((error) => (hasCode(error, "unsupported") ? [] : Promise.reject(error))),
        open: (task) => access.open(task, call),
        clean: (ids) => broker.clean(ids, call),
        noteCopied: (ids) => access.noteCopied(ids, call),
      };
      const place = { directory: resolve(directory, into), home, atOnce };
      return fetchResults(holder, { ...termsOf(TERMS.fetch, options), ...place, signal, warn, onFetched, expected });
    },

    async download(ref, into, { owner, credentials, signal } = {}) {
      const call = { owner, credentials, signal };
      const task = theOneNamed(ref, await broker.tasks({ ...call, refs: [ref] }));
      const files = await copyFiles(await access.open(task, call), resolve(directory, into), atOnce, signal);
      if (task.state === "finished") await access.noteCopied([task.id], call);
      return files;
    },
  };
}
