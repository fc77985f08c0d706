// Compares our reading of xRSL with that of ARC's own parser, through its Python bindings.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { parseJobs } from "../../src/describe/parse.ts";
import { reportJob } from "../../src/describe/report.ts";
import { writeXrsl } from "../../src/describe/xrsl/write.ts";
import { failureOf } from "../../src/model/errors.ts";
import { needsShared, sharedPath } from "../support/files.ts";
import { run } from "../support/programs.ts";

const CORPUS = sharedPath("corpus/xrsl");
const ORACLE = sharedPath("tools/xrsl-oracle");

/** Every difference, as the correction that turns ARC's reading into ours. */
const CORRECTIONS = {
  // ARC drops a start time that has no seconds.
  "arc-manual-attributes-misc.xrsl": ([job]) => Object.assign(job, { starttime: new Date(2002, 4, 25, 21, 30) / 1000 }),
};

const skip =
  needsShared("corpus/xrsl").skip ||
  needsShared("tools/xrsl-oracle").skip ||
  (spawnSync("/usr/bin/python3", ["-c", "import arc"]).status !== 0 && "needs python3-nordugrid-arc");

async function byArc(text, dialect) {
  const { stdout } = await run(ORACLE, dialect === "server" ? ["--server", "-"] : ["-"], { input: text });
  return JSON.parse(stdout);
}

const byUs = (text, dialect) =>
  parseJobs(text, { dialect, lenient: true }).catch((error) => ({ error: failureOf(error).message }));

describe("the corpus", { skip, concurrency: 2 }, () => {
  for (const name of existsSync(CORPUS) ? readdirSync(CORPUS).filter((file) => file !== "SOURCES.tsv") : []) {
    test(name, async () => {
      const text = readFileSync(`${CORPUS}/${name}`, "utf8");
      const dialect = name.includes("server-side") ? "server" : "user";
      const [arc, ours] = await Promise.all([byArc(text, dialect), byUs(text, dialect)]);
      assert.equal("error" in ours, "error" in arc, ours.error ?? arc.error);
      if (ours.error) return;
      CORRECTIONS[name]?.(arc.jobs);
      assert.deepEqual(ours.jobs.map(reportJob), arc.jobs);
    });
  }
});

test("ARC reads every attribute that we write as we do, and ignores ours", { skip }, async () => {
  const { jobs } = await parseJobs(`&(executable=run)(jobname="a ""b""")(arguments=a "" "ls (*.txt)")(environment=(A b))
    (stdin=in)(stdout=out)(stderr=err)(gmlog=log)(walltime="1.5h")(benchmarks=(b 1.5 10))(memory="2 GB")(disk=5)(count=4)
    (countpernode=2)(exclusiveexecution=no)(queue!=q)(architecture=x86_64)(opsys>=centos-7)(middleware=arc-6)
    (nodeaccess=inbound outbound)(runtimeenvironment=ENV/X-1 a "" c)(lifetime=5)(starttime="2030-01-01T00:00Z")(rerun=2)
    (priority=7)(dryrun=yes)(notify="qd a@b")(acl="<gacl/>")(jobreport=https://a/b)(delegationid=d)(hostname=h)
    (credentialserver="myproxy://a:7512/;username=b")(executables=up)
    (inputfiles=(up "")(down "https://h;cache=no/d" "delegationid=1"))
    (outputfiles=("/" "")(o gsiftp://h/o "preserve=yes" "location=gsiftp://g/o" "threads=2"))`);
  const ours = { requirements: ["speed > 1"], rank: "speed", deadline: 1, parameters: { a: "b" }, after: ["a"] };
  assert.deepEqual(await byArc(writeXrsl({ ...jobs[0], ...ours })), { jobs: jobs.map(reportJob) });
});
