import assert from "node:assert/strict";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { buildImage, NEEDS_APPTAINER, pathWithApptainer } from "../support/apptainer.ts";
import { countingRelay } from "../support/counting-relay.ts";
import { launcherContract } from "../support/launcher-contract.ts";
import { createBrokers, link, offerLocal } from "../support/peers.ts";
import { needsPrograms, runCommand } from "../support/programs.ts";
import { LOCAL_SITE, startService } from "../support/service.ts";
import { shellUser } from "../support/shell-user.ts";
import { NEEDS_SSH, startSshHosts } from "../support/sshd.ts";

async function sshUser(t, settings = "") {
  const hosts = await startSshHosts(["box"]);
  t.after(() => hosts.stop());
  const { port, sentBytes } = await countingRelay(t, hosts.portOf("box"));
  const knownHosts = join(hosts.folder, "known_hosts");
  appendFileSync(knownHosts, readFileSync(knownHosts, "utf8").replace(`:${hosts.portOf("box")} `, `:${port} `));
  writeFileSync(
    join(hosts.home, "settings.toml"),
    `[ssh.box]\nhost = "box:${port}"\nslots = 4\nfolder = "a:b"\n${settings}`,
  );
  const run = (name, ...args) => runCommand(name, args, { cwd: hosts.home, env: hosts.environment });
  return { home: hosts.home, run, site: ["-C", "box"], sentBytes };
}

if (!NEEDS_SSH.skip) launcherContract("an SSH site", sshUser, { concurrency: 2 });

launcherContract(
  "a peer",
  async (t) => {
    const { near, far } = await createBrokers(t, ["near", "far"]);
    link(near, far);
    offerLocal(far, { box: 4 });
    const { port, sentBytes } = await countingRelay(t, far.settings.service.port);
    near.settings.peers.far.url = `http://127.0.0.1:${port}`;
    await far.spawn();
    return { home: near.home, run: near.run, site: ["-C", "peer://far"], sentBytes };
  },
  { concurrency: 2 },
);

launcherContract(
  "a service",
  async (t) => {
    const { url, users } = await startService(t, { settings: LOCAL_SITE, users: ["ann"] });
    return { ...shellUser(t, { environment: { ARCBROKER_SERVER: url, ARCBROKER_TOKEN: users.ann.token } }), site: [] };
  },
  { concurrency: 2 },
);

const hasOwnRuntime = ["apptainer", "singularity"].some((name) => !needsPrograms(name).skip);
const needs = { skip: NEEDS_SSH.skip || NEEDS_APPTAINER.skip || (hasOwnRuntime && "needs a PATH without Apptainer") };

test("a site without a runtime is remembered, and the job goes elsewhere and never runs bare", needs, async (t) => {
  const { home, run } = await sshUser(t, `setup = "PATH=${pathWithApptainer()}"\n[tracking]\nretryPause = 0.1`);
  buildImage(join(home, "tool.sif"), { mark: "inside\n" });
  writeFileSync(
    join(home, "here.js"),
    'export default { score: (job, target) => Number(job.hasContainer && target.site === "here") };',
  );
  const flags = ["-C", "local:here", "-C", "box", "-b", "./here.js", "--container", join(home, "tool.sif")];
  const first = await run("arcbroker", "run", ...flags, "--", "sh", "-c", "cat /mark; echo $ARCBROKER_SITE");
  assert.deepEqual([first.status, first.stdout], [0, "inside\nbox\n"], first.stderr);
  assert.match(first.stderr, /neither Apptainer nor Singularity/);
  const ranked = async (...more) =>
    JSON.parse((await run("arcbroker", "rank", ...flags, "--script", "here.js", "--json", ...more)).stdout).jobs[0];
  assert.deepEqual(
    (await ranked()).rejected.map(({ site, code }) => [site, code]),
    [["here", "no-container-runtime"]],
  );
  assert.equal((await ranked("--fresh")).ranked[0].site, "here");

  writeFileSync(join(home, "broken.sif"), "no image");
  const broken = await run("arcbroker", "run", "-C", "box", "--container", "broken.sif", "--", "echo", "ran");
  assert.deepEqual([broken.status, broken.stdout], [125, ""]);
  assert.match(broken.stderr, /the container did not start: .*format/);
});
