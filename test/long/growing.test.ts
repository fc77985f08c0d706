// Campaigns in which some tasks need three times what they ask for, at ARC 7 on Slurm (ce4) and on HTCondor (ce5).
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { describe, test } from "node:test";
import { sumOf } from "../../src/model/collections.ts";
import { minigrid, PATIENT } from "../support/grid.ts";
import { eventually } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";

const TASKS = 20;
/** Of every twenty tasks, one takes 300 MB and one 105 s. */
const WORK = `#!/usr/bin/perl
my $held = "x"; $held x= 300 * 2**20 if $ENV{INDEX} % 20 == 3;
sleep($ENV{INDEX} % 20 == 6 ? 105 : 30);`;
const LIMITS = ["--memory", "100", "--max-memory", "1GB", "--time", "35s", "--max-time", "5"];

/** Core-seconds by the batch system's number for each job that it has a record of. */
const RECORDS = {
  async 4() {
    const { stdout } = await minigrid("site", 4, "scontrol", "-o", "show", "job");
    const jobs = stdout.matchAll(/JobId=(\d+).* RunTime=(\d+):(\d+):(\d+).* NumCPUs=(\d+)/g);
    return [...jobs].map(([, id, h, min, s, cores]) => [id, (3600 * h + 60 * min + Number(s)) * cores]);
  },
  async 5() {
    const { stdout } = await minigrid(
      "site",
      5,
      "condor_history",
      "-af",
      "ClusterId",
      "RemoteWallClockTime*RequestCpus",
    );
    return [...stdout.matchAll(/(\d+) ([\d.]+)/g)].map(([, id, seconds]) => [id, Number(seconds)]);
  },
};

describe("growing requests", { concurrency: true }, () => {
  for (const site of [4, 5]) {
    describe(`ce${site}`, { concurrency: false }, () => {
      for (const packing of [[], ["--pack", "2"]]) {
        test(`${packing[0] ?? "plain"}: all finish unaided, and the core-hours are the batch system's`, async (t) => {
          const user = shellUser(t, { files: { ...PATIENT, "work.pl": WORK } });
          const earlier = new Map(await RECORDS[site]());
          const job = ["--campaign", "c", "--array", `1-${TASKS}`, "--script", "work.pl", ...LIMITS, ...packing];
          let ending;
          const records = new Map();
          void user.run("arcsub", "-C", `ce${site}.grid.test`, ...job, "--fetch", "out").then((result) => {
            ending = result;
          });
          // Slurm forgets a job five minutes after its end.
          const gather = async () => {
            const hasEnded = ending;
            for (const [id, seconds] of await RECORDS[site]()) if (!earlier.has(id)) records.set(id, seconds);
            return hasEnded;
          };
          const { status, stderr } = await eventually(gather, { seconds: 1800, everyMs: 10_000 });
          assert.equal(status, 0, stderr);
          assert.equal(readdirSync(user.path("out")).length, TASKS);

          const { usage } = await user.json("arcbroker", "status", "c");
          const charged = sumOf(records.values(), Number);
          t.diagnostic(JSON.stringify({ charged, jobs: records.size, ...usage }));
          assert.deepEqual(usage.asked, { wallSeconds: 140, memoryMb: 400 });
          assert.ok(Math.abs(usage.coreSeconds / charged - 1) <= 0.05);
        });
      }
    });
  }
});
