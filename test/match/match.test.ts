import assert from "node:assert/strict";
import { test } from "node:test";
import { bindJob } from "../../src/match/bind.ts";
import { createMatcher, isTemporary, matchKey } from "../../src/match/match.ts";
import { parseSoftware } from "../../src/model/software.ts";
import { createTarget } from "../../src/model/target.ts";
import { jobWith } from "../support/describing.ts";

const NOW = 1_000_000;
const CONTEXT = { now: NOW, identity: { authority: "/DC=org/O=Grid, Inc./CN=CA", vos: ["atlas"] } };
const targetWith = (fields) =>
  createTarget({ site: "ce", queue: "main", endpoint: "local://ce", source: "test", fetchedAt: NOW, ...fields });
const jobOf = async (asks) => (typeof asks === "string" ? jobWith(asks) : { ...(await jobWith("")), ...asks });
const match = async (asks, fields) => createMatcher(await jobOf(asks), CONTEXT)(targetWith(fields));

const limits = (values) => ({ limits: values });
const nodes = (...nodeTypes) => ({ nodeTypes });
const software = (...names) => ({ runtimeEnvironments: names.map(parseSoftware) });
const system = (name, version) => nodes({ operatingSystem: { name, version, family: "linux" } });

// What the job asks, a target that just takes it, one that just does not, and the code, asked and offered values.
const LASTING = [
  ["(queue=main)", {}, { queue: "Main" }, "other-queue", "main", "Main"],
  ["(queue!=slow)", {}, { queue: "slow" }, "queue-excluded", "not slow", "slow"],
  [
    "",
    { trustedAuthorities: ["CN=CA,O=Grid\\, Inc.,DC=org"] },
    { trustedAuthorities: ["/CN=CA"] },
    "authority-not-trusted",
  ],
  ["", { allowedVos: ["cms", "ATLAS"] }, { allowedVos: ["cms"] }, "vo-not-admitted", "atlas", "cms"],
  ["(count=8)", { totalSlots: 8 }, { totalSlots: 7 }, "too-many-cores", 8, 7],
  ["(count=8)", {}, { totalSlots: 64, ...limits({ maxSlotsPerJob: 4 }) }, "too-many-cores", 8, 4],
  [
    "(walltime=60)",
    limits({ maxWallSeconds: 3600 }),
    limits({ maxWallSeconds: 3599 }),
    "wall-time-too-long",
    3600,
    3599,
  ],
  ["(walltime=1)", limits({ minWallSeconds: 60 }), limits({ minWallSeconds: 61 }), "wall-time-too-short", 60, 61],
  ["(cputime=8)(count=8)", limits({ maxCpuSeconds: 60 }), limits({ maxCpuSeconds: 59 }), "cpu-time-too-long", 60, 59],
  [
    "(cputime=8)(count=8)",
    limits({ maxTotalCpuSeconds: 480, maxCpuSeconds: 1 }),
    limits({ maxTotalCpuSeconds: 479 }),
    "cpu-time-too-long",
    480,
    479,
  ],
  ["(cputime=8)(count=8)", limits({ minCpuSeconds: 60 }), limits({ minCpuSeconds: 61 }), "cpu-time-too-short", 60, 61],
  [
    "(cputime=8)(count=8)",
    limits({ maxWallSeconds: 60 }),
    limits({ maxWallSeconds: 59 }),
    "wall-time-too-long",
    60,
    59,
  ],
  [{ cpuSecondsPerCore: 60 }, {}, limits({ maxTotalCpuSeconds: 99, maxCpuSeconds: 59 }), "cpu-time-too-long", 60, 59],
  [
    "(gridtime=1)",
    limits({ maxWallSeconds: 60 }),
    { ...limits({ maxWallSeconds: 60 }), ...nodes({ cpuMhz: 1400 }) },
    "wall-time-too-long",
    120,
    60,
  ],
  [
    "(memory=4000)",
    nodes({ memoryMb: 4000 }),
    { ...nodes({ memoryMb: 64000 }), ...limits({ maxMemoryMb: 3000 }) },
    "memory-too-large",
    4000,
    3000,
  ],
  [
    "(memory=4000)",
    nodes({ memoryMb: 2000 }, { memoryMb: 4000 }),
    nodes({ memoryMb: 2000 }, { memoryMb: 3000 }),
    "memory-too-large",
    4000,
    3000,
  ],
  [
    { virtualMemoryMb: 9 },
    limits({ maxVirtualMemoryMb: 9 }),
    limits({ maxVirtualMemoryMb: 8 }),
    "virtual-memory-too-large",
    9,
    8,
  ],
  ["(disk=9)", limits({ maxDiskMb: 9 }), limits({ maxDiskMb: 8 }), "disk-too-large", 9, 8],
  [{ cacheMb: 9 }, { cacheMb: 9 }, {}, "cache-too-small", 9, "not published"],
  ["(lifetime=1)", limits({ maxLifetimeSeconds: 60 }), limits({ maxLifetimeSeconds: 59 }), "lifetime-too-long", 60, 59],
  ["(architecture=x86_64)", nodes({ architecture: "amd64" }), {}, "architecture", "x86_64", "not published"],
  ["(opsys>=CentOS-7)", system("centos", "7.9"), system("centos", "6"), "operating-system", ">=CentOS-7", "centos-6"],
  [
    "(opsys=linux)(opsys!=centos)",
    system("debian", "12"),
    system("centos", "6"),
    "operating-system",
    "!=centos",
    "centos-6",
  ],
  ["(nodeaccess=outbound)", nodes({ outbound: true }), nodes({ outbound: false }), "node-access", "outbound", "closed"],
  ["(count=8)(countpernode=8)", nodes({ cores: 8 }), nodes({ cores: 4 }), "too-many-cores-per-node", 8, 4],
  [
    "(architecture=aarch64)(memory=9)",
    nodes({ architecture: "arm64" }),
    nodes({ architecture: "amd64", memoryMb: 9 }, { architecture: "arm64", memoryMb: 8 }),
    "memory-too-large",
    9,
    8,
  ],
  [
    "(count=8)(memory=10)",
    { totalSlots: 16, ...nodes({ nodes: 1, cores: 8, memoryMb: 40 }) },
    { totalSlots: 8, ...nodes({ nodes: 1, cores: 8, memoryMb: 40 }) },
    "too-few-nodes",
    8,
    4,
  ],
  [
    '(runtimeenvironment="ENV/X" a "" c)',
    software("ENV/X"),
    software("ENV/X-1"),
    "runtime-environment",
    "ENV/X",
    "ENV/X-1",
  ],
  ["(runtimeenvironment>=A)", software("A-1"), software("B-1"), "runtime-environment", ">=A", "none"],
  ["(runtimeenvironment>A-9.2)", software("A-9.10"), software("A-9.2.0", "A-9.3a"), "runtime-environment"],
  [
    "(runtimeenvironment>A-3)(runtimeenvironment<A-5)",
    software("A-4"),
    software("A-1", "A-9"),
    "runtime-environment",
    ">A-3 and <A-5",
    "A-1, A-9",
  ],
  ["(runtimeenvironment!=A-1)", {}, software("A-1"), "runtime-environment", "no A-1", "A-1"],
  [
    "(middleware>=arc-6.5)",
    { middleware: parseSoftware("arc-6.17") },
    { middleware: parseSoftware("arc-5") },
    "middleware",
  ],
  [{ network: "infiniband" }, {}, { networks: ["ethernet"] }, "network", "infiniband", "ethernet"],
  ['(requirements="speed > 1")', { speed: 2 }, {}, "requirement", "speed > 1", "speed is unknown"],
];

