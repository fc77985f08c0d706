import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { commandPath, needsPrograms, run } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";
import { SNAKEFILE } from "../support/snakefile.ts";

test("Snakemake runs a workflow through the commands, with no wrapper", needsPrograms("snakemake"), async (t) => {
  const user = shellUser(t, { files: { Snakefile: SNAKEFILE } });
  const command = (name) => `${process.execPath} ${commandPath(name)}`;
  const hooks = [
    ...["--cluster", `${command("arcsub")} -C local:here --parsable --cores {threads} --script`],
    ...["--cluster-status", `${command("arcstat")} --word`],
  ];
  const snakemake = (target) => run("snakemake", [target, "--jobs", "2", ...hooks], { cwd: user.home, env: user.env });
  const [good, bad] = [await snakemake("total"), await snakemake("never")];
  assert.equal(good.status, 0, good.stderr);
  assert.equal(readFileSync(user.path("total"), "utf8"), "13\n");
  assert.equal(bad.status, 1);
  const states = (await user.json("arcstat", "-a")).jobs.map(({ state }) => state);
  assert.deepEqual(states, [...Array(5).fill("Finished"), "Failed"]);
});
