import { amend } from "../discover/amend.ts";
import type { JobStatus } from "../model/status.ts";
import type { Target } from "../model/target.ts";
import { DAY, type EpochSeconds } from "../model/time.ts";
import type { Workspace } from "./workspace.ts";

// No site publishes whether it runs containers, so we remember where a job found that it does not.

const KEY = "no-container-runtime";
const REMEMBERED_SECONDS = 7 * DAY;

/** Until when, by endpoint and queue. */
type Lacks = Record<string, EpochSeconds>;

export async function noteNoRuntime({ cache, now }: Workspace, endpoint: string, status: JobStatus): Promise<void> {
  const { queue = "", endedAt = now() } = status;
  const lasting = Object.entries((await cache.get<Lacks>(KEY)) ?? {}).filter(([, until]) => until > now());
  await cache.set(KEY, Object.fromEntries([...lasting, [`${endpoint} ${queue}`, endedAt + REMEMBERED_SECONDS]]));
}

export async function withRuntimes({ cache, now }: Workspace, targets: readonly Target[]): Promise<readonly Target[]> {
  const lacks = await cache.get<Lacks>(KEY);
  if (!lacks) return targets;
  const isLacking = ({ endpoint, queue }: Target): boolean =>
    [queue, ""].some((name) => (lacks[`${endpoint} ${name}`] ?? 0) > now());
  return targets.map((target) => (isLacking(target) ? amend(target, { containers: false }) : target));
}
