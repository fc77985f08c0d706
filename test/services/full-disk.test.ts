import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { createLocalSites } from "../../src/sites/local/local-sites.ts";
import { eventually } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";
import { endOf, progressReaches, shellJob, submitOne } from "../support/site-contract.ts";

const NEEDS_ROOT = { skip: process.getuid() !== 0 && "needs root, to mount a small disk" };

/** A tmpfs of 8 MB. `outside` is a folder that stays writable. */
function smallDisk(t) {
  const outside = mkdtempSync(join(tmpdir(), "arcbroker-"));
  const path = join(outside, "disk");
  mkdirSync(path);
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=8m", "tmpfs", path]);
  t.after(() => {
    execFileSync("umount", ["--lazy", path]);
    rmSync(outside, { recursive: true });
  });
  return {
    path,
    outside,
    fill: () => spawnSync("sh", ["-c", "cat /dev/zero >>filler"], { cwd: path }),
    free: () => rmSync(join(path, "filler")),
    /** A line of shell that notes its run, and ends once the gate is open. */
    gated: (name) =>
      `echo ${name} >>${outside}/runs; until [ -e ${outside}/gate ]; do sleep 0.1; done; touch ${outside}/${name}`,
    async openGate(name) {
      writeFileSync(join(outside, "gate"), "");
      await eventually(() => existsSync(join(outside, name)));
    },
    runs: () => readFileSync(join(outside, "runs"), "utf8"),
  };
}

function siteOn({ path }) {
  const sites = createLocalSites({ home: path, environment: process.env, settings: { box: { slots: 1 } } });
  return sites.site("local://box");
}

test("a job that ends on a full disk ends once there is room, and the next runs once", NEEDS_ROOT, async (t) => {
  const disk = smallDisk(t);
  const settings = "[local.first]\nslots = 1\n[local.second]\nslots = 1\n[tracking]\nretryPause = 0\n";
  writeFileSync(join(disk.path, "settings.toml"), settings);
  const files = { "first.js": 'export default { score: (job, target) => Number(target.site === "first") };' };
  const user = shellUser(t, { files, environment: { ARCBROKER_HOME: disk.path } });
  for (const name of ["one", "two"]) {
    const job = `&(jobname=${name})(executable=/bin/sh)(arguments=-c "${disk.gated(name)}")`;
    assert.equal((await user.run("arcsub", "-C", "first", "-C", "second", "-b", "./first.js", "-e", job)).status, 0);
  }
  await user.until("Running", "one");
  disk.fill();
  await disk.openGate("one");
  await user.run("arcstat", "-a");
  await user.run("arcbroker", "agent", "--once");
  disk.free();
  await user.run("arcbroker", "agent", "--once");
  await user.until("Finished", "-a");
  assert.equal(disk.runs(), "one\ntwo\n");
});

test("a kill that comes while a job's end cannot be written leaves its outcome", NEEDS_ROOT, async (t) => {
  const disk = smallDisk(t);
  const site = siteOn(disk);
  const job = shellJob(disk.gated("one"));
  const uri = await submitOne(t, site, job);
  await progressReaches(site, uri, job, "started");
  await eventually(() => existsSync(join(disk.outside, "runs")));
  const leader = join(disk.path, "local/box/jobs", uri.split("/").at(-1), "leader");
  // A second name keeps its block in use.
  execFileSync("ln", [leader, join(disk.path, "kept")]);
  disk.fill();
  await disk.openGate("one");
  await eventually(() => !existsSync(leader));
  await site.kill([uri]);
  assert.equal((await site.status([uri])).get(uri).state, "Running");
  disk.free();
  assert.equal((await endOf(site, uri)).state, "Finished");
});

test("a job that cannot be launched says why, is not called crashed, and runs once", NEEDS_ROOT, async (t) => {
  const disk = smallDisk(t);
  const site = siteOn(disk);
  const slots = join(disk.path, "local/box/slots");
  const job = shellJob(disk.gated("one"));
  const [{ uri }] = await site.create([{ job, marker: "one" }]);
  writeFileSync(slots, "0\n");
  await site.release(uri, job);
  writeFileSync(slots, "1\n");
  disk.fill();
  for (const _ of [1, 2]) assert.match((await site.status([uri])).get(uri).errors[0], /is the disk full/);
  await assert.rejects(site.create([{ job, marker: "two" }]), /is the disk full/);
  disk.free();
  writeFileSync(join(disk.outside, "gate"), "");
  assert.equal((await endOf(site, uri)).state, "Finished");
  assert.equal(disk.runs(), "one\n");
});
