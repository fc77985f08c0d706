import { posix, sep } from "node:path";
import { completeJobs } from "../../describe/prepare.ts";
import { BrokerError } from "../../model/errors.ts";
import type { InputFile, Job } from "../../model/job.ts";
import type { Task } from "../../model/task.ts";
import type { SentFile } from "../api/requests.ts";
import type { Uploads } from "../uploads.ts";
import { forbidden } from "./sites.ts";

interface Sender {
  readonly owner: string;
  readonly uploads: Uploads;
  readonly allowServerFiles: boolean;
}

/** Points every local input, listed or implied, at the file that came with the request. */
export async function withSentFiles(jobs: readonly Job[], files: readonly SentFile[], sender: Sender): Promise<Job[]> {
  return withStoredFiles(jobs, await storeFiles(files, sender), sender);
}

/** Where each is on this machine, by its path in the jobs. */
export async function storeFiles(files: readonly SentFile[], sender: Sender): Promise<ReadonlyMap<string, string>> {
  const stored = new Map<string, string>();
  for (const file of files) {
    const path = posix.normalize(file.path);
    if (stored.has(path)) throw new BrokerError("invalid-input", `files names ${file.path} twice`);
    stored.set(path, await store(file, sender));
  }
  return stored;
}

export function withStoredFiles(
  jobs: readonly Job[],
  stored: ReadonlyMap<string, string>,
  sender: Sender,
): Promise<Job[]> {
  return completeJobs(jobs, (input) => {
    if (input.source.kind !== "local") return input;
    const path = stored.get(posix.normalize(input.source.path));
    if (path) return { ...input, source: { kind: "local", path } };
    if (sender.allowServerFiles) return input;
    throw forbidden(`the input ${input.source.path} is not among the request's files`, "allowServerFiles");
  });
}

async function store(file: SentFile, { owner, uploads }: Sender): Promise<string> {
  const content = "text" in file ? Buffer.from(file.text) : "base64" in file && Buffer.from(file.base64, "base64");
  const id = "upload" in file ? file.upload : (await uploads.receive(owner, content ? [content] : [])).id;
  const path = await uploads.pathOf(owner, id);
  if (path) return path;
  throw new BrokerError("not-found", `the upload for ${file.path} is unknown, or has expired`);
}

/** Where the service keeps an upload is nobody's business, so it goes by the name that it has in the job. */
export function withoutServerPaths(task: Task): Task {
  return { ...task, job: withPlainInputs(task.job) };
}

function withPlainInputs(job: Job): Job {
  const plain = (input: InputFile): InputFile =>
    input.source.kind === "local" && input.source.path.startsWith(sep)
      ? { ...input, source: { kind: "local", path: input.name } }
      : input;
  return { ...job, inputs: job.inputs.map(plain), alternatives: job.alternatives?.map(withPlainInputs) };
}
