import assert from "node:assert/strict";
import { hash, randomBytes } from "node:crypto";
import { chmodSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { buildImage, NEEDS_APPTAINER } from "./apptainer.ts";
import { condaPackage } from "./conda.ts";

const ODD_NAMES = [
  "a b",
  "it's",
  'say "hi"',
  "two\nlines",
  "-rf",
  "ends\n",
  "back\\slash",
  "$HOME`x`",
  "*",
  "é%41#?",
  " lead",
];

const OUTPUTS = `plain.txt empty.dat done tmp pack.out res/ sub/n.txt log/out plots/*.png s_{1,2}.fq *.{zip,html}
  r/**/*.txt q/**.fa`.split(/\s+/);
const RETURNED = `plain.txt done tmp/x pack.out res/a res/b/c sub/n.txt log/out plots/a.png s_1.fq s_2.fq a.zip b.html
  r/0.txt r/a/1.txt r/a/b/2.txt q/0.fa q/a/b/1.fa`.split(/\s+/);
const LEFT_BEHIND = ["sub/other", "plots/a.pdf", "s_3.fq", "c.htm", "r/a/3.dat", "r/.hidden/4.txt"];

function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

export function filesIn(folder) {
  const names = readdirSync(folder, { recursive: true }).filter(
    (name) => statSync(join(folder, name)).isFile() && name !== ".arcbroker-task",
  );
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name), "utf8")]));
}

function filesOfFailedRun(home) {
  const failed = join(home, "results", ".failed");
  const folders = readdirSync(failed);
  assert.equal(folders.length, 1);
  return filesIn(join(failed, folders[0]));
}

/**
 * What the launcher must do at every kind of site, through the commands. `open(t)` gives `{ home, run, site }`: a shell
 * user, and the flags that name the site. `sentBytes()`, where present, counts what has left the client. A job
 * there can have so many `cores`.
 */
