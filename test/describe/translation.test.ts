import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import fc from "fast-check";
import { writeAdl } from "../../src/describe/adl/write.ts";
import { jobSchema } from "../../src/describe/job-schema.ts";
import { writeJsdl } from "../../src/describe/jsdl/write.ts";
import { parseJobs, readJobFile } from "../../src/describe/parse.ts";
import { writeXrsl } from "../../src/describe/xrsl/write.ts";
import { validate } from "../../src/io/text/validate.ts";
import { createJob } from "../../src/model/job.ts";
import { jobWith, refusal, SEEDED } from "../support/describing.ts";
import { needsShared, sharedPath } from "../support/files.ts";
import { survives } from "../support/fuzz.ts";

const WRITERS = { xRSL: writeXrsl, ADL: (job) => writeAdl([job]), JSDL: writeJsdl };
const readOne = async (text, options) => (await parseJobs(text, options)).jobs[0];

const IN_EVERY_LANGUAGE = `(jobname="a <b>")(arguments=a "" " ")(environment=(A "b c"))(stdin=in)(stdout=out)(stderr=err)
  (gmlog=log)(walltime=10)(cputime=20)(memory=100)(disk=5)(count=4)(countpernode=2)(exclusiveexecution=yes)(queue=q)
  (architecture=x86_64)(opsys=centos-7)(nodeaccess=inbound outbound)(runtimeenvironment="ENV/X-1" a "" c)(lifetime=5)
  (starttime="2030-01-01T00:00Z")(rerun=2)(priority=7)(dryrun=yes)(notify="a@b")(acl="<gacl/>")(jobreport=https://a/b)
  (credentialserver="myproxy://a;username=b")(executables=up)
  (inputfiles=(up "")(down https://h/d "cache=no" "location=https://g/d" "delegationid=1"))
  (outputfiles=("/" "")(o gsiftp://h/o "preserve=yes" "location=gsiftp://g/o"))`;

const OURS = `(requirements="speed > 1")(rank=speed)(deadline="2030-01-01T00:00Z")(tasktype=t)(parameters=(a b))(pin=no)
  (progressfile=p)(after=a)(inputfiles=(x task:a/y)(z ../z))(queue!=r)(middleware>=arc-6)(benchmarks=(b 1.5 10))
  (delegationid=7)(hostname=h)(|(memory=1)(&(memory=2)(runtimeenvironment!=B)))`;

for (const [language, write] of Object.entries(WRITERS)) {
  test(`${language} carries every attribute`, async () => {
    const job = await jobWith(IN_EVERY_LANGUAGE + (language === "ADL" ? "" : OURS));
    assert.deepEqual(await readOne(write(job)), job);
    assert.deepEqual(validate(jobSchema, JSON.parse(JSON.stringify(job))), job);
  });

  test(`text stays text in ${language}`, () => {
    const text = fc.string({ unit: fc.constantFrom(..." \t\r\n\"'<>&]()*#$^é😀a") });
    const property = fc.asyncProperty(fc.array(text), text, async (args, value) => {
      const job = createJob({ executable: "/bin/echo", arguments: args, environment: [["A", value]] });
      assert.deepEqual(await readOne(write(job)), job);
    });
    return fc.assert(property, SEEDED);
  });
}

test("written xRSL gives the same times in a site's dialect", async () => {
  assert.equal((await readOne(writeXrsl(await jobWith("(walltime=10)")), { dialect: "server" })).wallSeconds, 600);
});

test("JSDL also carries what xRSL cannot say", async () => {
  const inputs = [{ name: "a", source: { kind: "local", path: "/spool/a" }, sizeBytes: 0, executable: true }];
  const fields = { name: " a ", cacheMb: 3, network: "infiniband", virtualMemoryMb: 9, cpuSecondsPerCore: 5 };
  const job = createJob({ ...fields, inputs, wallSeconds: 1.5, diskMb: 0, taskType: "" });
  assert.deepEqual(await readOne(writeJsdl(job)), job);
});

test("a bulk ADL document holds its jobs in order, with the delegation on each transfer", async () => {
  const job = await jobWith("(inputfiles=(a https://h/a))(outputfiles=(b https://h/b))(delegationid=d)");
  const { jobs } = await parseJobs(
    writeAdl([
      { ...job, name: "1" },
      { ...job, name: "2" },
    ]),
  );
  assert.deepEqual(
    jobs.map(({ name, inputs, outputs }) => [name, inputs[0].source.delegationId, outputs[0].destination.delegationId]),
    [
      ["1", "d", "d"],
      ["2", "d", "d"],
    ],
  );
});

