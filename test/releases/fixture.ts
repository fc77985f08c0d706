import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { createBroker } from "../../src/index.ts";
import { openSqlite } from "../../src/io/disk/sqlite.ts";
import { temporaryFolder } from "../support/files.ts";
import { commandPath } from "../support/programs.ts";

/** Where `write-fixture` ran the release. */
const WRITTEN_IN = "/home/user";
const COLUMNS_WITH_PATHS = { "tasks.db": ["arcbroker_tasks", "body"], "tes.db": ["tasks", "entry"] };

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

/** Both called themselves 1.0, so the later one goes by its commit. */
export const RELEASES = ["1.0", "f9eb8ad"];

/** The homes that a release wrote, in a temporary folder. Nothing in them is changed but that folder's name. */
export async function unpackRelease(t, version) {
  const folder = temporaryFolder(t);
  execFileSync("tar", ["-xzof", join(import.meta.dirname, "fixtures", `${version}.tar.gz`), "-C", folder]);
  const moved = (path) => readFileSync(path, "utf8").replaceAll(WRITTEN_IN, folder);
  for (const path of readdirSync(folder, { recursive: true }).map((name) => join(folder, name))) {
    if (/\/recipes\/.*\.json$/.test(path)) writeFileSync(path, moved(path));
    const [table, column] = COLUMNS_WITH_PATHS[basename(path)] ?? [];
    if (!table) continue;
    const database = await openSqlite(path);
    database.query(`UPDATE ${table} SET ${column} = replace(${column}, ?, ?)`, [WRITTEN_IN, folder]);
    database.close();
  }
  // The held tasks must go on from their snapshots.
  writeFileSync(join(folder, "data"), "changed since\n");
  const homeAt = (name) => ({
    home: join(folder, name),
    env: { PATH: process.env.PATH, HOME: folder, ARCBROKER_HOME: join(folder, name) },
    dump: existsSync(join(folder, `${name}.sql`)) ? moved(join(folder, `${name}.sql`)) : undefined,
  });
  return {
    sqlite: homeAt("sqlite"),
    provider: homeAt("provider"),
    postgres: homeAt("postgres"),
    sqliteCampaigns: homeAt("sqlite-campaigns"),
    postgresCampaigns: homeAt("postgres-campaigns"),
  };
}

export async function whileServing({ env }, use, nodeFlags = []) {
  const child = spawn(process.execPath, [...nodeFlags, commandPath("arcbroker"), "serve"], { env });
  const exited = once(child, "exit");
  try {
    const [line] = await Promise.race([once(createInterface(child.stdout), "line"), exited]);
    await use(line.replace("Listening on ", ""));
  } finally {
    child.kill("SIGKILL");
    await exited;
  }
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
