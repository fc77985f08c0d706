import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { arrayMembers } from "../../src/describe/array.ts";
import { requireWork } from "../../src/describe/check.ts";
import { commandJobs, requireColumnIn, scriptJobs } from "../../src/describe/command.ts";
import { writeJsdl } from "../../src/describe/jsdl/write.ts";
import { parseJobs } from "../../src/describe/parse.ts";
import { completeJobs } from "../../src/describe/prepare.ts";
import { readRecipe } from "../../src/describe/recipe.ts";
import { writeXrsl } from "../../src/describe/xrsl/write.ts";
import { jobWith, refusal, SEEDED } from "../support/describing.ts";
import { temporaryFolder } from "../support/files.ts";

const membersOf = (parameters) => arrayMembers({ parameters, parametersFile: "rows.csv" });
const jobsOf = async (relations, table) => (await parseJobs(`&${relations}`, { members: await membersOf(table) })).jobs;
const wordsOf = (words, members) => commandJobs(["/bin/echo", ...words], {}, members).map((job) => job.arguments);

test("a name that is meant as an attribute is refused, and another program's is not", async () => {
  const meant = {
    ...{ exectuable: "executable", argumnets: "arguments", args: "arguments", stdot: "stdout", Std_Outfile: "stdout" },
    ...{ inputfile: "inputfiles", outputs: "outputfiles", env: "environment", "wall-time": "walltime" },
    ...{ cpus: "count", time: "walltime", memorylimit: "memory", contaner: "container", rsl_subst: "rsl_substitution" },
  };
  for (const [typed, name] of Object.entries(meant)) {
    assert.match(await refusal(() => jobWith(`(|(${typed}=1)(count=2))`)), new RegExp(`did you mean "${name}"`), typed);
  }
  for (const name of ["project", "maxcputime", "jobtype", "directory", "gass_cache", "atlaspanda"]) {
    const { warnings } = await parseJobs(`&(${name}=1)`);
    assert.match(warnings[0].message, /has no effect/);
  }
});

test("a variable that nothing fills in is refused, in a file and in a command", async () => {
  assert.match(await refusal(() => jobWith("(arguments=$(mass))")), /\$\(mass\) is not defined; give a table/);
  assert.match(await refusal(() => jobWith("(jobname=a$(INDEX))")), /give a range or a table/);
  assert.match(await refusal(() => jobsOf('(arguments="-m $(Mass)")', "mass\n1")), /not replaced inside quotes/);
  assert.deepEqual((await jobsOf('(arguments=$(mass) "$(date)")', "mass\n1"))[0].arguments, ["1", "$(date)"]);

  const members = await membersOf("mass,run-id\n1,x");
  assert.deepEqual(wordsOf(["$(MASS)-$(run-id)", "on $(hostname)"], members), [["1-x", "on $(hostname)"]]);
  assert.match(await refusal(() => wordsOf(["-m$(mas)"], members)), /did you mean "mass"/);
  for (const word of ["$(mass)", "out-$(INDEX)"]) assert.match(await refusal(() => wordsOf([word])), /is not defined/);
});

test("a job must run or move something", async () => {
  const check = async (text) => requireWork((await parseJobs(text)).jobs);
  for (const idle of [
    "&(stdout=o)",
    '&(executable="")',
    '&(inputfiles=(a ""))(outputfiles=(a ""))',
    "&(|(executable=a)(count=2))",
  ]) {
    assert.match(await refusal(() => check(idle)), /the job has no executable, and moves no file/, idle);
  }
  assert.match(await refusal(() => check("+(&(executable=a))(&(arguments=b))")), /job 2 has no executable/);
  await check('+(&(inputfiles=(a "https://se.test/a")))(&(inputfiles=(a ""))(outputfiles=(a "https://se.test/a")))');
});

test("an empty cell stands for no file, folder or default", async () => {
  const table = 'r1,r2\na1.fq,a2.fq\nb1.fq," "';
  for (const relation of [
    "(inputfiles=(r1.fq $(r1))(r2.fq $(r2)))",
    '(inputfiles=(r2.fq "data/"$(r2)))',
    '(inputfiles=(reads $(r2)"/reads"))',
    "(rsl_substitution=(R $(r2)))(inputfiles=(r2.fq $(R)))",
    "(outputfiles=(result $(r2)))",
    ...["stdin", "stdout", "executable", "container"].map((name) => `(${name}=$(r2))`),
  ]) {
    assert.match(await refusal(() => jobsOf(relation, table)), /r2: the cell is empty.*\(in row 2\)/, relation);
  }
  const [job] = await jobsOf('(arguments=$(suffix))(inputfiles=(in "reads"$(suffix)".fq")(other ""))', "n,suffix\n1,");
  assert.deepEqual([job.arguments, job.inputs.map(({ source }) => source.path)], [[""], ["reads.fq", "other"]]);
});

test("a script must mention a column whose name could as well be a value", async (t) => {
  const scripts = { "counts.sh": "sed -n $INDEX'p' list; echo alphabet", "reads.sh": 'echo "$alpha"' };
  const directory = temporaryFolder(t, scripts);
  const read = (script) => readRecipe({ directory, scripts: [script], table: "alpha\nbeta\ngamma" });
  assert.match(await refusal(() => read("counts.sh")), /uses no column of the table/);
  assert.equal((await read("reads.sh")).jobs.length, 2);
});

