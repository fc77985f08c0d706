import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { parseJobs } from "../../src/describe/parse.ts";
import { formatProblem } from "../../src/model/errors.ts";
import { jobWith, refusal, SEEDED } from "../support/describing.ts";
import { survives } from "../support/fuzz.ts";

const READINGS = {
  "(priority=-1)(rerun=-1)(memory=-1)(disk=-1)(count=-1)": {},
  '(walltime="")(memory="")(dryrun="")(runtimeenvironment="")(inputfiles="")': {},
  "(walltime=60)": { wallSeconds: 3600 },
  '(walltime="1.5h")': { wallSeconds: 5400 },
  '(walltime="1.1h")': { wallSeconds: 3960 },
  '(WALL_TIME = "01:30:00")': { wallSeconds: 5400 },
  '(memory="2 GB")(disk>=1.9)': { memoryMb: 2048, diskMb: 2 },
  "(count=8)(countpernode=8)(memory=2000)(walltime=60)(cputime=480)": {
    cores: 8,
    coresPerNode: 8,
    memoryMb: 2000,
    wallSeconds: 3600,
    cpuSeconds: 28800,
  },
  "(arguments=[])": { arguments: ["[]"] },
  "(arguments=\"\" 'it''s' ^|x||y| a#\"b\"'c' \"ls (*.txt)\" a(* note *)b)": {
    arguments: ["", "it's", "x|y", "abc", "ls (*.txt)", "a", "b"],
  },
  '(outputfiles=("/" ""))': { outputs: [{ name: "/" }] },
  '(runtimeenvironment="ENV/X" "a" "" "c")(runtimeenvironment>=A-x86-1.2)': {
    runtimeEnvironments: [
      { name: "ENV/X", operator: "=", arguments: ["a", "", "c"] },
      { name: "A-x86", version: "1.2", operator: ">=" },
    ],
  },
  "(join=YES)(stdout=out)(dryrun=true)": { stderr: "out", dryRun: true },
  "(queue!=a)(queue!=b)(architecture!=i686)": { excludedQueues: ["a", "b"], requirements: ['ARCH != "i686"'] },
  "(gridtime=10)(count=2)": { cpuSeconds: 600, wallSeconds: 1200, benchmark: { name: "clock rate", score: 2800 } },
  "(nodeaccess=inbound)(nodeaccess=Outbound)(priority=500)": { nodeAccess: "both", priority: 100 },
  '(notify="a@x" "qe a@x")': { notifications: [{ email: "a@x", states: ["PREPARING", "FINISHED", "INLRMS"] }] },
  '(inputfiles=(a "run:1.dat")(b "task:first/out/b.dat")(c "HTTPS://Host;cache=no/C" "threads=2"))': {
    inputs: [
      { name: "a", source: { kind: "local", path: "run:1.dat" } },
      { name: "b", source: { kind: "parent", parent: "first", file: "out/b.dat" } },
      { name: "c", source: { kind: "remote", url: "https://host:443/C", options: { cache: "no", threads: "2" } } },
    ],
  },
  '(requirements="CPU_MHZ > 1")(rank=speed)(tasktype=fit)(parameters=(n 5))(progressfile=p)(pin=yes)(after=a b)': {
    requirements: ["CPU_MHZ > 1"],
    rank: "speed",
    taskType: "fit",
    parameters: { n: "5" },
    progressFile: "p",
    pinned: true,
    after: ["a", "b"],
  },
  '(deadline="2030-01-01T00:00Z")': { deadline: 1893456000 },
  '(deadline="6 hours")': { deadline: 1000 + 21600 },
  "(rsl_substitution=(A x)(B $(A)/y))(&(rsl_substitution=(A z))(jobname=$(A)))(arguments=$(A) $(B))": {
    name: "z",
    arguments: ["x", "x/y"],
  },
};

for (const [relations, expected] of Object.entries(READINGS)) {
  test(`reads ${relations}`, async () => {
    const job = await jobWith(relations, { now: 1000 });
    assert.deepEqual(job, { ...job, ...expected });
  });
}

const REFUSALS = {
  "": /^job:1:1: the job description is empty/,
  "(a=b)(c=d)": /^job:1:1: .*put "&" before/,
  "&(a=b)\n&(a=b)": /^job:2:1: a second job .*"\+/,
  "&(jobname=a\n(stdout=b)": /^job:2:1: an attribute starts inside .*missing "\)"/,
  "&\n (jobname=a": /^job:2:2: this "\(" is never closed/,
  '&(jobname="a)': /^job:1:11: this string is never closed/,
  "&(jobname=^|a)": /^job:1:11: this string is never closed/,
  "&(a=b)(* c": /^job:1:7: this comment is never closed/,
  "&(arguments=--level=3)": /^job:1:20: .*holds "=" in quotes/,
  "&(jobname=“a”)": /^job:1:11: “ is a typographic quote/,
  "&(count=1)\u200B(memory=1)": /^job:1:11: .*found the invisible character U\+200B/,
  "# note\n&(a=b)": /^job:1:1: .*write comments as/,
  "&(arguments=$HOME)": /^job:1:13: .*\$\(NAME\)/,
  "&(walltime=1)\n (walltime=forever)": /^job:2:3: walltime: "forever" is not a duration/,
  "&(walltime=2 hours)": /walltime: takes one value; write "2 hours" in one pair of quotes/,
  "&(walltime=99999999999)": /is too large/,
  "&(memory<500)": /memory: cannot be compared with <; use = or >=/,
  "&(jobname!=a)": /jobname: cannot be compared with !=/,
  "&(memory=-2)": /is not a size/,
  "&(memory=16.000)": /could mark thousands/,
  "&(count=0)": /count: must be at least 1/,
  "&(countpernode=2)": /needs count too/,
  "&(executable=a)(executable=b)": /^job:1:17: executable: is given twice/,
  "&(join=yes)": /no stdout to join/,
  "&(dryrun=maybe)": /neither yes nor no/,
  "&(gridtime=1)(cputime=1)": /cannot be combined/,
  "&(inputfiles=(a))": /entry 1 is not of the form \(name source\)/,
  '&(inputfiles=(a "http:/host/a"))': /is not a URL/,
  "&(inputfiles=(a task:b))": /names no job's output/,
  "&(executables=a)": /"a" is not an input/,
  "&(nodeaccess=outbund)": /neither inbound nor outbound/,
  '&(notify="x a@b")': /unknown flag "x"/,
  "&(starttime=tomorrow)": /is not a date and time/,
  '&(requirements="BANDWITH > 1")': /^job:1:3: requirements: .*did you mean "BANDWIDTH"/,
  "&(a=b)(+(a=b))": /"\+" stands inside a job/,
  "&(action=request)": /--server/,
};

