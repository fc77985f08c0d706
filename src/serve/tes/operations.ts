import { pathToFileURL } from "node:url";
import { packageVersion } from "../../io/disk/package.ts";
import { MEGABYTE } from "../../io/text/quantities.ts";
import { byId } from "../../model/collections.ts";
import { BrokerError } from "../../model/errors.ts";
import { formatBytes } from "../../model/format.ts";
import { idsOf, isFinal, type Task } from "../../model/task.ts";
import type { AuthenticatedRequest, ServiceContext } from "../context.ts";
import { createCloser } from "./closer.ts";
import { createIntake } from "./intake.ts";
import { type Heading, openLedger } from "./ledger.ts";
import { foldersOf } from "./local-files.ts";
import { createCopier } from "./opened.ts";
import { BACKEND_PARAMETERS } from "./resources.ts";
import type { ListQuery, TesTask, View } from "./schema.ts";
import { translate } from "./translate.ts";
import { logsOf, stateOf, viewOf } from "./views.ts";

type Call = AuthenticatedRequest["call"];

/** GA4GH's Task Execution Service, on the service's broker. A TES task is one of the broker's, and has its ID. */
export interface Tes {
  serviceInfo(url: string, call: Call): { name: string; description: string; storage: string[] };
  create(task: TesTask, call: Call): Promise<object>;
  get(id: string, view: View, call: Call): Promise<object>;
  list(query: ListQuery, call: Call): Promise<object>;
  cancel(id: string, call: Call): Promise<object>;
  /** Delivers outputs until the service closes. */
  run(): Promise<void>;
  close(): Promise<void>;
}

/** A page of whole tasks is cut short once it is this large. */
const MAX_PAGE_BYTES = 32 * MEGABYTE;
const TASKS_PER_READ = 300;

export async function openTes(context: ServiceContext): Promise<Tes> {
  const { broker, configuration } = context;
  const { storageQuota } = configuration.settings.service;
  const ledger = await openLedger(configuration.home);
  const intake = createIntake(ledger, context);
  const copy = createCopier(context.uploads);
  const closer = createCloser(ledger, context);

  function headingOf(id: string, { owner }: Call): Heading {
    const heading = ledger.heading(owner, id);
    if (heading) return heading;
    throw new BrokerError("not-found", `no task is known as ${id}`);
  }

  async function openTasksOf(headings: readonly Heading[], call: Call): Promise<Map<string, Task>> {
    const refs = idsOf(headings.filter(({ state }) => !state));
    return byId(refs.length > 0 ? await broker.tasks({ ...call, refs }) : []);
  }

  /** Only the broker knows the state of a task that has not ended. */
  async function* matches(query: ListQuery, call: Call): AsyncGenerator<[Heading, Task?]> {
    let before = query.page_token;
    do {
      const headings = ledger.page(call.owner, query, before, TASKS_PER_READ);
      const open = await openTasksOf(headings, call);
      for (const heading of headings) {
        const task = open.get(heading.id);
        if (query.state === undefined || stateOf(heading, task) === query.state) yield [heading, task];
      }
      before = headings[TASKS_PER_READ - 1]?.id;
    } while (before);
  }

  function show(heading: Heading, view: View, task?: Task): { id: string } {
    const minimal = { id: heading.id, state: stateOf(heading, task) };
    if (view === "MINIMAL") return minimal;
    const entry = ledger.entry(heading.id);
    return { ...minimal, ...(entry && viewOf(view, entry, task)) };
  }

  return {
    serviceInfo: (url, { owner }) => ({
      id: "arcbroker",
      name: "arcbroker",
      description: "A resource broker for NorduGrid ARC grids",
      type: { group: "org.ga4gh", artifact: "tes", version: "1.1.0" },
      organization: { name: configuration.user, url },
      version: packageVersion(),
      storage: foldersOf(owner, configuration).map((folder) => pathToFileURL(folder).href),
      tesResources_backend_parameters: BACKEND_PARAMETERS,
    }),

    async create(asked, call) {
      if (ledger.bytesOf(call.owner) + JSON.stringify(asked).length > storageQuota) {
        throw new BrokerError("limit-exceeded", `your TES tasks of the last 30 days pass ${formatBytes(storageQuota)}`);
      }
      const task = await intake.submit(await translate(asked, call.owner, context, copy), call);
      closer.notice(task);
      return { id: task.id };
    },

    async get(id, view, call) {
      const tasks = await openTasksOf([headingOf(id, call)], call);
      // It may have ended meanwhile.
      return show(headingOf(id, call), view, tasks.get(id));
    },

    async list(query, call) {
      const { view, page_size, tag_key, tag_value } = query;
      if (tag_value.length > tag_key.length) throw new BrokerError("invalid-input", "a tag_value has no tag_key");
      const tasks: { id: string }[] = [];
      let bytes = 0;
      for await (const [heading, task] of matches(query, call)) {
        if (tasks.length === page_size || bytes > MAX_PAGE_BYTES) return { tasks, next_page_token: tasks.at(-1)?.id };
        tasks.push(show(heading, view, task));
        if (view !== "MINIMAL") bytes += heading.sizeBytes;
      }
      return { tasks };
    },

    async cancel(id, call) {
      // To cancel what has ended is no error, and a kill that fails now is sent again by the agent.
      const task = (await openTasksOf([headingOf(id, call)], call)).get(id);
      const entry = task && isFinal(task.state) && ledger.entry(id);
      // Only its outputs are awaited, perhaps from a site that is down.
      if (entry) ledger.end(id, "CANCELED", { ...entry, logs: logsOf(task, entry.warnings) }, context.now());
      else if (task) await broker.cancel([id], call);
      return {};
    },

    run: closer.run,
    close: () => intake.drain().finally(ledger.close),
  };
}
