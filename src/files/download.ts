import { randomUUID } from "node:crypto";
import { createWriteStream } from "node:fs";
import { lstat, mkdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { unlessMissing } from "../io/files.ts";
import { mapInParallel } from "../io/parallel.ts";
import { BrokerError, hasCode, messageOf } from "../model/errors.ts";
import { partsOfJobPath } from "../sites/paths.ts";
import type { SessionFile, Site } from "../sites/site.ts";
import type { Call } from "../tasks/call.ts";
import type { TaskRecord } from "../tasks/record.ts";
import { siteJobOf } from "../tasks/site-job.ts";

export async function jobAtSite({ grid, down }: Call, record: TaskRecord): Promise<{ site: Site; uri: string }> {
  const siteJob = siteJobOf(record);
  if (!siteJob) throw new BrokerError("not-found", `task ${record.id} is ${record.state}, and has no job at a site`);
  const failure = down.get(siteJob.attempt.endpoint);
  if (failure) throw new BrokerError(failure.code, failure.message);
  return { site: await grid.site(siteJob.attempt.endpoint), uri: siteJob.uri };
}

export async function download(call: Call, record: TaskRecord, directory: string): Promise<SessionFile[]> {
  const { signal, settings } = call;
  const { site, uri } = await jobAtSite(call, record);
  const source = { files: await site.files(uri, signal), read: (path: string) => site.read(uri, path, signal) };
  const all = withLog(source, record.job.logDirectory, () => site.log(uri, signal));
  return copyFiles(all, directory, settings.tracking.transfersPerSite, signal);
}

interface FileSource {
  readonly files: readonly SessionFile[];
  read(path: string): Promise<Readable>;
}

/** Over REST, A-REX shows no `gmlog` folder among a job's files, so its log is put there under ARC's name for it. */
export function withLog(
  source: FileSource,
  logDirectory: string | undefined,
  readLog: () => Promise<Readable>,
): FileSource {
  if (!logDirectory) return source;
  const logPath = partsOfJobPath(`${logDirectory}/errors`).join("/");
  if (source.files.some(({ path }) => path === dirname(logPath) || path === logPath)) return source;
  return {
    files: [...source.files, { path: logPath }],
    read: async (path) =>
      path === logPath ? ((await unlessMissing(readLog())) ?? Readable.from([])) : source.read(path),
  };
}

/** Each file appears whole or not at all, and none outside `directory`, whatever the source calls it. */
export async function copyFiles(
  { files, read }: FileSource,
  directory: string,
  atOnce: number,
  signal?: AbortSignal,
): Promise<SessionFile[]> {
  const copy = async ({ path }: SessionFile): Promise<SessionFile> => {
    const destination = await prepareDestination(directory, path);
    return { path, sizeBytes: await save(await read(path), destination, signal) };
  };
  try {
    await mkdir(directory, { recursive: true, mode: 0o700 });
    return await mapInParallel(files, copy, atOnce);
  } catch (cause) {
    if (cause instanceof BrokerError || signal?.aborted) throw cause;
    throw new BrokerError("invalid-input", `cannot download into ${directory}: ${messageOf(cause)}`, { cause });
  }
}

/** Makes the file's folders one by one, as a symbolic link among them could lead anywhere. */
async function prepareDestination(directory: string, path: string): Promise<string> {
  const parts = partsOfJobPath(path);
  let folder = directory;
  for (const part of parts.slice(0, -1)) {
    folder = join(folder, part);
    await mkdir(folder).catch((error) => (hasCode(error, "EEXIST") ? undefined : Promise.reject(error)));
    if (!(await lstat(folder)).isDirectory()) throw new BrokerError("conflict", `${folder} is not a plain folder`);
  }
  return join(directory, ...parts);
}

/** Gives the number of bytes. The file is on the disk before this returns, since the site's copy may go next. */
async function save(content: Readable, destination: string, signal?: AbortSignal): Promise<number> {
  const draft = join(dirname(destination), `.${randomUUID()}.part`);
  try {
    const file = createWriteStream(draft, { flags: "wx", flush: true });
    await pipeline(content, file, { signal });
    await rename(draft, destination);
    return file.bytesWritten;
  } finally {
    await rm(draft, { force: true });
  }
}