for (const [text, message] of Object.entries(REFUSALS)) {
  test(`refuses ${JSON.stringify(text)}`, async () => {
    assert.match(await refusal(() => parseJobs(text, { file: "job" })), message);
  });
}

test("a second value replaces the first, with a warning where they differ", async () => {
  const { jobs, warnings } = await parseJobs("&(count=2)(memory=5)(memory=5)\n(count=4)", { file: "job" });
  assert.equal(jobs[0].cores, 4);
  assert.deepEqual(warnings.map(formatProblem), ['job:2:2: count is given again, so "4" replaces "2"']);
});

test("read leniently, a misspelt attribute or variable warns once, with its place", async () => {
  const text = "&(waltime=5)(rsl_substitution=(NAME a))\n(jobname=$(NAEM))(|(queue=a)(queue=b))(maxmemory=1)";
  assert.deepEqual((await parseJobs(text, { file: "job", lenient: true })).warnings.map(formatProblem), [
    'job:1:3: there is no attribute waltime, so the job would be refused; did you mean "walltime"?',
    'job:2:10: $(NAEM) is not defined, so the job would be refused; did you mean "NAME"?',
    "job:2:40: maxmemory only says how far a request may grow; use memory",
  ]);
});

test("choices multiply out, and what follows them reaches every alternative", async () => {
  const job = await jobWith("(|(queue=a)(queue=b))(|(memory=1)(memory=2))(environment=(A b))");
  assert.deepEqual(
    [job, ...job.alternatives].map(({ queue, memoryMb, environment }) => `${queue}${memoryMb} ${environment}`),
    ["a1 A,b", "b1 A,b", "a2 A,b", "b2 A,b"],
  );
});

test("+ gives independent jobs", async () => {
  const { jobs } = await parseJobs("+(&(rsl_substitution=(A x))(jobname=a$(A)))(+(jobname=b$(A))(&(jobname=c)))", {
    lenient: true,
  });
  assert.deepEqual(
    jobs.map(({ name }) => name),
    ["ax", "b", "c"],
  );
});

test("a site's dialect has seconds and sizes", async () => {
  const job = await jobWith('(walltime=60)(action=request)(inputfiles=(a "12.345"))', { dialect: "server" });
  assert.equal(job.wallSeconds, 60);
  assert.deepEqual(job.inputs, [{ name: "a", source: { kind: "local", path: "a" }, sizeBytes: 12 }]);
});

test("a file from Windows reads like a clean one, inside quotes too", async () => {
  const text = '&(executable=/bin/sh)\n(arguments=-c "a\nb")\n';
  assert.deepEqual(await parseJobs(`\uFEFF${text.replaceAll("\n", "\r\n")}`), await parseJobs(text));
});

test("texts that would explode are refused", async () => {
  assert.match(await refusal(() => jobWith("(|(queue=a)(queue=b))".repeat(30))), /more than 256 alternatives/);
  const doubling = `(rsl_substitution=(A x)${"(A $(A)$(A))".repeat(40)})`;
  assert.match(await refusal(() => jobWith(doubling)), /longer than 5 MB/);
  const wide = `(rsl_substitution=(A x)${"(A $(A)$(A))".repeat(20)})(arguments=${"$(A) ".repeat(1000)})`;
  assert.match(await refusal(() => jobWith(wide)), /expand to more than 256 MB/);
  assert.match(await refusal(() => parseJobs("&(".repeat(100_000))), /nested more than 100 deep/);
});

test("any text gives jobs or an error", () => {
  const names = ["executable", "inputfiles", "outputfiles", "executables", "walltime", "benchmarks", "notify", "rank"];
  const token = fc.constantFrom(..."&|+()()=\"'^#$ <!", "(*", "*)", "$(A)", "a", "1", '""', "x://h;a", "constructor");
  const tokens = fc.array(token, { maxLength: 12 }).map((parts) => parts.join(""));
  const relation = fc.tuple(fc.constantFrom(...names, "rsl_substitution", "__proto__"), tokens);
  const relations = fc
    .array(relation)
    .map((pairs) => `&${pairs.map(([name, value]) => `(${name}=${value})`).join("")}`);
  const text = fc.oneof(fc.string({ unit: "binary" }), tokens, relations);
  return fc.assert(
    fc.asyncProperty(text, (input) => survives(() => parseJobs(input))),
    { ...SEEDED, numRuns: 2000 },
  );
});
