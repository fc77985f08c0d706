import assert from "node:assert/strict";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { clientOf } from "../support/mpi.ts";
import { eventually } from "../support/programs.ts";
import { NEEDS_SSH, startSshHosts } from "../support/sshd.ts";

test("the drop-in commands work on SSH sites", NEEDS_SSH, async (t) => {
  const hosts = await startSshHosts(["alpha", "beta"]);
  t.after(() => hosts.stop());
  const { command, ended, until, fetch } = clientOf(hosts, hosts.folder, "[ssh.alpha]\nslots = 2\ndefault = true\n");
  const submit = async (script, more = "", args = []) => {
    const job = `&(executable="/bin/sh")(arguments="-c" '${script}')(stdout="out")${more}`;
    return /jobid: (\S+)/.exec((await command("arcsub", [...args, "-e", job])).stdout)[1];
  };
  const jobsAt = (name) => readdirSync(join(hosts.homeOf(name), ".arcbroker", name, "jobs"));

  await t.test("arcinfo, arcsub, arcstat and arcget, with files staged both ways", async () => {
    assert.match((await command("arcinfo", ["alpha"])).stdout, /alpha/);
    writeFileSync(join(hosts.folder, "in"), "hello");
    const id = await submit("tr a-z A-Z <in >result", '(inputfiles=("in" ""))(outputfiles=("result" ""))');
    assert.match(id, /^ssh:\/\/alpha\//);
    assert.equal(await ended(id), "Finished");
    assert.equal((await fetch(id))("result"), "HELLO");
    assert.deepEqual(jobsAt("alpha"), []);
  });

  await t.test("arccat, arcrenew, arckill and arcclean, on a host that only the command line names", async () => {
    const id = await submit("echo early; sleep 500", "", ["-C", "ssh://beta"]);
    await until(id, /Running/);
    await eventually(async () => (await command("arccat", [id])).stdout.includes("early"));
    await command("arcrenew", [id]);
    await command("arckill", ["--keep", id]);
    assert.equal(await ended(id), "Killed");
    await command("arcclean", [id]);
    assert.deepEqual(jobsAt("beta"), []);
  });

  await t.test("arcresume and arcresub", async () => {
    const id = await submit("[ -e tried ] || { : >tried; exit 1; }");
    assert.equal(await ended(id), "Failed");
    await command("arcresume", [id]);
    assert.equal(await until(id, /Finished/), "Finished");
    const { stdout } = await command("arcresub", ["-C", "ssh://beta", id]);
    assert.equal(await ended(/ssh:\/\/beta\/\S+/.exec(stdout)[0]), "Failed");
  });

  await t.test("arcsync finds a job that another installation submitted", async () => {
    const id = await submit("true");
    // A home this long has no room for a socket, so this also covers going without a shared connection.
    hosts.environment.ARCBROKER_HOME = join(hosts.folder, "x".repeat(80));
    await command("arcsync", ["-f", "-C", "ssh://alpha"]);
    assert.equal(await ended(id), "Finished");
  });
});
