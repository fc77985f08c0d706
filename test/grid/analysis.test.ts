import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { ANALYSIS, analyst, ODD_NAMES } from "../support/analysis.ts";
import { PATIENT, STORAGE } from "../support/grid.ts";
import { run } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";

const FILES = 205;
const skip = process.env.SWEEP !== "full" && "is run by test/run production";
const sumTo = (last) => (last * (last + 1)) / 2;

for (const site of ["ce4", "ce5"]) {
  test(`odd names in storage reach jobs that are not packed: ${site}`, { skip }, async (t) => {
    const data = ODD_NAMES.map((name) => [`odd/${name}`, "1\n"]);
    const user = shellUser(t, { files: { ...PATIENT, ...ANALYSIS, ...Object.fromEntries(data) } });
    const { must, split } = analyst(user, "-C", `${site}.grid.test`);
    const folder = `${STORAGE.dav}/${randomUUID()}`;
    await must(0, "arcbroker", "cp", "-r", "odd", `${folder}/`);
    await split(0, `${folder}/odd`, "--per-job", "6", "--fetch", "out");
    const sums = ["ana-1", "ana-2"].map((name) => Number(readFileSync(user.path("out", name, "hist.root"), "utf8")));
    assert.deepEqual(sums, [6, ODD_NAMES.length - 6]);
    const alone = ["-C", `${site}.grid.test`, "--input", `${folder}/odd/é.root`, "--", "cat", "é.root"];
    assert.equal((await user.run("arcbroker", "run", ...alone)).stdout, "1\n");
  });
}

test(`two commands add up ${FILES} files in storage over HTCondor and Slurm, and then ten more`, {
  skip,
}, async (t) => {
  const names = Array.from({ length: FILES + 10 }, (_, n) => ODD_NAMES[n] ?? `${(n * 37) % 251}.root`);
  const data = names.map((name, n) => [`${n < FILES ? "first" : "later"}/run7/${name}`, `${n + 1}\n`]);
  const user = shellUser(t, { files: { ...PATIENT, ...ANALYSIS, ...Object.fromEntries(data) } });
  const { must, split, gather, total, names: seen } = analyst(user, "-C", "ce4.grid.test", "-C", "ce5.grid.test");
  const folder = `${STORAGE.dav}/${randomUUID()}`;
  const analyse = () => split(0, `${folder}/run7/*.root`, "--per-job", "10", "--pack", "-b", "Random");

  await must(0, "arcbroker", "cp", "-r", "first/run7", `${folder}/`);
  await analyse();
  await gather(0);
  assert.deepEqual([total(), seen()], [sumTo(FILES), names.slice(0, FILES).sort()]);
  t.diagnostic(JSON.stringify((await user.json("arcbroker", "status", "ana")).sites));

  await must(0, "arcbroker", "cp", "-r", "later/run7", `${folder}/`);
  const jobs = Math.ceil(FILES / 10);
  assert.match(await analyse(), new RegExp(`^Passed over ${jobs} jobs`));
  await gather(0);
  assert.deepEqual([total(), (await user.json("arcbroker", "status", "ana")).total], [sumTo(FILES + 10), jobs + 1]);

  await must(0, "arcbroker", "reproduce", "ana-1", "here");
  await run(user.path("here/arcbroker-run.sh"), []);
  assert.equal(
    readFileSync(user.path("here/hist.root"), "utf8"),
    (await user.run("arccat", "-f", "hist.root", "ana-1")).stdout,
  );
  assert.equal(
    (await must(0, "arcbroker", "ls", `${folder}/run?/3[0-7].root`)).split("\n")[0],
    `run7/${names.filter((name) => /^3[0-7]\./.test(name)).sort()[0]}`,
  );
});
