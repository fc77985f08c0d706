import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { eventually } from "./programs.ts";
import { startVictim } from "./victims.ts";

const [ROWS, SHARED_BYTES] = process.env.SWEEP === "full" ? [60, 50 * 2 ** 20] : [8, 2 * 2 ** 20];
const BAD_ROWS = [2, 5, 7];
const PATIENCE = { seconds: 900, everyMs: 2000 };

const FILES = {
  "job.xrsl": `&(executable=/bin/sh)(arguments=code/fit.sh $(mass))(jobname="fit"#$(INDEX))(walltime=5)
    (inputfiles=(code "")(events.dat ""))(outputfiles=("plots/*.png" ""))(stdout=out)(stderr=err)`,
  "code/fit.sh": '. code/lib/check.sh\nmkdir plots\necho "$1" >"plots/mass $1.png"\nwc -c <events.dat\n',
  "code/lib/check.sh": '[ "$1" -gt 0 ] || { echo "the mass must be positive" >&2; exit 3; }\n',
};
const tableOf = (massOf) => `mass\n${Array.from({ length: ROWS }, (_, index) => massOf(index + 1)).join("\n")}\n`;

/**
 * A researcher's sweep, with a code folder, a large shared input, three bad rows and a hang-up. SWEEP=full makes it 60
 * rows and 50 MB. Gives how many times the shared input's size left the client.
 */
export async function sweep(t, user, ...flags) {
  const write = (name, content) => writeFileSync(join(user.home, name), content);
  mkdirSync(join(user.home, "code/lib"), { recursive: true });
  for (const [name, content] of Object.entries(FILES)) write(name, content);
  write("events.dat", randomBytes(SHARED_BYTES));
  write(
    "rows.csv",
    tableOf((row) => (BAD_ROWS.includes(row) ? -row : row)),
  );
  const sentBefore = user.sentBytes?.();

  const submitted = await user.run("arcsub", ...flags, "--campaign", "scan", "--parameters", "rows.csv", "job.xrsl");
  assert.equal(submitted.status, 0, submitted.stderr);
  const status = async () => (await user.run("arcbroker", "status", "scan")).stdout;
  await eventually(async () => /^scan: .*( held|; ended)/.test(await status()), PATIENCE);
  assert.match(await status(), /\n3 failed at .*: exit code 3\n {2}Rows 2, 5, 7\n.*\n {4}\| the mass must/);

  write(
    "rows.csv",
    tableOf((row) => row),
  );
  assert.match((await user.run("arcbroker", "rerun", "scan")).stdout, /mass=2 in row 2, .*run again: 3\n/s);
  const interrupted = startVictim(t, user, "arcbroker", "wait", "scan", "--fetch", "out");
  await interrupted.printed(2);
  interrupted.kill();
  await interrupted.ended;
  const waited = await user.run("arcbroker", "wait", "scan", "--fetch", "out");
  assert.equal(waited.status, 0, waited.stderr);

  assert.match(await status(), new RegExp(`^scan: ${ROWS} tasks: ${ROWS} finished; ended`));
  assert.equal(readdirSync(join(user.home, "out")).length, ROWS);
  for (let row = 1; row <= ROWS; row++) {
    const read = (name) => readFileSync(join(user.home, "out", `fit${row}`, name), "utf8");
    assert.deepEqual([read("out"), read(`plots/mass ${row}.png`)], [`${SHARED_BYTES}\n`, `${row}\n`]);
  }
  const copies = (user.sentBytes?.() - sentBefore) / SHARED_BYTES;
  if (copies) t.diagnostic(`${copies.toFixed(2)} times the shared input left the client`);
  return copies;
}