test("ADL leaves out what A-REX would refuse", () => {
  const job = createJob({ network: "infiniband", diskMb: 0, notifications: [{ email: "a@b", states: ["DELETED"] }] });
  assert.doesNotMatch(writeAdl([job]), /Network|Disk|Notification/);
});

test("ADL avoids a lifetime that A-REX would store as 0 s", () => {
  assert.match(writeAdl([createJob({ lifetimeSeconds: 10_800 })]), /PT10810S/);
  assert.match(writeAdl([createJob({ lifetimeSeconds: 7200 })]), /PT7200S/);
});

const jsdl = (content) => `<JobDefinition>\n<JobDescription>${content}</JobDescription></JobDefinition>`;
const adl = (content) => `<ActivityDescription>\n${content}</ActivityDescription>`;

test("JSDL's amounts per node become amounts per core", async () => {
  const job = await readOne(
    jsdl(`<Resources><TotalResourceCount><Exact>2.0</Exact></TotalResourceCount>
      <IndividualCPUCount><Range><LowerBound>4</LowerBound><UpperBound>8</UpperBound></Range></IndividualCPUCount>
      <IndividualPhysicalMemory><LowerBoundedRange>4.294967296E9</LowerBoundedRange></IndividualPhysicalMemory>
      <CandidateHosts><HostName>a</HostName><HostName>b</HostName></CandidateHosts></Resources>`),
  );
  assert.deepEqual([job.cores, job.coresPerNode, job.memoryMb], [8, 4, 1024]);
  assert.deepEqual(job.requirements, ['HOSTNAME = "a" | HOSTNAME = "b"']);
});

test("an element that cannot be honoured is named, unless it is optional", async () => {
  const refusals = [
    [adl("<Application><PreExecutable/></Application>"), /^f:2: cannot honour <PreExecutable> in <Application>/],
    [adl("<Resources><WallTime>1</WallTime><WallTime>2</WallTime></Resources>"), /a second <WallTime>/],
    [adl("<Resources><WallTime>soon</WallTime></Resources>"), /^f:2: <WallTime>: "soon" is not a duration/],
    [jsdl("<Resources><FileSystem/></Resources>"), /cannot honour <FileSystem> in <Resources>/],
    [jsdl("<DataStaging><CreationFlag>append</CreationFlag></DataStaging>"), /<CreationFlag>: .*"append"/],
    [jsdl('<Field name="cores">"many"</Field>'), /cores: /],
    ["<html/>", /<html>: this is not a job description/],
  ];
  for (const [text, message] of refusals) assert.match(await refusal(() => parseJobs(text, { file: "f" })), message);
  const { warnings } = await parseJobs(adl('<Resources><Coprocessor optional="true">CUDA</Coprocessor></Resources>'));
  assert.match(warnings[0].message, /<Coprocessor> is left out/);
});

test("the schema fills in lists and refuses what is not a job", async () => {
  assert.deepEqual(validate(jobSchema, { executable: "a" }), createJob({ executable: "a" }));
  const remote = (url) => ({ inputs: [{ name: "a", source: { kind: "remote", url } }] });
  for (const job of [{ walltime: 5 }, { cores: 0 }, { memoryMb: "2 GB" }, remote("file:///a"), { notBefore: 1e20 }]) {
    assert.match(await refusal(() => validate(jobSchema, job)), new RegExp(Object.keys(job)[0]));
  }
});

test("a document with any element's text changed gives jobs or an error", async () => {
  const job = await jobWith(IN_EVERY_LANGUAGE);
  const documents = [writeAdl([job]), writeJsdl(job)].map((text) => text.split(/(?<=>)[^<]+/));
  const texts = fc.infiniteStream(fc.constantFrom("", "1", "-1", "1e999", "true", "null", "{}", "a://b", "task:a/b"));
  const property = fc.asyncProperty(fc.constantFrom(...documents), texts, (pieces, stream) =>
    survives(() => parseJobs(pieces.reduce((text, piece) => text + stream.next().value + piece))),
  );
  await fc.assert(property, SEEDED);
});

test("every ADL and JSDL file of the corpus is read, or refused by element", needsShared("corpus/other"), async () => {
  const refused = {
    "arc-gin-profile.jsdl": /cannot honour <JobType>/,
    "arc-manual-hello.jsdl": /close tag for <JobDefinition>/,
  };
  const names = readdirSync(sharedPath("corpus/other")).filter((name) => /\.(adl|jsdl)$/.test(name));
  assert.ok(names.length >= 10);
  for (const name of names) {
    const read = () => readJobFile(sharedPath("corpus/other", name));
    if (refused[name]) {
      assert.match(await refusal(read), refused[name]);
      continue;
    }
    const [job] = (await read()).jobs;
    assert.ok(job.executable, name);
    assert.deepEqual(await readOne(writeJsdl(job)), job, name);
  }
});
