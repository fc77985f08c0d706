import { once } from "node:events";
import { posix } from "node:path";
import type { Readable } from "node:stream";
import { unlessMissing } from "../../io/disk/files.ts";
import { shellWord } from "../../io/text/shell.ts";
import { hasEnded } from "../../model/status.ts";
import { partsOfJobPath } from "../paths.ts";
import type { FilePart, SessionFile } from "../site.ts";
import { inTurn, type Upload, withContent } from "../transfers.ts";
import { type CommandOptions, NOT_FOUND_STATUS } from "./host.ts";
import type { Report } from "./report.ts";
import { outputOf, type RunnerOptions } from "./runner.ts";

export async function sendFile(runner: RunnerOptions, id: string, upload: Upload, signal?: AbortSignal): Promise<void> {
  const command = inJobFolder(runner, id, writing(upload, "cat"));
  await withContent(upload, ({ body }) => outputOf(runner.host, command, { input: body, signal }));
}

/** Gives the job a copy of its own of a file that the site keeps under its digest, and sends that if need be. */
export async function shareFile(
  runner: RunnerOptions,
  id: string,
  upload: Upload,
  signal?: AbortSignal,
): Promise<void> {
  const { host, folder } = runner;
  const kept = `../../shared/${upload.digest}`;
  const run = (command: string, input?: CommandOptions["input"]) =>
    outputOf(host, inJobFolder(runner, id, command), { input, signal });
  const copying = `[ -f ${kept} ] || ${notFound("")}; touch ${kept} && ${writing(upload, `cat ${kept}`)}`;
  const copy = async (): Promise<boolean> => (await unlessMissing(run(copying))) !== undefined;
  const storing = `mkdir -p ../../shared && [ "$(tee ${kept}.$$ | sha256sum)" = "${upload.digest}  -" ] &&
    [ "$(wc -c <${kept}.$$)" = ${upload.sizeBytes} ] && mv ${kept}.$$ ${kept}; rm -f ${kept}.$$`;
  const storeAndCopy = async (): Promise<boolean> => {
    await withContent(upload, ({ body }) => run(storing, body));
    return copy();
  };
  const key = `${host.name} ${folder} ${upload.digest}`;
  const isShared = (await copy()) || (await inTurn(key, async () => (await copy()) || storeAndCopy()));
  if (!isShared) await sendFile(runner, id, upload, signal);
}

function writing({ name, executable }: Upload, source: string): string {
  const path = workPath(name);
  const steps = [`mkdir -p ${shellWord(posix.dirname(path))}`, `${source} >${shellWord(path)}`];
  return [...steps, ...(executable ? [`chmod +x ${shellWord(path)}`] : [])].join(" && ");
}

export function workPath(path: string): string {
  return ["work", ...partsOfJobPath(path)].join("/");
}

/** `path` is relative to the job's folder. A missing file rejects here, not later in the stream. */
export async function openFile(
  runner: RunnerOptions,
  id: string,
  path: string,
  signal?: AbortSignal,
  part?: FilePart,
): Promise<Readable> {
  const stream = runner.host.run(readCommand(runner, id, path, part), { signal });
  await once(stream, "readable");
  return stream;
}

/** As at an ARC site, a job that has ended offers only its outputs. Links are left out. */
export async function listFiles(runner: RunnerOptions, report: Report, signal?: AbortSignal): Promise<SessionFile[]> {
  const command = inJobFolder(runner, report.id, "find work -type f -printf '%s %P\\0'");
  const files = (await outputOf(runner.host, command, { signal }))
    .split("\0")
    .filter(Boolean)
    .map((entry) => ({
      path: partsOfJobPath(entry.slice(entry.indexOf(" ") + 1)).join("/"),
      sizeBytes: Number.parseInt(entry, 10),
    }));
  if (!hasEnded(report.status.state)) return files;
  const kept = new Set((await outputNames(runner, report, signal)).map((name) => posix.join("/", name, ".")));
  const isKept = (path: string): boolean => kept.has(path) || (path !== "/" && isKept(posix.dirname(path)));
  return files.filter(({ path }) => isKept(`/${path}`));
}

/** An output named `@list` stands for the files that the job names in `list`, one on each line. */
async function outputNames(runner: RunnerOptions, { id, status, outputs }: Report, signal?: AbortSignal) {
  const lists = outputs
    .filter((name) => name.startsWith("@"))
    .map((name) => unlessMissing(outputOf(runner.host, readCommand(runner, id, workPath(name.slice(1))), { signal })));
  const listed = (await Promise.all(lists)).flatMap((list = "") => list.match(/^(\\.|[^\s\\])+/gm) ?? []);
  const streams = [status.stdout, status.stderr].filter((name) => name !== undefined);
  return [...outputs, ...streams, ...listed.map((name) => name.replace(/\\(.)/g, "$1"))];
}

function readCommand(runner: RunnerOptions, id: string, path: string, part?: FilePart): string {
  const missing = notFound(`job ${id} has no file ${path.replace(/^work\//, "")}`);
  return inJobFolder(runner, id, `[ -f ${shellWord(path)} ] || ${missing}; ${readerOf(part)} <${shellWord(path)}`);
}

function readerOf(part: FilePart | undefined): string {
  if (typeof part !== "object") return part === undefined ? "cat" : `tail -c ${part}`;
  return `dd iflag=skip_bytes,count_bytes skip=${part.start} count=${part.bytes} bs=64K status=none`;
}

function inJobFolder({ folder }: RunnerOptions, id: string, command: string): string {
  const place = shellWord(posix.join(folder, "jobs", id));
  return `CDPATH= cd -- ${place} 2>/dev/null || ${notFound(`there is no job ${id}`)}; ${command}`;
}

function notFound(message: string): string {
  return `{ printf %s ${shellWord(message)} >&2; exit ${NOT_FOUND_STATUS}; }`;
}
