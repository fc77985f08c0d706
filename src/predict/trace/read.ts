import { existsSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { readTextFile } from "../../io/disk/files.ts";
import { COMMENTS } from "../../io/text/comments.ts";
import { BrokerError, type Warn } from "../../model/errors.ts";
import { formatBytes } from "../../model/format.ts";
import type { TraceFile } from "./lines.ts";
import { MAX_RANKS, parseTrace } from "./parse.ts";
import type { Trace } from "./steps.ts";

const MAX_TRACE_BYTES = 500 * 1024 ** 2;

/** `path` is the list of files that `smpirun -trace-ti` writes, or a file that holds the events itself. */
export async function readTrace(path: string, warn: Warn): Promise<Trace> {
  const text = await readTextFile(path, MAX_TRACE_BYTES, COMMENTS.lines);
  const firstEntry = /^[ \t]*[^\s#].*/m.exec(text)?.[0];
  if (firstEntry === undefined) throw new BrokerError("invalid-input", `${path} is empty`);
  if (firstEntry.startsWith("%EventDef")) {
    throw new BrokerError("invalid-input", `${path} is a Paje trace`, { suggestion: "use smpirun -trace-ti" });
  }
  const holdsEvents = /^\s*\d+(\s|$)/.test(firstEntry);
  return parseTrace(path, holdsEvents ? [{ path, text }] : await readListed(path, text), warn);
}

async function readListed(index: string, text: string): Promise<TraceFile[]> {
  const files: TraceFile[] = [];
  let size = 0;
  for (const [position, line] of text.split("\n").entries()) {
    const entry = line.trim();
    if (entry === "" || entry.startsWith("#")) continue;
    const location = { file: index, line: position + 1 };
    const path = locate(entry, dirname(index));
    if (!path) {
      const message = `the events of rank ${files.length} should be in ${entry.slice(0, 200)}, which does not exist`;
      throw new BrokerError("not-found", message, { location });
    }
    const file = { path, text: await readTextFile(path, MAX_TRACE_BYTES, COMMENTS.lines) };
    size += file.text.length;
    if (files.push(file) > MAX_RANKS || size > MAX_TRACE_BYTES) {
      const message = `a trace may have at most ${MAX_RANKS} ranks and ${formatBytes(MAX_TRACE_BYTES)}`;
      throw new BrokerError("limit-exceeded", message, { location });
    }
  }
  return files;
}

/** Entries are relative to wherever smpirun ran, but their folder is always beside the list, also after a move. */
function locate(entry: string, folder: string): string | undefined {
  const beside = join(folder, basename(dirname(entry)), basename(entry));
  return [beside, isAbsolute(entry) ? entry : join(folder, entry), entry].find(existsSync);
}
