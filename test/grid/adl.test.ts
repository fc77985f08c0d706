// Sends our ADL to a real A-REX with curl, so that only the description is under test.
import assert from "node:assert/strict";
import { test } from "node:test";
import { writeAdl } from "../../src/describe/adl/write.ts";
import { parseJobs } from "../../src/describe/parse.ts";
import { prepareJobs } from "../../src/describe/prepare.ts";
import { temporaryFolder } from "../support/files.ts";
import { eventually, run } from "../support/programs.ts";

const REST = "https://ce2.grid.test/arex/rest/1.0";
const PROXY = process.env.X509_USER_PROXY ?? `/tmp/x509up_u${process.getuid()}`;
const AUTHORITIES = process.env.X509_CERT_DIR ?? "/etc/grid-security/certificates";
const POLLING = { seconds: 300, everyMs: 1000 };

async function curl(path, ...flags) {
  const options = ["-sS", "--noproxy", "*", "--cert", PROXY, "--capath", AUTHORITIES, "-H", "Accept: application/json"];
  const { stdout, stderr, status } = await run("curl", [...options, ...flags, `${REST}/${path}`]);
  assert.equal(status, 0, stderr);
  return stdout;
}

async function submit(t, xrsl, folder) {
  const jobs = await prepareJobs((await parseJobs(xrsl)).jobs, folder);
  const reply = await curl("jobs?action=new", "-H", "Content-Type: application/xml", "--data-binary", writeAdl(jobs));
  const results = [JSON.parse(reply).job].flat();
  const list = JSON.stringify({ job: results.map(({ id }) => ({ id })) });
  t.after(async () => {
    for (const action of ["kill", "clean"]) await curl(`jobs?action=${action}`, "--json", list);
  });
  assert.deepEqual(
    results.map((result) => result["status-code"]),
    jobs.map(() => "201"),
    reply,
  );
  for (const [index, { inputs }] of jobs.entries()) {
    for (const { name, source } of inputs.filter((input) => input.source.kind === "local")) {
      await curl(`jobs/${results[index].id}/session/${encodeURI(name)}`, "--fail", "-T", source.path);
    }
  }
  // A-REX denies knowing a job until its first pass over it.
  for (const { id } of results)
    await eventually(async () => /^[A-Z:]+\s*$/.test(await diagnose(id, "status")), POLLING);
  return results.map(({ id }) => id);
}

const diagnose = (id, file) => curl(`jobs/${id}/diagnose/${file}`);

async function finished(id) {
  await eventually(async () => (await diagnose(id, "status")).startsWith("FINISHED"), POLLING);
  return (name) => curl(`jobs/${id}/session/${name}`);
}

const PROGRAM = `#!/bin/sh
printf '[%s]' "$@" "$GREETING"; cat; ./tools/helper
mkdir results; echo deep >results/deep.txt
scontrol show job "$SLURM_JOB_ID" >batch.txt
`;

test("A-REX runs a bulk document as it was meant", async (t) => {
  const folder = temporaryFolder(t, {
    "run.sh": PROGRAM,
    helper: "#!/bin/sh\necho helped",
    "in.txt": "from stdin ",
    "run:1 a.dat": "odd name",
  });
  const [first, second] = await submit(
    t,
    `+(&(executable=./run.sh)(arguments="a b" "" " " "<&'é>" [])(stdin=in.txt)(stdout=out.txt)(join=yes)
        (environment=(GREETING "it's ""me"""))(inputfiles=(tools/helper helper))(executables=tools/helper)
        (outputfiles=("/" ""))(walltime=60)(memory="0.25 GB")(lifetime="3 h")(priority=70)(rerun=2)(jobname="<adl>")
        (runtimeenvironment="APPS/CHEM/GAUSS-10.2" "a" "" "c"))
      (&(executable=/bin/cat)(arguments="run:1 a.dat")(inputfiles=("run:1 a.dat" ""))(stdout=out.txt)(walltime=10))`,
    folder,
  );
  const read = await finished(first);
  assert.equal(await read("out.txt"), `[a b][][ ][<&'é>][[]][it's "me"]from stdin helped\n`);
  assert.equal(await read("results/deep.txt"), "deep\n");
  assert.match(await read("batch.txt"), /TimeLimit=01:00:00.*MinMemoryCPU=256M/s);
  const settings = (await diagnose(first, "local")).split("\n");
  for (const line of ["jobname=<adl>", "priority=70", "rerun=2"]) assert.ok(settings.includes(line), line);
  assert.doesNotMatch(settings.join("\n"), /^lifetime=\d$/m);
  assert.match(await diagnose(first, "errors"), /RTE_function_\d+ 1 +"a" "" "c"/);
  assert.equal(await (await finished(second))("out.txt"), "odd name");
});

test("A-REX takes the delegation, transfer options and notifications of a job", async (t) => {
  const headers = await curl("delegations?action=new", "-X", "POST", "-D", "-", "-o", "/dev/null");
  const [, delegation] = /^location: .*\/(\w+)/im.exec(headers);
  // The start time keeps the first job, and its lists of transfers, as they were accepted.
  const [id, dryRun] = await submit(
    t,
    `+(&(executable=/bin/true)(delegationid=${delegation})(disk=0)
      (notify="bedc me@grid.test")(starttime="2037-02-03T04:05:06Z")
      (inputfiles=(in.dat "https://ce1.grid.test;cache=no/in.dat"))
      (outputfiles=(out.dat "https://ce1.grid.test/out.dat" "threads=2")))
      (&(executable=/bin/true)(dryrun=yes))`,
    temporaryFolder(t),
  );
  const settings = (await diagnose(id, "local")).split("\n");
  const expected = [`delegationid=${delegation}`, "notify=be me@grid.test", "processtime=20370203040506Z"];
  for (const line of expected) assert.ok(settings.includes(line), `${line} in ${settings}`);
  assert.match(await diagnose(dryRun, "local"), /^dryrun=yes$/m);
  assert.match(
    await diagnose(id, "input"),
    /in\.dat https:\/\/ce1\.grid\.test:443;cache=no\/in\.dat \S*delegations\S*/,
  );
  assert.match(
    await diagnose(id, "output"),
    /out\.dat https:\/\/ce1\.grid\.test:443;threads=2\/out\.dat \S*delegations/,
  );
});

test("a request for whole nodes reaches the batch system without countpernode", async (t) => {
  const [id] = await submit(
    t,
    "&(executable=/bin/true)(count=2)(exclusiveexecution=yes)(walltime=1)",
    temporaryFolder(t),
  );
  const log = await eventually(
    async () => /SLURM script follows.*umask/s.exec(await diagnose(id, "errors"))?.[0],
    POLLING,
  );
  assert.match(log, /#SBATCH -n 2\n.*#SBATCH --exclusive/s);
  assert.doesNotMatch(log, /ntasks-per-node/);
});
