import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { test } from "node:test";
import { DAY, systemClock } from "../../src/model/time.ts";
import { fetchResults } from "../../src/tracker/results/fetch.ts";
import { openLedger } from "../../src/tracker/results/ledger.ts";
import { temporaryFolder } from "../support/files.ts";

const taskOf = (id, name, run = id) => ({
  id,
  uri: `https://a/jobs/${run}`,
  state: "finished",
  attempts: [],
  job: { name, outputs: [] },
});

/** Each job's one file holds its URI. FOLDERS_ON names a folder on some other file system to fetch into. */
function setUp(t) {
  const home = temporaryFolder(t);
  const directory = join(process.env.FOLDERS_ON ?? home, `out-${Math.random()}`);
  const fetch = (tasks, options, read = ({ uri }) => Readable.from([Buffer.from(uri)])) => {
    const holder = {
      tasks: async ({ refs }) => tasks.filter(({ id }) => refs.includes(id)),
      retired: async () => [],
      async open(task) {
        options?.onOpen?.(task);
        return { files: [{ path: "out", sizeBytes: task.uri.length }], read: async () => read(task) };
      },
      noteCopied: async () => {},
    };
    return fetchResults(holder, {
      refs: tasks.map(({ id }) => id),
      directory,
      home,
      atOnce: 2,
      keep: true,
      ...options,
    });
  };
  return { directory, fetch };
}

const holdTheirOwn = (results) =>
  assert.deepEqual(
    results.map(({ directory }) => readFileSync(join(directory, "out"), "utf8")),
    results.map(({ task }) => task.uri),
  );

for (const options of [{}, { layout: "name", overwrite: true }]) {
  test(`no task takes another's folder, whatever names the disk takes for one: ${options.layout ?? "current"}`, async (t) => {
    const { directory, fetch } = setUp(t);
    const long = "x".repeat(59);
    const names = ["Co", "CO", `${long}😀`, `${long}😁`, "😀".repeat(70), "😀".repeat(71), "same", "same"];
    // As on a disk that ignores letter case.
    const onOpen = ({ job }) =>
      !process.env.FOLDERS_ON && job.name === "Co" && symlinkSync("Co", join(directory, "CO"));
    mkdirSync(directory);
    const tasks = names.map((name, index) => taskOf(`t-${index}`, name));
    holdTheirOwn(await fetch(tasks, { ...options, onOpen }));
  });
}

test("a run is fetched once, a later one takes its folder, and a folder that has lost a file is made again", async (t) => {
  const { directory, fetch } = setUp(t);
  await fetch([taskOf("t-0", "fit", "first")]);
  holdTheirOwn(await fetch([taskOf("t-0", "fit", "first")], {}, assert.fail));
  holdTheirOwn(await fetch([taskOf("t-0", "renamed", "second")]));
  assert.deepEqual(readdirSync(directory, { recursive: true }).sort(), [
    ".earlier",
    ".earlier/fit-first",
    ".earlier/fit-first/out",
    "renamed",
    "renamed/out",
  ]);
  rmSync(join(directory, "renamed", "out"));
  const again = await fetch([taskOf("t-0", "renamed", "second")]);
  holdTheirOwn(again);
  assert.equal(again[0].directory, join(directory, "renamed"));
});

test("a folder of the user's is left alone, and one that a killed fetch had put in place is taken up", async (t) => {
  const { directory, fetch } = setUp(t);
  for (const name of ["mine", "fit"]) mkdirSync(join(directory, name), { recursive: true });
  const task = taskOf("t-1", "fit");
  writeFileSync(join(directory, "fit", "out"), task.uri);
  writeFileSync(join(directory, "fit", ".arcbroker-task"), "t-1 t-1 2\n");
  holdTheirOwn(await fetch([taskOf("t-0", "mine"), task]));
  assert.deepEqual(readdirSync(directory, { recursive: true }).sort(), [
    "fit",
    "fit/out",
    "mine",
    "mine-t-0",
    "mine-t-0/out",
  ]);
});

test("the ledger forgets removed folders within a day, and those of a directory that is out of sight only after months", async (t) => {
  const home = temporaryFolder(t, { "out/kept/file": "" });
  const knownAfter = async (days, directory, notes = []) => {
    const ledger = await openLedger(home, join(home, directory), systemClock() + days * DAY);
    if (notes.length > 0) ledger.note(new Map(notes.map((name) => [name, { task: "t-0", run: "run" }])));
    const names = ledger.foldersOf("t-0");
    ledger.close();
    return names;
  };
  await knownAfter(0, "out", ["kept", "removed"]);
  await knownAfter(0, "unmounted", ["away"]);
  assert.deepEqual([await knownAfter(2, "unmounted"), await knownAfter(2, "out")], [["away"], ["kept"]]);
  assert.deepEqual([await knownAfter(100, "out"), await knownAfter(100, "unmounted")], [["kept"], []]);
});
