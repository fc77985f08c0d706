// Times matching and ranking on generated grids. Each case runs in a process of its own, for its peak memory.
//   [BESIDE=CHECKOUT] node --import tsx bench/ranking.ts [--full] [--policy NAME]
import { execFileSync } from "node:child_process";
import { parseArgs } from "node:util";
import { createJob } from "../src/model/job.ts";
import { seededRandom } from "../src/model/random.ts";
import { createTarget } from "../src/model/target.ts";
import { loadPolicy } from "../src/policy/catalogue.ts";
import { DEFAULT_POLICY } from "../src/policy/settings.ts";
import { createScheduler } from "../src/rank/host/create-scheduler.ts";
import { ROOT } from "../test/support/files.ts";
import { sideBySide } from "./timing.ts";

const NOW = 1_800_000_000;
const CASES = {
  "1,000 jobs over 1,000 queues": { jobs: 1000, queues: 1000, isCompared: true },
  "100 jobs beside 100,000 placed ones, over 40 queues": { jobs: 100, queues: 40, placed: 100_000 },
  "1 job over 40 queues after a reset, 1,000 times": { jobs: 1, queues: 40, rounds: 1000 },
  "10,000 jobs over 10,000 queues": { jobs: 10_000, queues: 10_000, isSlow: true },
};

const random = seededRandom(1);
const pick = (...choices) => choices[Math.floor(random() * choices.length)];
const software = (count) =>
  Array.from({ length: count }, () => ({ name: `APPS/A${Math.floor(random() * 20)}`, version: "1.0" }));

function generateQueue(index) {
  const totalSlots = pick(16, 64, 256, 1024);
  const freeSlots = pick(0, Math.floor((random() * totalSlots) / 8));
  return createTarget({
    site: `ce${index}.example.org`,
    queue: "main",
    endpoint: `https://ce${index}.example.org/arex`,
    source: "generated",
    fetchedAt: NOW - 60,
    totalSlots,
    freeSlots,
    runningJobs: totalSlots - freeSlots,
    waitingJobs: freeSlots > 0 ? 0 : Math.floor(random() * totalSlots),
    speed: 1 + 3 * random(),
    nodeTypes: [{ cores: 16, memoryMb: pick(32, 64, 128) * 1024, benchmarks: { specint2000: 1000 + 3000 * random() } }],
    limits: { maxWallSeconds: pick(12, 48, 168) * 3600, maxMemoryMb: pick(4000, 8000, 16_000) },
    runtimeEnvironments: software(20),
  });
}

/** Hardly any two ask for the same, so they cannot share their matching. */
function generateJob(index) {
  const job = createJob({
    executable: "work",
    wallSeconds: 60 + Math.floor(random() * 24 * 3600),
    memoryMb: pick(500, 2000, 6000),
    cores: pick(1, 1, 4, 8),
    runtimeEnvironments: software(pick(0, 1)).map((item) => ({ ...item, operator: "=" })),
  });
  return { id: `job-${index}`, job, owner: "user", kind: "work", createdAt: NOW - 7200 };
}

async function measure({ jobs, queues, placed: placedCount = 0, rounds = 1 }, policy) {
  const targets = Array.from({ length: queues }, (_, index) => generateQueue(index));
  const arrivals = Array.from({ length: jobs }, (_, index) => generateJob(index));
  const placed = Array.from({ length: placedCount }, (_, index) => ({
    ...arrivals[index % jobs],
    id: `placed-${index}`,
    targetId: pick(...targets).id,
    placedAt: NOW - 3600,
    startedAt: pick(undefined, NOW - 600),
    movable: true,
  }));

  const [start, startCpu] = [performance.now(), process.cpuUsage()];
  const scheduler = await createScheduler(await loadPolicy(policy, { home: "/nonexistent" }));
  const hasAgent = placedCount > 0;
  for (let round = 0; round < rounds; round++) {
    scheduler.reset();
    scheduler.learn({ targets, placed });
    const decisions = await scheduler.decide({ now: NOW, arrivals, listed: 5, mayHold: hasAgent, mayMove: hasAgent });
    if (decisions.length < jobs) throw new Error("a job got no decision");
  }
  const { user, system } = process.cpuUsage(startCpu);
  const seconds = (performance.now() - start) / 1000;
  await scheduler.close();
  return { seconds, cpuSeconds: (user + system) / 1e6, peakMb: process.resourceUsage().maxRSS / 1024 };
}

/** Prints a Markdown table. Times include starting the sandbox; memory is that of the whole process. */
async function benchmarkRanking({ full = false, policy }) {
  console.log(
    `| Matching and ranking by \`${policy}\` | Checkout | Time | CPU time | Peak memory |\n|---|---|--:|--:|--:|`,
  );
  for (const [name, { isSlow, isCompared }] of Object.entries(CASES)) {
    if (isSlow && !full) continue;
    const args = ["--import", "tsx", "bench/ranking.ts", "--case", name, "--policy", policy];
    const runIn = (cwd) => () => JSON.parse(execFileSync(process.execPath, args, { cwd, encoding: "utf8" }));
    const other = isCompared && process.env.BESIDE;
    const figures = await sideBySide(isCompared ? 5 : 1, {
      This: runIn(ROOT),
      ...(other && { [other]: runIn(other) }),
    });
    for (const [checkout, { seconds, cpuSeconds, peakMb }] of Object.entries(figures)) {
      console.log(
        `| ${name} | ${checkout} | ${seconds.toFixed(2)} s | ${cpuSeconds.toFixed(2)} s | ${Math.round(peakMb)} MB |`,
      );
    }
  }
}

if (process.argv[1] === import.meta.filename) {
  const options = {
    full: { type: "boolean" },
    policy: { type: "string", default: DEFAULT_POLICY },
    case: { type: "string" },
  };
  const { values } = parseArgs({ options });
  if (values.case) console.log(JSON.stringify(await measure(CASES[values.case], values.policy)));
  else await benchmarkRanking(values);
}
