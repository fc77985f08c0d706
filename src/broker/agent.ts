import { pause } from "../io/pacing/pause.ts";
import { failureOf } from "../model/errors.ts";
import type { AgentOptions } from "../model/task.ts";
import type { Tracker } from "../tracker/actions/tracker.ts";
import type { Workspace } from "./workspace.ts";

/** Each probe has an interval of its own; this is only how often we look for one that is due. */
const PROBE_CHECK_SECONDS = 5;

/** Link probes take seconds, so they run beside the tracker's rounds and never delay one. */
export async function runAgent(tracker: Tracker, workspace: Workspace, options: AgentOptions): Promise<void> {
  const roundsOver = new AbortController();
  const signal = options.once ? options.signal : roundsOver.signal;
  await Promise.all([
    tracker.runAgent(options).finally(() => roundsOver.abort()),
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
