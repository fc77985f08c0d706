import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { parseJobs } from "../../src/describe/parse.ts";
import { prepareJobs } from "../../src/describe/prepare.ts";
import { createJob } from "../../src/model/job.ts";
import { jobWith, refusal } from "../support/describing.ts";
import { temporaryFolder } from "../support/files.ts";

const FILES = { "run.sh": "12345", "in.txt": "1", "data/a": "123" };

test("the executable and stdin become inputs, and the streams outputs, in alternatives too", async (t) => {
  const folder = temporaryFolder(t, FILES);
  const { jobs } = await parseJobs(`&(executable=./run.sh)(stdin=in.txt)(stdout=out)(join=yes)(gmlog=log)
    (inputfiles=(run.sh "")(a data/a))(|(queue=a)(queue=b))`);
  const [job] = await prepareJobs(jobs, folder);
  const local = (path) => ({ kind: "local", path: join(folder, path) });
  for (const { inputs, outputs } of [job, job.alternatives[0]]) {
    assert.deepEqual(inputs, [
      { name: "run.sh", source: local("run.sh"), executable: true, sizeBytes: 5 },
      { name: "a", source: local("data/a"), sizeBytes: 3 },
      { name: "in.txt", source: local("in.txt"), sizeBytes: 1 },
    ]);
    assert.deepEqual(outputs, [{ name: "out" }, { name: "log", optional: true }]);
  }
  assert.deepEqual(await prepareJobs([job], temporaryFolder(t)), [job]);
});

test("what the node itself has is neither uploaded nor fetched", async (t) => {
  const job = await jobWith('(stdin=/dev/null)(stderr=/dev/null)(outputfiles=("/" ""))');
  assert.deepEqual(await prepareJobs([job], temporaryFolder(t)), [job]);
});

const REFUSALS = {
  '(inputfiles=(in.txt "")(./in.txt run.sh))': /two inputs are named in.txt/,
  "(inputfiles=(a in.txt)(a/b in.txt))": /both a file and the directory of a\/b/,
  '(jobname=fit)(inputfiles=(absent ""))': /^job fit: the input .*absent does not exist/,
  "(inputfiles=(a /dev/null))": /not a regular file/,
  "(inputfiles=(../a in.txt))": /outside the job's directory/,
  "(inputfiles=(/a in.txt))": /outside the job's directory/,
  "(inputfiles=(a task:first/../b))": /outside the job's directory/,
  '(outputfiles=(a/../../b ""))': /outside the job's directory/,
  "(stdout=../out)": /outside the job's directory/,
  "(progressfile=/a)": /outside the job's directory/,
  "(count=6)(countpernode=4)": /6 cores do not divide into nodes of 4/,
  '(environment=("A=b" c))': /cannot name an environment variable/,
  '(arguments="\u001b")': /control character U\+001B/,
};

for (const [relations, message] of Object.entries(REFUSALS)) {
  test(`refuses ${JSON.stringify(relations)}`, async (t) => {
    const job = await jobWith(relations);
    assert.match(await refusal(() => prepareJobs([job], temporaryFolder(t, FILES))), message);
  });
}

test("expressions that came from no file are checked too", async (t) => {
  const jobs = [createJob(), createJob({ rank: "sped" })];
  assert.match(await refusal(() => prepareJobs(jobs, temporaryFolder(t))), /^job 2: .*did you mean "speed"/);
});

test("a script from Windows is refused as the executable, and passes as any other input", async (t) => {
  const prepare = async (script, relations = "(executable=./run)") =>
    prepareJobs((await parseJobs(`&${relations}`)).jobs, temporaryFolder(t, { run: script }));
  for (const line of ["#!/bin/sh", "#!/usr/bin/env python3", "#!/bin/bash -e", "\uFEFF#!/bin/sh", "#!/usr/bin/perl"]) {
    assert.match(await refusal(() => prepare(`${line}\r\ntrue\r\n`)), /run has Windows line ends.*dos2unix/);
  }
  await prepare("#!/bin/sh\necho '\r'\n");
  await prepare("#!/usr/bin/perl -w\r\nprint 1;\r\n");
  await prepare("#!/usr/bin/python3\r\n", '(executable=/usr/bin/python3)(inputfiles=(run ""))(executables=run)');
});