export function launcherContract(name, open, { concurrency = true, cores = 1 } = {}) {
  describe(`at ${name}`, { concurrency }, () => {
    test("odd names survive folders and patterns, and no link leads out", async (t) => {
      const { home, run, site } = await open(t);
      const odd = (folder, ending) => Object.fromEntries(ODD_NAMES.map((each) => [`${folder}/${each}${ending}`, each]));
      const script = `#!/bin/sh
        mkdir plots && for file in data/*; do cp -- "$file" "plots/\${file#data/}.png"; done
        cp -R code/deep copy.d && [ -d code/empty ] && code/tool || exit 9
        echo no >plots/other.txt; echo no >plots/.hidden.png
        ln -s /etc/passwd plots/out.png; ln -s /etc outside; ln -s /etc/passwd copy.d/out; ln -s other.txt plots/in.png`;
      writeFiles(home, {
        ...odd("code/deep", ""),
        ...odd("data", ".csv"),
        "data/other.txt": "",
        "code/run.sh": script,
        "code/tool": "#!/bin/sh\necho tool ran",
        "job.xrsl": `&(jobname=odd)(executable="code/run.sh")(stdout=out)(inputfiles=("code" "")("data/*.csv" ""))
          (outputfiles=("plots/*.png" "")("*.d" "")("outside/pass*" "")("none*" ""))`,
      });
      chmodSync(join(home, "code/tool"), 0o755);
      mkdirSync(join(home, "code/empty"));
      symlinkSync("a b", join(home, "code/deep/link"));

      const { status, stderr } = await run("arcsub", ...site, "--fetch", "results", "job.xrsl");
      assert.equal(status, 1, stderr);
      assert.match(stderr, /odd failed: it did not write its output outside\/pass\*, none\*/);
      assert.deepEqual(filesOfFailedRun(home), {
        ...odd("plots", ".csv.png"),
        ...odd("copy.d", ""),
        "copy.d/link": "a b",
        "plots/in.png": "no\n",
        out: "tool ran\n",
      });
    });

    for (const [way, flags] of [
      ["plain", []],
      ["packed", ["--pack", "2"]],
    ]) {
      test(`outputs of every form come back, whatever they are called: ${way}`, async (t) => {
        const { home, run, site } = await open(t);
        const written = [...RETURNED, ...LEFT_BEHIND].join(" ");
        writeFiles(home, {
          given: "given\n",
          "make.sh": `#!/bin/sh
            for file in ${written}; do mkdir -p "$(dirname $file)"; echo "$1 $file" >$file; done
            : >empty.dat; ln -s ../plain.txt plots/link.png; cat log/in; echo "$1" >&2`,
          "job.xrsl": `&(jobname="t"#$(INDEX))(executable=make.sh)(arguments=$(INDEX))(count=${cores})
            (stdout=condorjob.sh)(stderr=var)(inputfiles=(log/in given))
            (outputfiles=${OUTPUTS.map((name) => `("${name}" "")`).join("")})`,
        });
        const { status, stderr } = await run(
          "arcsub",
          ...site,
          ...flags,
          "--array",
          "1-2",
          "--fetch",
          "out",
          "job.xrsl",
        );
        assert.equal(status, 0, stderr);
        for (const index of [1, 2]) {
          assert.deepEqual(filesIn(join(home, `out/t${index}`)), {
            ...Object.fromEntries(RETURNED.map((name) => [name, `${index} ${name}\n`])),
            "plots/link.png": `${index} plain.txt\n`,
            "empty.dat": "",
            "condorjob.sh": "given\n",
            var: `${index}\n`,
          });
        }
      });
    }

    test("all of a job's folder comes back, with nothing of the site's or ours", async (t) => {
      const { home, run, site } = await open(t);
      const script = "mkdir d; echo 1 >d/a; echo 2 >.b; echo said";
      const job = `&(jobname=all)(literal=yes)(executable=/bin/sh)(arguments=-c "${script}")(stdout=log)(outputfiles=("/" ""))`;
      const { status, stderr } = await run("arcsub", ...site, "--fetch", "out", "-e", job);
      assert.equal(status, 0, stderr);
      assert.deepEqual(filesIn(join(home, "out/all")), { "d/a": "1\n", ".b": "2\n", log: "said\n" });
    });

    test("at its time limit, all of a job's processes are warned, and what they wrote comes back", async (t) => {
      const { home, run, site } = await open(t);
      const script = `#!/bin/sh
        env -i /bin/sh -c 'trap "sleep 1; echo saved >deep.dat; exit" TERM; sleep 600 & wait' &
        echo begun >first.dat; sleep 600`;
      writeFiles(home, { "slow.sh": script });
      const job = '&(jobname=slow)(executable=slow.sh)(walltime="8 s")(outputfiles=("*.dat" ""))';
      assert.equal((await run("arcsub", ...site, "--wait", "-e", job)).status, 1);
      const [{ attempts }] = JSON.parse((await run("arcbroker", "history", "--json")).stdout).jobs;
      assert.deepEqual(
        attempts.map(({ status }) => [status.cause, status.blame]),
        [["time", "job"]],
      );
      await run("arcget", "-J", "-D", "got", "slow");
      assert.deepEqual(filesIn(join(home, "got/slow")), { "first.dat": "begun\n", "deep.dat": "saved\n" });
    });

    test("a command's words, streams, outputs and exit code come through, and nothing is left", async (t) => {
      const { home, run, site } = await open(t);
      const script = 'printf "[%s]" "$@"; echo oops >&2; echo made >a.dat; exit 213';
      const words = ["sh", "-c", script, "sh", "$HOME", "`id`", "-", "--json", "007", "a\nb", ""];
      const { status, stdout, stderr } = await run(
        "arcbroker",
        "run",
        ...site,
        "--output",
        "*.dat",
        "--fetch",
        "got",
        "--",
        ...words,
      );
      assert.deepEqual([status, stdout], [213, "[$HOME][`id`][-][--json][007][a\nb][]"], stderr);
      assert.match(stderr, /^oops$/m);
      assert.deepEqual(filesIn(join(home, "got")), { "a.dat": "made\n" });
      assert.match((await run("arcstat", "-a")).stdout, /No jobs found/);
    });

    test("a shared input is sent once, and a job that writes to its copy harms no other", async (t) => {
      const { home, run, site, sentBytes } = await open(t);
      const data = randomBytes(16_000_000);
      writeFiles(home, { data });
      for (const range of ["1-3", "4-5"]) {
        const before = sentBytes?.();
        const command = ["sh", "-c", "sha256sum <data && echo $(INDEX) >data"];
        const { status, stdout, stderr } = await run(
          "arcbroker",
          "run",
          ...site,
          "--array",
          range,
          "--input",
          "data",
          "--",
          ...command,
        );
        assert.deepEqual([status, stdout], [0, `${hash("sha256", data)}  -\n`.repeat(range === "1-3" ? 3 : 2)], stderr);
        // Whole copies are counted, since the tests beside this one send some megabytes over the same link.
        if (sentBytes) assert.equal(Math.floor((sentBytes() - before) / data.length), range === "1-3" ? 1 : 0);
      }
    });

    test("a job runs in its container, with its files and its own variables", NEEDS_APPTAINER, async (t) => {
      const { home, run, site } = await open(t);
      buildImage(join(home, "tool.sif"), {
        mark: "inside\n",
        ".singularity.d/env/90-environment.sh": "export WORD=image",
      });
      writeFiles(home, {
        "code/run.sh": '#!/bin/sh\ncat /mark code/data -; echo "$1 $WORD"; echo oops >&2; echo made >a.dat; exit 255',
        "code/data": "data\n",
        fed: "fed\n",
        "job.xrsl": `&(jobname=boxed)(container="tool.sif")(executable="code/run.sh")(arguments="$x y")(stdin=fed)
          (environment=(WORD "it's")(APPTAINER_CLEANENV 1)(PATH "/bin:${condaPackage("apptainer")}/bin"))(stdout=out)(stderr=err)
          (inputfiles=(code ""))(outputfiles=("*.dat" ""))`,
      });
      const { stderr } = await run("arcsub", ...site, "--fetch", "results", "job.xrsl");
      assert.match(stderr, /boxed failed: .*255/);
      assert.deepEqual(filesOfFailedRun(home), {
        out: "inside\ndata\nfed\n$x y it's\n",
        err: "oops\n",
        "a.dat": "made\n",
      });
    });
  });
}
