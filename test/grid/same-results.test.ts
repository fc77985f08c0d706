// The tutorial's sweep, by every way that a result can take. SWEEP=full makes it all twelve rows.
import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { buildImage, NEEDS_APPTAINER } from "../support/apptainer.ts";
import { PATIENT } from "../support/grid.ts";
import { filesIn } from "../support/launcher-contract.ts";
import { shellUser } from "../support/shell-user.ts";
import { shell } from "../support/tes.ts";
import { tesOnGrid } from "../support/tes-grid.ts";

const ROWS = Array.from({ length: process.env.SWEEP === "full" ? 12 : 1 }, (_, index) => index + 1);
// BusyBox's own awk has no square root.
const AWK = "/usr/bin/mawk";
const FIT = `mawk -v mass="$1" 'BEGIN { print mass, sqrt(mass) }' >fit.txt`;
const PLACES = ["plots/fit.png", "res/deep/fit", "sub/fit.txt", "log", "done"];
const FILES = {
  ...PATIENT,
  "rows.csv": `mass\n${ROWS.map((row) => row ** 2).join("\n")}\n`,
  "fit.sh": `#!/bin/sh\n${FIT}\n`,
  "spread.sh": `#!/bin/sh\n${FIT}\nmkdir -p plots res/deep sub; for place in ${PLACES.join(" ")}; do cp fit.txt $place; done\n`,
};
const jobOf = (more = "", program = "fit.sh", outputs = ["fit.txt"]) =>
  `&(jobname="fit-"$(INDEX))(executable=${program})(arguments=$(mass))(walltime="5 min")${more}
    (outputfiles=${outputs.map((name) => `("${name}" "")`).join("")})`;
const resultsAt = (places) =>
  Object.fromEntries(ROWS.flatMap((row) => places.map((place) => [`fit-${row}/${place}`, `${row ** 2} ${row}\n`])));
const SPREAD = jobOf("", "spread.sh", ["plots/*.png", "res/", "sub/fit.txt", "log", "done"]);

describe("the same bytes come back", { ...NEEDS_APPTAINER, concurrency: true }, () => {
  for (const site of ["ce4", "ce5"]) {
    async function sweep(t, job, ...flags) {
      const user = shellUser(t, { files: FILES });
      if (job.includes("container")) buildImage(user.path("tool.sif"), {}, [AWK]);
      const options = ["-C", `${site}.grid.test`, "--parameters", "rows.csv", "--fetch", "out", ...flags];
      const { status, stderr } = await user.run("arcsub", ...options, "-e", job);
      assert.equal(status, 0, stderr);
      return filesIn(user.path("out"));
    }

    for (const [way, places, job, ...flags] of [
      ["plain", ["fit.txt"], jobOf()],
      ["packed", PLACES, SPREAD, "--pack", "6"],
      ["on four cores", ["fit.txt"], jobOf("(count=4)")],
      ["in a container", ["fit.txt"], jobOf("(container=tool.sif)")],
      ["by patterns, folders and the site's own names", PLACES, SPREAD],
    ]) {
      test(`${site}: ${way}`, async (t) => assert.deepEqual(await sweep(t, job, ...flags), resultsAt(places)));
    }

    test(`${site}: from a parent`, async (t) => {
      const parent = SPREAD.replace('"fit-"', '"parent-"');
      const child = `&(jobname="fit-"$(INDEX))(executable=/bin/cat)(arguments=log)(stdout=fit.txt)
        (inputfiles=(log "task:parent-"$(INDEX)"/sub/fit.txt"))`;
      const files = Object.entries(await sweep(t, `+(${parent})(${child})`));
      assert.deepEqual(Object.fromEntries(files.filter(([path]) => path.startsWith("fit-"))), resultsAt(["fit.txt"]));
    });

    test(`${site}: through TES`, async (t) => {
      const { tes, folder } = await tesOnGrid(t, {}, { sites: [site], programs: [AWK] });
      const runRow = async (row) => {
        const { state, logs } = await tes.run({
          executors: [shell(FIT.replace("$1", row ** 2), { workdir: "/out" })],
          outputs: [{ path: "/out/fit.txt", url: join(folder, `fit-${row}/fit.txt`) }],
        });
        assert.equal(state, "COMPLETE", JSON.stringify(logs));
      };
      await Promise.all(ROWS.map(runRow));
      assert.deepEqual(filesIn(folder), resultsAt(["fit.txt"]));
    });
  }
});
