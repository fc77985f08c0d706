import { hash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, rm, rmdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { unlessMissing } from "../../io/disk/files.ts";
import { DAY } from "../../model/time.ts";
import { isRunning, nameOfMachine } from "../record/claims.ts";

// Results come into a hidden folder beside their place, and take that place whole.

const DRAFTS = ".arcbroker-drafts";
const machine = (): string => hash("sha256", nameOfMachine()).slice(0, 8);

/** The folder is gone afterwards, unless `work` has moved it. */
export async function withDraft<Result>(directory: string, work: (draft: string) => Promise<Result>): Promise<Result> {
  const draft = join(directory, DRAFTS, `${machine()}-${process.pid}-${randomUUID()}`);
  try {
    return await work(draft);
  } finally {
    if (existsSync(draft)) await rm(draft, { recursive: true, force: true });
  }
}

/** Removes what killed processes have left. Those of another machine get a day, as we cannot ask whether they live. */
export async function sweepDrafts(directory: string): Promise<void> {
  const drafts = join(directory, DRAFTS);
  for (const name of await readdir(drafts).catch(() => [])) {
    const [host, pid] = name.split("-");
    const { mtimeMs = 0 } = (await unlessMissing(stat(join(drafts, name)))) ?? {};
    const isLeft = host === machine() ? !isRunning(Number(pid)) : Date.now() - mtimeMs > DAY * 1000;
    if (isLeft) await rm(join(drafts, name), { recursive: true, force: true });
  }
  await removeIfEmpty(drafts);
}

export async function removeIfEmpty(folder: string): Promise<void> {
  await rmdir(folder).catch(() => {});
}
