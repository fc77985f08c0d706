import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { packagePath } from "../../io/disk/package.ts";
import { pause } from "../../io/pacing/pause.ts";
import { sumOf } from "../../model/collections.ts";
import { BrokerError, messageOf } from "../../model/errors.ts";
import type { CommandEnv } from "../command-env.ts";
import { lastingOptionsOf } from "../flags/watching.ts";
import { printAside } from "../output.ts";

export interface Detached {
  readonly pid?: number;
  readonly log: string;
}

const LOOK_EVERY_SECONDS = 0.2;
const MOST_LOOKS = 150;

/** A watcher goes on when its terminal is closed. */
export function outlastHangUp(): void {
  process.on("SIGHUP", () => {});
}

/** Leaves `arcbroker wait` running in a session of its own. Returns once `status` would show it, or it has ended. */
export async function detach(campaign: string, args: object, env: CommandEnv): Promise<Detached> {
  const { broker, configuration, signal } = env;
  const log = join(configuration.home, "logs", `${campaign.replace(/[*?]/g, "_")}.log`);
  const countWatchers = async (): Promise<number> =>
    sumOf(await broker.campaigns({ campaign, signal }), ({ watchers = [] }) => watchers.length);
  const before = await countWatchers();
  const watcher = await startLogging(["wait", campaign, ...lastingOptionsOf(args)], log);
  for (let looks = 0; looks < MOST_LOOKS && watcher.exitCode === null; looks++) {
    if ((await countWatchers()) > before) break;
    await pause(LOOK_EVERY_SECONDS, signal);
  }
  if (watcher.exitCode) throw new BrokerError("conflict", `the watcher of ${campaign} ended at once; ${log} says why`);
  printAside(`Process ${watcher.pid} looks after ${campaign}, and logs to ${log}`);
  return { pid: watcher.pid, log };
}

async function startLogging(words: readonly string[], log: string) {
  try {
    await mkdir(dirname(log), { recursive: true, mode: 0o700 });
    const file = await open(log, "a", 0o600);
    const child = spawn(process.execPath, [packagePath("dist", "arcbroker.js"), ...words], {
      detached: true,
      stdio: ["ignore", file.fd, file.fd],
    });
    await once(child, "spawn").finally(() => file.close());
    child.unref();
    return child;
  } catch (cause) {
    const suggestion = `run arcbroker ${words.slice(0, 2).join(" ")} yourself`;
    throw new BrokerError("conflict", `no watcher could be started: ${messageOf(cause)}`, { cause, suggestion });
  }
}