test("so must a command, or a file that it names", async (t) => {
  const folder = temporaryFolder(t, { "counts.py": "print(alphabet)", "reads.py": 'os.environ["alpha"]' });
  const members = await membersOf("alpha\nbeta\ngamma");
  assert.match(
    await refusal(() => requireColumnIn(["python3", `${folder}/counts.py`, folder], members)),
    /uses no column/,
  );
  for (const word of [`${folder}/reads.py`, "$(Alpha)", "echo $alpha"]) await requireColumnIn(["sh", word], members);
});

test("a first row is taken for names only where that loses no job", async () => {
  for (const table of ["a.fq\nb.fq\nc.fq", "alpha\nbeta", "s1,10\ns2,20", "/data/a\n/data/b"]) {
    assert.match(await refusal(() => jobsOf("(arguments=$(INDEX))", table)), /uses no column of the table/, table);
  }
  for (const table of ["a.fq\nb.fq", "s1,10\ns2,20"]) {
    const members = await membersOf(table);
    assert.match(await refusal(() => wordsOf(["$(INDEX)"], members)), /uses no column/);
    assert.match(await refusal(() => scriptJobs("run.sh", members)), /uses no column/);
  }
  for (const table of ["file\na.fq\nb.fq", "name,mass\na,1\nb,2"]) {
    assert.equal((await jobsOf("(arguments=$(INDEX))", table)).length, 2);
    assert.equal(scriptJobs("run.sh", await membersOf(table)).length, 2);
  }
});

test("what stands among the rows and is none makes no job, and what is a row makes one", async () => {
  const valuesIn = async (table) => (await membersOf(table)).map((member) => member.get("v"));
  const refusals = {
    "v,f\na,a.fq\n#b,b.fq": /:3: this row begins with #/,
    "v,f\na,a.fq\n\n  # left out": /:4: this row begins with #/,
    "v\n----\na": /:2: this row is a rule/,
    "v\na\n(1 row)": /:3: this row counts the others/,
    "v\na\n\uFEFFv\nb": /:3: this row repeats the names/,
  };
  for (const [table, message] of Object.entries(refusals)) assert.match(await refusal(() => membersOf(table)), message);
  assert.deepEqual(await valuesIn('v\n"#ff0000"\n\n""\n-\n\u00A0\nNA\n\x1a'), ["#ff0000", "", "-", "NA"]);
  assert.deepEqual(await valuesIn('n,v\n1,#2\n"",""\n'), ["#2"]);
});

test("every row that a CSV writer quotes comes back as it was", () => {
  const cell = fc.string({ unit: fc.constantFrom(...'a1#-,;" $\\'), maxLength: 6 });
  const rows = fc.array(
    fc.tuple(cell, cell).filter((row) => row.join("").trim()),
    { minLength: 1, maxLength: 6 },
  );
  return fc.assert(
    fc.asyncProperty(rows, async (given) => {
      const lines = given.map((row) => row.map((text) => `"${text.replaceAll('"', '""')}"`).join(","));
      const jobs = await jobsOf("(arguments=$(x) $(y))", ["x,y", ...lines].join("\r\n"));
      assert.deepEqual(
        jobs.map((job) => job.arguments),
        given,
      );
    }),
    SEEDED,
  );
});

test("a cell that a site's shell would read goes by the launcher, or is refused where it cannot", async () => {
  const [plain, fragile] = await jobsOf('(arguments="$A" "$B/"$(v)".x" $(INDEX))', "v\nplain\na$C");
  assert.deepEqual([plain.literal, fragile.literal], [undefined, true]);
  assert.deepEqual(fragile.expanded, [
    { argument: 0, start: 0, end: 2 },
    { argument: 1, start: 0, end: 3 },
  ]);
  assert.match(await refusal(() => jobsOf('(environment=(V $(v)))(arguments="$V")', "v\na\\b")), /would change V/);
  assert.equal((await jobsOf('(literal=yes)(arguments="$A" $(v))', "v\n$C"))[0].expanded, undefined);
  assert.match(
    await refusal(() => jobsOf("(runtimeenvironment=ENV/X $(v))", "v\n`id`")),
    /a site's shell would read the cell/,
  );
});

test("an output is marked optional in every language", async () => {
  const job = await jobWith('(outputfiles=(a "")(b "")(c "https://se.test/c"))(optionaloutputs=./b c)');
  assert.deepEqual(
    job.outputs.map(({ optional }) => optional),
    [undefined, true, true],
  );
  for (const text of [writeXrsl(job), writeJsdl(job)])
    assert.deepEqual((await parseJobs(text)).jobs[0].outputs, job.outputs);
  const adl = `<ActivityDescription><DataStaging><OutputFile><Name>a</Name></OutputFile>
    <OutputFile optional="true"><Name>b</Name></OutputFile></DataStaging></ActivityDescription>`;
  assert.deepEqual((await parseJobs(adl)).jobs[0].outputs, job.outputs.slice(0, 2));
  assert.match(await refusal(() => completeJobs([job])), /the optional output c cannot have a destination/);
  assert.match(await refusal(() => jobWith("(optionaloutputs=d)")), /"d" is not an output/);
});