const TEMPORARY = [
  ["", { health: "warning" }, { health: "critical" }, "unhealthy", "ok", "critical"],
  ["", { servingState: "queueing" }, { servingState: "draining" }, "not-serving", "production", "draining"],
  ["", { downtime: { start: NOW - 9, end: NOW } }, { downtime: { start: NOW - 9, end: NOW + 1 } }, "downtime"],
  ["(walltime=1)", { downtime: { start: NOW + 61 } }, { downtime: { start: NOW + 59 } }, "downtime"],
  [
    { notBefore: NOW + 50 },
    { downtime: { end: NOW + 40 } },
    { downtime: { start: NOW + 40, end: NOW + 60 } },
    "downtime",
  ],
  [
    "",
    { runningJobs: 4, ...limits({ maxTotalJobs: 5, maxRunningJobs: 4 }) },
    { runningJobs: 4, waitingJobs: 1, ...limits({ maxTotalJobs: 5 }) },
    "queue-full",
    6,
    5,
  ],
  [
    "",
    { waitingJobs: 1, ...limits({ maxWaitingJobs: 2 }) },
    { waitingJobs: 2, ...limits({ maxWaitingJobs: 2 }) },
    "queue-full",
    3,
    2,
  ],
  ["(disk=9)", { freeDiskMb: 9 }, { freeDiskMb: 8 }, "disk-full", 9, 8],
  [
    '(requirements="freeSlots > 1")',
    { freeSlots: 2 },
    { freeSlots: 1 },
    "requirement-now",
    "freeSlots > 1",
    "freeSlots is 1",
  ],
];

