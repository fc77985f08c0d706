import { lstat, rename } from "node:fs/promises";
import { join } from "node:path";
import { prepareJobs } from "../../describe/prepare.ts";
import { listArchive } from "../../io/disk/archive.ts";
import { unlessMissing } from "../../io/disk/files.ts";
import { measureInput } from "../../io/disk/measure.ts";
import { covers } from "../../io/text/patterns.ts";
import { formatSome } from "../../model/format.ts";
import type { InputFile, Job } from "../../model/job.ts";
import type { Task } from "../../model/task.ts";
import { shortIdOf } from "../../model/task.ts";
import { prepareDestination } from "../../tracker/results/copy.ts";
import { sweepDrafts, withDraft } from "../../tracker/results/drafts.ts";
import { folderNameOf, SHELVES, writingInto } from "../../tracker/results/folders.ts";
import type { CommandEnv } from "../command-env.ts";
// `run` puts a job's outputs among its user's own files, none of which must be lost by that.

/** The digests that the inputs had when they were sent, by their paths in the jobs. */
export type SentInputs = ReadonlyMap<string, ReadonlySet<string>>;

/** Only of those that an output's name or pattern would bring back. */
export async function inputsAmongOutputs(
  jobs: readonly Job[],
  { configuration, signal }: CommandEnv,
): Promise<SentInputs> {
  const sent = new Map<string, Set<string>>();
  const seen = new Set<string>();
  for (const { inputs, outputs } of await prepareJobs(jobs, configuration.directory)) {
    const comesBack = (path: string): boolean => outputs.some(({ name }) => covers(name, path));
    for (const input of inputs) {
      const key = JSON.stringify([input, outputs]);
      if (seen.has(key)) continue;
      seen.add(key);
      for (const { path, file } of (await filesIn(input)).filter(({ path }) => comesBack(path))) {
        sent.set(path, (sent.get(path) ?? new Set()).add((await measureInput(file, signal)).digest));
      }
    }
  }
  return sent;
}

async function filesIn({ name, source, unpackTo }: InputFile): Promise<{ path: string; file: string }[]> {
  if (source.kind !== "local") return [];
  const listing = unpackTo === undefined ? undefined : await listArchive(source.path);
  if (!listing) return [{ path: name, file: source.path }];
  return listing.entries.flatMap(({ kind, name: raw }) => {
    const path = Buffer.from(raw, "latin1").toString();
    return kind === "folder"
      ? []
      : { path: join(unpackTo ?? "", path), file: join(Buffer.from(listing.root, "latin1").toString(), path) };
  });
}

/** An input that the job left alone does not come back. A failed run replaces nothing, and what a finished one replaces is kept. */
export async function fetchAmongFiles(
  task: Task,
  folder: string,
  sent: SentInputs,
  { broker, signal, warn }: CommandEnv,
): Promise<void> {
  const hasFailed = task.state !== "finished";
  const shelf = join(
    hasFailed ? SHELVES.failed : SHELVES.earlier,
    `${folderNameOf(task.job.name ?? "job")}-${shortIdOf(task)}`,
  );
  const digestOf = async (file: string): Promise<string> => (await measureInput(file, signal)).digest;
  const move = async (from: string, path: string): Promise<void> =>
    rename(from, await prepareDestination(folder, path));
  const shelved: string[] = [];

  async function place(path: string, fetched: string): Promise<void> {
    if (sent.has(path) && sent.get(path)?.has(await digestOf(fetched))) return;
    const own = await prepareDestination(folder, path);
    const stats = await unlessMissing(lstat(own));
    if (!stats) return rename(fetched, own);
    if (stats.isFile() && (await digestOf(own)) === (await digestOf(fetched))) return;
    shelved.push(path);
    await move(hasFailed ? fetched : own, join(shelf, path));
    if (!hasFailed) await rename(fetched, own);
  }

  await writingInto(folder, () =>
    withDraft(folder, async (draft) => {
      for (const { path } of await broker.download(task.id, draft, { signal })) await place(path, join(draft, path));
    }).finally(() => sweepDrafts(folder)),
  );
  if (shelved.length === 0) return;
  const [names, where] = [formatSome(shelved, 5), join(folder, shelf)];
  const message = hasFailed
    ? `the failed run's ${names} replaced nothing, and is in ${where}`
    : `the earlier ${names} is kept in ${where}`;
  warn({ code: "files-kept", message });
}
