import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { arrayMembers } from "../../src/describe/array.ts";
import { parseJobs } from "../../src/describe/parse.ts";
import { parseTable } from "../../src/describe/table.ts";
import { refusal, SEEDED } from "../support/describing.ts";
import { temporaryFolder } from "../support/files.ts";
import { survives } from "../support/fuzz.ts";
import { runCommand } from "../support/programs.ts";

const tableMembers = (t, content, range) =>
  arrayMembers({ range, parametersFile: join(temporaryFolder(t, { "runs.csv": content }), "runs.csv") });

test("a range has steps and lists", async () => {
  const members = await arrayMembers({ range: "1-3, 10-30:10,2,0" });
  assert.deepEqual(
    members.map((member) => member.get("INDEX")),
    ["1", "2", "3", "10", "20", "30", "0"],
  );
  for (const range of ["", "5-1", "1-5:0", "a", "1,,2"]) {
    assert.match(await refusal(() => arrayMembers({ range })), /is not a range of indices/, range);
  }
  assert.match(await refusal(() => arrayMembers({ range: "1-999999999999" })), /more than 100000 members/);
});

test("members override the file's defaults, and become the job's parameters", async () => {
  const template = "&(rsl_substitution=(INDEX 0))(jobname=run-$(INDEX))(memory=$(INDEX)00)(parameters=(kind a))";
  const { jobs, warnings } = await parseJobs(template, { members: await arrayMembers({ range: "1-2" }) });
  assert.deepEqual(warnings, []);
  assert.deepEqual(
    jobs.map(({ name, memoryMb, parameters }) => [name, memoryMb, parameters]),
    [
      ["run-1", 100, { kind: "a", INDEX: "1" }],
      ["run-2", 200, { kind: "a", INDEX: "2" }],
    ],
  );
});

test("a value is never read as xRSL", async (t) => {
  const members = await tableMembers(t, 'A,B\n"x"")(count=9)(a=""",$(A)\n');
  const [job] = (await parseJobs("&(arguments=$(A) $(B))", { members })).jobs;
  assert.deepEqual([job.arguments, job.cores], [['x")(count=9)(a="', "$(A)"], undefined]);
});

test("a table reads the same however a spreadsheet saved it", async (t) => {
  const expected = [
    { INDEX: "1", mass: "007", note: "a,b\nc" },
    { INDEX: "2", mass: "1.50", note: "" },
  ];
  const savings = [
    'mass,note\n007,"a,b\nc"\n1.50,',
    '\uFEFFmass;note\r\n007;"a,b\r\nc"\r\n;\r\n1.50;\r\n\r\n',
    'sep=|\nmass|note\n007|"a,b\nc"\n1.50|\n',
    '\n"mass"\t"note"\n007\t"a,b\nc"\n1.50\t\n',
    'mass, note,,\r007, "a,b\rc",,\r 1.50 ,,,\r',
  ];
  for (const content of savings) {
    const members = await tableMembers(t, content);
    assert.deepEqual(
      members.map((member) => Object.fromEntries(member)),
      expected,
      content,
    );
  }
  assert.equal((await tableMembers(t, savings[0], "2"))[0].get("mass"), "1.50");
});

test("an index keeps its zeros, and a first column without a name is passed over", async (t) => {
  const members = await tableMembers(t, ",mass\n0,1.5\n1,2.5\n", "001-002");
  assert.deepEqual(members.map(Object.fromEntries), [
    { INDEX: "001", mass: "1.5" },
    { INDEX: "002", mass: "2.5" },
  ]);
});

test("a table of too many rows is refused before its end is read", () => {
  assert.throws(() => parseTable(`a\n${"1\n".repeat(100_010)}"unclosed`, "f"), /f has more than 100000 rows/);
});

