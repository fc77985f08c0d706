import { existsSync, readdirSync } from "node:fs";
import { chmod, copyFile as copyLocal, mkdir, writeFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { mapInParallel } from "../io/pacing/parallel.ts";
import { runProgram } from "../io/running/program.ts";
import { MEGABYTE } from "../io/text/quantities.ts";
import { BrokerError } from "../model/errors.ts";
import type { InputFile, Job } from "../model/job.ts";
import { replicaScript, unpackingScript } from "../sites/launcher/replica.ts";
import { copyFile } from "../storage/copy-file.ts";
import { localPlace } from "../storage/local.ts";
import { DEFAULT_PARALLEL } from "../storage/tree.ts";
import type { Call } from "../tracker/call/call.ts";
import { requireOne } from "../tracker/call/refs.ts";
import { inputProblemOf, withSnapshots } from "../tracker/inputs/capture.ts";
import { jobOf, lastAttempt } from "../tracker/record/record.ts";
import { prepareDestination } from "../tracker/results/copy.ts";
import { writingInto } from "../tracker/results/folders.ts";
import { openStorage, placesBy, type StorageAccess } from "./storage.ts";

const SCRIPT = "arcbroker-run.sh";
const IMAGE = ".arcbroker-image";

/** See `Broker.layOut`. */
export async function layOut(call: Call, ref: string, directory: string, storage: StorageAccess): Promise<string> {
  const record = await requireOne(call, ref);
  const attempt = lastAttempt(record);
  const job = withImageFetched(withSnapshots(call, record, jobOf(record, attempt ?? {})));
  const problem =
    (!record.brokering && "another client submitted it") ||
    (job.inputs.some(({ source }) => source.kind === "parent") && "its parents have yet to deliver") ||
    inputProblemOf(call, record)?.message;
  if (problem) throw new BrokerError("conflict", `cannot lay out ${ref}, as ${problem}`);

  return writingInto(directory, async () => {
    if (existsSync(directory) && readdirSync(directory).length > 0)
      throw new BrokerError("conflict", `${directory} is not empty`, { suggestion: "name another folder" });
    await mkdir(directory, { recursive: true, mode: 0o700 });
    await putFiles(job, directory, storage);
    await unpackArchives(job, directory, call.signal);
    const script = join(directory, SCRIPT);
    const isExpanded = !record.packing && /^https?:/.test(attempt?.endpoint ?? "");
    await writeFile(script, replicaScript(job, isExpanded), { mode: 0o700, flag: "wx" });
    return script;
  });
}

/** As an ARC site does, and with the user's credentials. */
function withImageFetched(job: Job): Job {
  const { container: url = "", inputs } = job;
  if (!/^https?:/.test(url)) return job;
  return { ...job, container: IMAGE, inputs: [...inputs, { name: IMAGE, source: { kind: "remote", url } }] };
}

async function putFiles({ inputs, executable = "" }: Job, directory: string, storage: StorageAccess): Promise<void> {
  const { signal, warn } = storage;
  const isReachable = ({ source }: InputFile): boolean => source.kind === "remote" && /^(http|dav)s?:/.test(source.url);
  const client = inputs.some(isReachable) ? await openStorage(storage) : undefined;
  async function put(input: InputFile): Promise<void> {
    const { name, source } = input;
    const path = await prepareDestination(directory, name);
    if (source.kind === "local") await copyLocal(source.path, path);
    if (source.kind === "remote") {
      if (!client || !isReachable(input))
        return warn({ code: "input-left-out", message: `copy ${source.url} to ${path} yourself, as with ARC's arccp` });
      await copyFile(placesBy(client, "arccp", signal)(escaped(source.url)), localPlace(path, signal), {
        onBytes() {},
        signal,
      });
    }
    await chmod(path, input.executable || name === posix.normalize(executable) ? 0o700 : 0o600);
  }
  const files = inputs.filter(({ unpackTo }) => !unpackTo);
  await mapInParallel(files, put, DEFAULT_PARALLEL).finally(client?.close);
}

/** As ARC does before it asks for a job's URL. */
function escaped(url: string): string {
  return url.replace(/(?<=^[^/]*\/\/[^/]*)\/[^?]*/, (path) => path.split("/").map(encodeURIComponent).join("/"));
}

async function unpackArchives(job: Job, directory: string, signal = new AbortController().signal): Promise<void> {
  const archives = job.inputs.flatMap(({ name, source, unpackTo }) =>
    unpackTo && source.kind === "local" ? [[name, source.path] as const] : [],
  );
  if (archives.length === 0) return;
  const input = unpackingScript(job, new Map(archives));
  const { failure } = await runProgram(["/bin/sh"], {
    directory,
    input,
    name: "unpacking",
    signal,
    maxBytes: MEGABYTE,
  });
  if (failure) throw new BrokerError("invalid-input", failure);
}
