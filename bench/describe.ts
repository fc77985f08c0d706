// Measures reading, writing and matching jobs, in CPU time: node --import tsx bench/describe.ts
import { writeAdl } from "../src/describe/adl/write.ts";
import { arrayMembers } from "../src/describe/array.ts";
import { parseJobs } from "../src/describe/parse.ts";
import { prepareJobs } from "../src/describe/prepare.ts";
import { createMatcher } from "../src/match/match.ts";
import { createTarget } from "../src/model/target.ts";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

async function measured(label, work) {
  const before = process.cpuUsage();
  const result = await work();
  const { user, system } = process.cpuUsage(before);
  console.log(`${String(Math.round((user + system) / 1000)).padStart(6)} ms  ${label}`);
  return result;
}

const jobText = (index) => `&(executable=/bin/echo)(arguments=${index})(jobname=run-${index})(stdout=out.txt)
  (inputfiles=(package.json ""))(walltime=${index})(memory=${index}0)(count=2)(runtimeenvironment>=APPS/7-1.1)`;

const targets = times(1000, (index) =>
  createTarget({
    site: `ce${index}.example.org`,
    queue: "main",
    endpoint: `https://ce${index}.example.org/arex`,
    source: "bench",
    fetchedAt: 0,
    health: "ok",
    totalSlots: 64,
    trustedAuthorities: times(100, (number) => `/O=Grid/CN=Authority ${number}`),
    limits: { maxWallSeconds: 3600 * (6 + (index % 43)), maxMemoryMb: 4000 * (1 + (index % 4)) },
    nodeTypes: [{ nodes: 4, cores: 16, memoryMb: 64_000, architecture: "amd64" }],
    runtimeEnvironments: times(100, (number) => ({
      name: `APPS/${number % 50}`,
      version: `1.${(index + number) % 9}`,
    })),
  }),
);

const batch = `+${times(1000, (index) => `(${jobText(index + 1)})`).join("")}`;
const { jobs } = await measured("read 1,000 jobs", () => parseJobs(batch));
const prepared = await measured("prepare them", () => prepareJobs(jobs, process.cwd()));
await measured("write them as ADL", () => writeAdl(prepared));

const context = { now: 0, identity: { authority: "/O=Grid/CN=Authority 99", vos: [] } };
const matches = await measured("match them, all different, against 1,000 queues", () =>
  jobs.reduce((count, job) => {
    const mismatch = createMatcher(job, context);
    return count + targets.filter((target) => !mismatch(target)).length;
  }, 0),
);
console.log(`           ${matches} of the pairs match`);

const members = await arrayMembers({ range: "1-100000" });
await measured("expand an array of 100,000", () => parseJobs(jobText("$(INDEX)"), { members }));