for (const row of [...LASTING, ...TEMPORARY]) {
  const [asks, taking, refusing, code, ...values] = row;
  test(`${code}: ${JSON.stringify(asks)} against ${JSON.stringify(refusing)}`, async () => {
    assert.equal(await match(asks, taking), undefined);
    const mismatch = await match(asks, refusing);
    assert.equal(mismatch.code, code);
    assert.equal(isTemporary(mismatch), TEMPORARY.includes(row));
    assert.ok(mismatch.asked !== undefined && mismatch.offered !== undefined);
    if (values.length > 0) assert.deepEqual([mismatch.asked, mismatch.offered], values);
    if (asks !== "") assert.notEqual(matchKey(await jobOf(asks)), matchKey(await jobOf("")));
  });
}

test("a target that publishes nothing takes an ordinary job", async () => {
  assert.equal(
    await match("(count=4)(countpernode=2)(memory=2000)(disk=10)(walltime=60)(cputime=9)(lifetime=5)", {}),
    undefined,
  );
});

test("without an identity or a VO, access is left to the site", async () => {
  const target = targetWith({ allowedVos: ["cms"], trustedAuthorities: ["/CN=CA"] });
  for (const identity of [undefined, { vos: [] }]) {
    assert.equal(createMatcher(await jobOf(""), { now: NOW, identity })(target), undefined);
  }
});

test("explanations show totals over cores", async () => {
  const job = "(count=8)(countpernode=8)(memory=2000)(walltime=60)(cputime=480)";
  assert.equal(
    (await match(job, nodes({ memoryMb: 8000 }))).message,
    "job needs 2000 MB per core (16000 MB for 8 cores) on one node; nodes have 8000 MB",
  );
  assert.equal(
    (await match(job, limits({ maxCpuSeconds: 1800 }))).message,
    "job needs 1 h of CPU time per core (8 h over 8 cores); queue allows 30 min",
  );
});

test("a lasting reason comes before a temporary one", async () => {
  assert.equal((await match("(count=9)", { servingState: "closed", totalSlots: 1 })).code, "too-many-cores");
});

test("jobs that differ only in what no rule reads share a key", async () => {
  assert.equal(matchKey(await jobOf("(memory=1)(jobname=a)")), matchKey(await jobOf("(memory=1)(arguments=b)")));
});

test("binding fixes the queue, the newest versions and the times", async () => {
  const job = await jobOf(`(runtimeenvironment>=A-1 x "")(runtimeenvironment<A-10)(runtimeenvironment!=B)
    (benchmarks=(HEP 10 "100 s"))(|(queue!=a)(queue=b))`);
  const target = targetWith({
    ...software("A-2", "A-9.1", "A-10"),
    ...nodes({ benchmarks: { hep: 40 } }, { benchmarks: { hep: 20 } }),
  });
  assert.deepEqual(bindJob(job, target), {
    ...(await jobOf('(queue=main)(cputime="50 s")')),
    runtimeEnvironments: [{ name: "A", version: "9.1", operator: "=", arguments: ["x", ""] }],
  });
});
