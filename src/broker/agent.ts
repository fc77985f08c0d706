import { resolve } from "node:path";
import { pause } from "../io/pacing/pause.ts";
import { failureOf } from "../model/errors.ts";
import type { AgentOptions } from "../model/task.ts";
import type { Services } from "../tracker/call/call.ts";
import { ResultFolders } from "../tracker/results/folders.ts";
import type { Clients } from "../tracker/watching/agent.ts";
import { runRounds } from "../tracker/watching/agent.ts";
import type { Connections } from "./connections.ts";
import { createGrid } from "./grid.ts";
import type { Workspace } from "./workspace.ts";

/** Each probe has an interval of its own; this is only how often we look for one that is due. */
const PROBE_CHECK_SECONDS = 5;

/** Link probes take seconds, so they run beside the tracker's rounds and never delay one. */
export async function runAgent(
  services: Services,
  workspace: Workspace,
  connections: Connections,
  options: AgentOptions,
): Promise<void> {
  const { home, directory, user, settings } = workspace.configuration;
  const clients: Clients = {
    owners: workspace.options.owners ?? (async () => [user]),
    async gridOf(owner) {
      const connection = await connections.forAgent(owner);
      return connection && createGrid({ owner, connection }, workspace);
    },
  };
  const copying = { atOnce: settings.tracking.transfersPerSite, signal: options.signal };
  const { outputDirectory: into } = options;
  const folders = into === undefined ? undefined : await ResultFolders.open(home, resolve(directory, into), copying);
  const roundsOver = new AbortController();
  const signal = options.once ? options.signal : roundsOver.signal;
  await Promise.all([
    runRounds(services, clients, { ...options, folders }).finally(() => {
      roundsOver.abort();
      return folders?.close();
    }),
    probeLinks(workspace, { once: options.once, signal }).catch((error) => {
      if (!signal?.aborted) workspace.events.warn({ code: "probe-failed", message: failureOf(error).message });
    }),
  ]);
}

async function probeLinks({ monitoring }: Workspace, { once, signal }: AgentOptions): Promise<void> {
  await monitoring.probe({ signal });
  while (!once) {
    await pause(PROBE_CHECK_SECONDS, signal);
    await monitoring.probe({ signal });
  }
}