test("a table that could be misread is refused, by line", async (t) => {
  const refusals = {
    "1.5,20\n2.5,30\n": /runs.csv:1: the first row holds numbers, not names/,
    "a,b\n1,2\n1,5,2\n": /runs.csv:3: column 3 has a value and no name/,
    "Runs of May\na,b\n1,2\n": /runs.csv:2: column 2 has a value and no name; line 1 must name/,
    "a,b\n1\n": /runs.csv:2: this row has 1 of 2 values/,
    "a,a\n1,2\n": /two columns are named a/,
    "a\n1\na\n": /runs.csv:3: this row repeats the names/,
    "a,b\nx,0.1\ny,0.2\nTotal,0.3\n": /runs.csv:4: this row holds the totals/,
    "a;b\nx;1,5\ny;2,5\nTotal;4\n": /runs.csv:4: this row holds the totals/,
    "a;b\nx;900,5\ny;1\u00A0200\nSum;2.100,5\n": /runs.csv:4: this row holds the totals/,
    'a,b,c\n1,x,900\n2,y,200\n,Total,"1,100"\n': /runs.csv:4: this row holds the totals/,
    "a,b\n": /needs a row of names and a row of values/,
    'a\n"1\n': /Quote Not Closed/,
  };
  for (const [content, message] of Object.entries(refusals))
    assert.match(await refusal(() => tableMembers(t, content)), message);
  assert.match(await refusal(() => tableMembers(t, "a\n1\n", "2")), /has no row 2/);
});

test("slips in a template are pointed out", async (t) => {
  const members = await tableMembers(t, "mass\n1\nheavy\n");
  assert.match(await refusal(() => parseJobs("&(arguments=$(mas))", { members })), /did you mean "mass"/);
  assert.deepEqual((await parseJobs("&(arguments=$(MASS))", { members })).jobs[1].arguments, ["heavy"]);
  assert.match(await refusal(() => parseJobs("&(memory=$(mass))", { members })), /"heavy" is not a size \(in row 2\)/);
  const { warnings } = await parseJobs('&(arguments="$(mass)")', { members, lenient: true });
  assert.deepEqual(
    warnings.map(({ code }) => code),
    ["unused-table", "quoted-variable"],
  );
});

test("any table gives members or an error", () => {
  const text = fc.string({ unit: fc.constantFrom(...'ab1,;\t"\r\n ', "sep=", "__proto__"), maxLength: 20 });
  return fc.assert(
    fc.asyncProperty(text, (input) => survives(() => parseTable(input, "f"))),
    SEEDED,
  );
});

test("the parse command prints a summary, JSON or a located error", async (t) => {
  const cwd = temporaryFolder(t, {
    good: "&(jobname=a$(INDEX))(count=8)(memory=2000)(waltime=1)",
    bad: "&\n(count=x)",
  });
  const parse = (...args) => runCommand("arcbroker", ["parse", ...args], { cwd });
  const [summary, json, error] = await Promise.all([
    parse("good"),
    parse("good", "--json", "--array", "7"),
    parse("bad", "--json"),
  ]);
  assert.match(summary.stdout, /memory +2000 MB per core, 16000 MB for 8 cores/);
  assert.deepEqual(JSON.parse(json.stdout), {
    jobs: [{ name: "a7", count: 8, memory: 2000, parameters: { INDEX: "7" } }],
  });
  assert.match(json.stderr, /^WARNING: good:1:44: .*"walltime"/);
  assert.deepEqual(
    [error.status, JSON.parse(error.stdout)],
    [1, { error: 'bad:2:2: count: "x" is not a whole number' }],
  );
});

test("a units row, a spreadsheet's error or an empty cell is no time or size, and is named by row and column", async (t) => {
  const read = async (table, template = "&(walltime=$(time))(memory=$(size))") =>
    parseJobs(template, { members: await tableMembers(t, `time,size\n${table}`) });
  for (const [table, message] of [
    ["min,MB\n5,100", /memory, from the column size: "MB" is not a size \(in row 1\)/],
    ["h,1\n5,100", /walltime, from the column time: "h" is not a duration \(in row 1\)/],
    ["5,100\n5,#N/A", /the column size has #N\/A, a spreadsheet's error \(in row 2\)/],
    ["5,100\n5,100\n5,", /memory, from the column size: "" is not a size \(in row 3\)/],
  ]) {
    assert.match(await refusal(() => read(table)), message);
  }
  const withUnit = '&(walltime=$(time)" min")';
  assert.match(await refusal(() => read("min,1\n5,1", withUnit)), /column time.*\(in row 1\)/);
});
