import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createBroker } from "../../src/index.ts";
import { openSqlite } from "../../src/io/disk/sqlite.ts";
import { temporaryFolder } from "../support/files.ts";

/** Where `write-fixture` ran the release. */
const WRITTEN_IN = "/home/user";

/** The state in which each task was left, by its name. */
export const STORED = {
  finished: "finished",
  failed: "failed",
  blocked: "blocked",
  cancelled: "cancelled",
  doubtful: "doubtful",
  running: "running",
  queued: "queued",
  held: "held",
  waiting: "waiting",
  "in-the-way": "running",
  stopping: "queued",
  "before-create": "submitting",
  "after-create": "submitting",
  "before-release": "submitting",
  "after-release": "submitting",
};
const UNFINISHED = { failed: "failed", blocked: "blocked", cancelled: "cancelled", stopping: "cancelled" };

/** The homes that a release wrote, in a temporary folder. Nothing in them is changed but that folder's name. */
export async function unpackRelease(t, version) {
  const folder = temporaryFolder(t);
  execFileSync("tar", ["-xzof", join(import.meta.dirname, "fixtures", `${version}.tar.gz`), "-C", folder]);
  for (const name of ["sqlite", "provider"]) {
    const database = await openSqlite(join(folder, name, "tasks.db"));
    database.query("UPDATE arcbroker_tasks SET body = replace(body, ?, ?)", [WRITTEN_IN, folder]);
    database.close();
  }
  // The held tasks must go on from their snapshots.
  writeFileSync(join(folder, "data"), "changed since\n");
  const homeAt = (name) => ({
    home: join(folder, name),
    env: { PATH: process.env.PATH, HOME: folder, ARCBROKER_HOME: join(folder, name) },
  });
  const dump = readFileSync(join(folder, "postgres.sql"), "utf8").replaceAll(WRITTEN_IN, folder);
  return { sqlite: homeAt("sqlite"), provider: homeAt("provider"), postgres: { ...homeAt("postgres"), dump } };
}

export async function finishesStoredWork(t, { home, env, store }, stored = STORED) {
  const broker = await createBroker({ environment: env, store });
  t.after(() => broker.close());
  const statesOf = (tasks) => Object.fromEntries(tasks.map(({ job, state }) => [job.name, state]));
  const names = Object.keys(stored);
  assert.deepEqual(statesOf(await broker.tasks()), stored);

  const ended = await broker.wait(names, { signal: AbortSignal.timeout(300_000) });
  assert.deepEqual(statesOf(ended), Object.fromEntries(names.map((name) => [name, UNFINISHED[name] ?? "finished"])));
  const finished = names.filter((name) => !UNFINISHED[name]);
  for (const name of finished) {
    await broker.download(name, join(home, "results", name));
    assert.equal(readFileSync(join(home, "results", name, "result"), "utf8"), "stored by the release\n");
  }
  // The job that is being stopped may start before its kill arrives.
  const runs = readFileSync(join(home, "runs"), "utf8").replace("stopping\n", "");
  assert.deepEqual(
    runs.split("\n").filter(Boolean).sort(),
    ["failed", ...finished.filter((name) => !name.startsWith("peer-"))].sort(),
  );
  await broker.clean(names);
  assert.deepEqual(await broker.tasks(), []);
}
