import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { run } from "../support/programs.ts";
import { jobIdsIn, shellUser } from "../support/shell-user.ts";

const SITES = ["ce1", "ce2", "ce3"].flatMap((name) => ["-c", `${name}.grid.test`]);
const BROKER = "PythonBroker:arcbroker_plugin.Broker";
const ATTEMPTS = 5;
const FILES = {
  "slowest.js": "export default { score: (job, target) => -target.speed };",
  "spread.js": "export default { score: (job, target) => -target.ours.queued.size };",
  "measured.js": "export default { score: (job, target) => target.figures.liking?.value ?? 0 };",
  "broken.js": "export default { score() { throw new Error('no idea'); } };",
};
const job = (name, more = "") => `&(executable="/bin/true")(jobname="${name}")${more}`;

async function userOfArc(t, files = {}) {
  const user = shellUser(t, { files: { ...FILES, ...files } });
  const installation = await user.json("arcbroker", "plugin", "install");
  async function arc(name, ...args) {
    const options = { cwd: user.home, env: user.env, timeout: 45_000, killSignal: "SIGKILL" };
    for (let attempt = 1; ; attempt++) {
      const result = await run(`/usr/bin/${name}`, ["-j", user.path("jobs.dat"), ...args], options);
      // ARC can deadlock as it imports its own Python module, which is before it loads ours: see docs/coming-from-arc.md.
      const hungInSilence = result.status === null && result.stdout + result.stderr === "";
      if (!hungInSilence || attempt === ATTEMPTS) return result;
      t.diagnostic(`ARC's ${name} hung before it loaded a broker`);
    }
  }
  const dump = (policy, description, sites = SITES) =>
    arc("arcsub", "-x", ...sites, "-b", `${BROKER}:${policy}`, "-e", description);
  return { ...user, installation, arc, dump };
}

test("ARC's arcsub spreads a batch by our policy, named in client.conf, which our commands read too", async (t) => {
  const user = await userOfArc(t, { "batch.xrsl": `+${["a", "b", "c"].map((name) => `(${job(name)})`).join("")}` });
  const { clientConf } = await user.json("arcbroker", "plugin", "install", "-b", "./spread.js");
  writeFileSync(user.path("client.conf"), clientConf.join("\n"));

  const { stdout, stderr, status } = await user.arc(
    "arcsub",
    "-z",
    "client.conf",
    ...SITES,
    "-S",
    "org.nordugrid.arcrest",
    "batch.xrsl",
  );
  await user.arc("arckill", "-a");
  assert.equal(status, 0, stderr);
  const advised = [...stderr.matchAll(/^[abc]: (\S+)\/main \(policy spread\)$/gm)].map(([, host]) => host);
  assert.deepEqual(
    jobIdsIn(stdout).map((id) => new URL(id).hostname),
    advised,
  );
  assert.deepEqual(advised.toSorted(), ["ce1.grid.test", "ce2.grid.test", "ce3.grid.test"]);

  const { jobs } = await user.json("arcbroker", "rank", "-z", "client.conf", ...SITES, "-e", job("ours"));
  assert.equal(jobs[0].policy.name, "spread");
});

test("the ranking and the rejections are explained once, and ARC follows them", async (t) => {
  const user = await userOfArc(t);
  const description = job("big", "(memory=3000)");
  const { stdout, stderr, status } = await user.dump("./slowest.js", description, ["-g", "grid.test"]);
  assert.equal(status, 0, stderr);
  assert.match(stdout, /^Job description to be sent to/);
  assert.equal(stderr.match(/^big: ce2\.grid\.test\/main \(policy slowest\)$/gm)?.length, 1, stderr);
  assert.match(stderr, /^2 +ce3\.grid\.test\/main +-4 /m);
  assert.match(stderr, /^ce1\.grid\.test\/main .*memory.*3000/m);
});

test("sites that ARC takes in turn are ranked in turn, with a warning", async (t) => {
  const user = await userOfArc(t);
  const sites = ["-C", "ce3.grid.test", "-C", "ce1.grid.test", "-Q", "arcrest"];
  const { stdout, stderr, status } = await user.dump("./slowest.js", job("turn"), sites);
  assert.equal(status, 0, stdout + stderr);
  assert.match(stderr, /^WARNING: .*one at a time.*^turn: ce3\.grid\.test\/main/ms);
});

test("monitors' figures reach the policy", async (t) => {
  const settings = '[[monitors]]\ntype = "constant"\nsites."ce2.grid.test".liking = 9\n';
  const user = await userOfArc(t, { "state/settings.toml": settings });
  assert.match((await user.dump("./measured.js", job("liked"))).stderr, /^liked: ce2\.grid\.test\/main/m);
});

test("alternatives are ranked as ARC comes to them", async (t) => {
  const user = await userOfArc(t);
  const description = job("either", "(|(memory=999999)(memory=8000))");
  const { stderr, status } = await user.dump("./slowest.js", description);
  assert.equal(status, 0, stderr);
  assert.match(stderr, /Asks for: 1 core, 999999 MB.*^either: ce3\.grid\.test\/main/ms);
});

test("a program other than arcsub gets the same order, although its sites cannot be foreseen", async (t) => {
  const user = await userOfArc(t);
  const script = `
import arc, os
config = arc.UserConfig()
config.Broker("${BROKER}:./slowest.js")
sites = [arc.Endpoint("https://ce%d.grid.test/arex" % n, arc.Endpoint.COMPUTINGINFO, "org.nordugrid.arcrest") for n in (3, 1, 2)]
retriever = arc.ComputingServiceRetriever(config, sites)
retriever.wait()
jobs = arc.JobDescriptionList()
arc.JobDescription.Parse('${job("own")}', jobs)
import arcbroker_plugin
broker = arcbroker_plugin.Broker(config)
broker.set(jobs[0])
targets = [target for target in retriever.GetExecutionTargets() if broker.match(target)]
print(sorted({(sum(broker.lessthan(other, target) for other in targets), arcbroker_plugin.host_of(target)) for target in targets}), flush=True)
broker.core.close()
os._exit(0)  # ARC's bindings hang at exit once a retriever has run.`;
  const { stdout, stderr } = await run("/usr/bin/python3", ["-c", script], { cwd: user.home, env: user.env });
  assert.deepEqual(stdout.match(/ce\d/g), ["ce1", "ce2", "ce3"], stderr);
});

test("a failure of our core is said plainly, and nothing is sent", async (t) => {
  const user = await userOfArc(t);
  const one = ["-c", "https://ce1.grid.test/arex", "-I", "org.nordugrid.arcrest"];
  const expectFailure = ({ stdout, stderr, status }, cause) => {
    assert.equal(status, 1);
    assert.doesNotMatch(stdout, /to be sent/);
    assert.match(stderr, cause);
    assert.doesNotMatch(stderr, /Traceback/);
  };
  expectFailure(await user.dump("./broken.js", job("x"), one), /no idea/);
  expectFailure(await user.dump("nonesuch", job("x"), one), /nonesuch.*ERROR: no further job gets a site/s);

  const { path } = user.installation;
  const module = readFileSync(path, "utf8");
  writeFileSync(path, module.replace("PROTOCOL = 1", "PROTOCOL = 99"));
  expectFailure(await user.dump("Random", job("x"), one), /another version.*plugin install/);
  writeFileSync(path, module.replace(process.execPath, "/no/such/node"));
  expectFailure(await user.dump("Random", job("x"), one), /cannot be started.*plugin install/);
});
