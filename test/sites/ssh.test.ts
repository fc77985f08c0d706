import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import * as v from "valibot";
import { validate } from "../../src/io/text/validate.ts";
import { BrokerError } from "../../src/model/errors.ts";
import { createJob } from "../../src/model/job.ts";
import { sshSettingsEntries } from "../../src/sites/ssh/settings.ts";
import { parsePartitions } from "../../src/sites/ssh/slurm.ts";
import { sbatchHeader } from "../../src/sites/ssh/slurm-options.ts";
import { createSshSites } from "../../src/sites/ssh/ssh-sites.ts";

const REPLY = `nodes main* up 2-12:00:00 10/22/0/32 2 16 64000
nodes main* up 2-12:00:00 0/0/8/8 1 8 16000
nodes quick down 30:00 0/4/0/4 1 4 8000
nodes long up infinite 0/4/0/4 1 4 8000
jobs 3 main RUNNING None
jobs 5 main PENDING Priority
jobs 500 main PENDING JobHeldUser
jobs 2 quick,main PENDING Resources
`;

test("only the default partition is offered, unless others are named", () => {
  const [main, ...others] = parsePartitions(REPLY, "h");
  const { queue, totalSlots, freeSlots, runningJobs, waitingJobs, limits } = main;
  assert.deepEqual([queue, totalSlots, freeSlots, runningJobs, waitingJobs, others], ["main", 32, 22, 3, 7, []]);
  assert.deepEqual(limits, { maxSlotsPerJob: 40, maxWallSeconds: 216_000 });

  const [quick, long] = parsePartitions(REPLY, "h", ["quick", "long"]);
  assert.deepEqual(
    [quick.servingState, quick.limits.maxWallSeconds, long.limits.maxWallSeconds],
    ["closed", 1800, undefined],
  );
  assert.throws(() => parsePartitions(REPLY, "h", ["gpu"]), {
    message: /no partition gpu/,
    suggestion: /main, quick, long/,
  });
});

test("any reply gives partitions without a wrong number, or a BrokerError", () => {
  const words = fc.array(fc.oneof(fc.constantFrom(...REPLY.split(/\s/), "\n"), fc.string()), { maxLength: 30 });
  const property = fc.property(words, (parts) => {
    try {
      const [{ freeSlots, totalSlots, waitingJobs }] = parsePartitions(`nodes p* ${parts.join(" ")}`, "h");
      assert.ok(freeSlots >= 0 && totalSlots >= freeSlots && waitingJobs >= 0);
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
    }
  });
  fc.assert(property, { seed: 6 });
});

test("a job's needs become options for sbatch", () => {
  const job = createJob({ queue: "main", cores: 8, coresPerNode: 4, wallSeconds: 61, memoryMb: 500, exclusive: true });
  assert.equal(
    sbatchHeader(job),
    "# --ntasks=8 --partition=main --ntasks-per-node=4 --time=2 --mem-per-cpu=500M --exclusive\n",
  );
  assert.throws(() => sbatchHeader(createJob({ queue: "main --uid=0" })), { code: "refused" });
});

test("an address that ssh or a shell could misread is refused", () => {
  const sites = createSshSites({ home: "/nowhere", environment: {} });
  for (const address of ["-oProxyCommand=x", "a b", "a;b", "$(a)@b", "a/b", "a:b", "..", ""]) {
    assert.throws(() => sites.sourceNamed(`ssh://${address}`), { code: "invalid-input" }, address);
  }
  assert.equal(sites.sourceNamed("SSH://me@node-1.example:2222/").id, "ssh://me@node-1.example:2222");
  assert.equal(sites.sourceNamed("ce.example"), undefined);
});

test("settings that contradict each other are refused", () => {
  const check = (site) => () => validate(v.object(sshSettingsEntries), { ssh: { a: site } });
  assert.throws(check({ partitions: ["main"] }), /need slurm = true/);
  assert.throws(check({ slurm: true, slots: 4 }), /leave out slots/);
  assert.throws(check({ host: "-x" }), /ssh.a.host: expected host/);
});
