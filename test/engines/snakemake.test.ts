import assert from "node:assert/strict";
import { readdirSync, readFileSync, realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { condaPackage } from "../support/conda.ts";
import { needsPrograms } from "../support/programs.ts";
import { SNAKEFILE } from "../support/snakefile.ts";
import { startEngine, tesOnGrid } from "../support/tes-grid.ts";

const PACKAGES = "/usr/lib/python3/dist-packages";
const NEEDED =
  /^(snakemake|appdirs|certifi|chardet|charset_normalizer|configargparse|datrie|decorator|humanfriendly|idna|pkg_resources|pulp|requests|retry|six|smart_open|stopit|tabulate|throttler|toposort|urllib3|yaml)\b/;

test(
  "Snakemake runs three rules through TES, in an image of Debian's Snakemake",
  needsPrograms("snakemake"),
  async (t) => {
    const python = realpathSync("/usr/bin/python3");
    const packages = readdirSync(PACKAGES).flatMap((name) => (NEEDED.test(name) ? join(PACKAGES, name) : []));
    const programs = [python, `/usr/lib/${basename(python)}`, ...packages];
    const imageFiles = { "bin/python": `#!/bin/sh\nexec ${python} "$@"` };
    const { service, tes, folder } = await tesOnGrid(t, { Snakefile: SNAKEFILE }, { programs, imageFiles });
    const env = { PYTHONPATH: condaPackage("py-tes"), TES_TOKEN: service.users.ann.token };
    const args = ["total", "--jobs", "2", "--tes", `${service.url}/ga4gh/tes`, "--container-image", "tools"];
    const { status, output } = await startEngine(t, "snakemake", args, { cwd: folder, env }).ended;
    const { tasks } = await tes.get("/tasks?view=FULL");
    assert.equal(status, 0, output.slice(-2000) + JSON.stringify(tasks[0]?.logs));
    assert.equal(readFileSync(join(folder, "total"), "utf8"), "13\n");
    assert.deepEqual(
      tasks.map(({ state }) => state),
      Array(5).fill("COMPLETE"),
    );
  },
);
