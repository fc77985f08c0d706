import type { BigIntStats } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { readTextFile } from "../io/disk/files.ts";
import type { Question } from "../io/net/gather.ts";
import { BrokerError, hasCode, messageOf } from "../model/errors.ts";
import type { QueryOptions } from "../model/sources.ts";
import type { Target } from "../model/target.ts";
import { type Clock, DAY } from "../model/time.ts";

const MAX_RECORDING_BYTES = 128 * 1024 * 1024;
const RECORDING_NAME = /^[^.].*\.(ldif|xml|json)$/i;
/** Two writes this close together can leave a file with the same times. */
const FILE_CLOCK_TICK_MS = { fine: 20, wholeSeconds: 2000 };

/** A file has no silence to explain, so it can also be asked without a gatherer. */
interface RecordingQuestion extends Question<readonly Target[]> {
  ask(options: QueryOptions): Promise<readonly Target[]>;
}

export function isRecording(name: string): boolean {
  return /^file:/i.test(name);
}

/** One question for the file that `file:PATH` names, or for each recording in that folder. */
export async function recordingQuestions(name: string, now: Clock): Promise<RecordingQuestion[]> {
  const path = resolve(/^file:\/\/\//i.test(name) && !/[?#]|%(?!20)/.test(name) ? fileURLToPath(name) : name.slice(5));
  try {
    const stats = await stat(path, { bigint: true });
    if (!stats.isDirectory()) return [questionOf(path, stats, now)];
    const files = (await readdir(path)).filter((file) => RECORDING_NAME.test(file)).map((file) => join(path, file));
    if (files.length === 0) throw new Error("it holds no .ldif, .xml or .json file");
    return await Promise.all(
      files.sort().map(async (file) => questionOf(file, await stat(file, { bigint: true }), now)),
    );
  } catch (cause) {
    if (hasCode(cause, "ENOENT")) throw new BrokerError("not-found", `${path} does not exist`, { cause });
    throw new BrokerError("invalid-input", `cannot read ${path}: ${messageOf(cause)}`, { cause });
  }
}

function questionOf(path: string, stats: BigIntStats, now: Clock): RecordingQuestion {
  const source = `file:${path}`;
  return {
    id: source,
    // A pipe gives something else each time.
    cacheSeconds: stats.isFile() ? DAY : 0,
    version: [stats.dev, stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs].join(),
    async ask({ warn }) {
      const [{ readDocument }, { cleanQueue }] = await Promise.all([
        import("./documents.ts"),
        import("./cleaning/clean.ts"),
        untilChangesShow(stats),
      ]);
      const queues = readDocument(await readTextFile(path, MAX_RECORDING_BYTES), source, path);
      if (queues.length === 0)
        warn({ code: "recording-empty", message: "describes no queue", location: { file: path } });
      const origin = { source, fetchedAt: Math.min(now(), Number(stats.mtimeNs) / 1e9) };
      return queues.map((queue) => cleanQueue(queue, origin));
    },
  };
}

/** After this, any further write gives the file another version. */
async function untilChangesShow({ ctimeNs, ctimeMs }: BigIntStats): Promise<void> {
  const tickMs = ctimeNs % 1_000_000_000n === 0n ? FILE_CLOCK_TICK_MS.wholeSeconds : FILE_CLOCK_TICK_MS.fine;
  const remainingMs = Number(ctimeMs) + tickMs - Date.now();
  if (remainingMs > 0) await sleep(Math.min(remainingMs, tickMs));
}
