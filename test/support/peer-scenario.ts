import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createBroker } from "../../src/index.ts";
import { createBrokers, link } from "./peers.ts";
import { eventually } from "./programs.ts";
import { jobIdsIn } from "./shell-user.ts";

const PATIENCE = { seconds: 600, everyMs: 500 };

/**
 * Three `arcbroker serve` processes, alpha > beta > gamma, used from a shell in alpha's home. `equip(gamma)` gives the
 * last one its sites: `slots` in all, of which only those of `site` meet the xRSL in `demand`.
 */
export async function chainAndRing(t, { equip, demand, site, slots }) {
  const { alpha, beta, gamma } = await createBrokers(t, ["alpha", "beta", "gamma"]);
  // Every run writes its name here, whatever any broker believes. Sites have a /tmp of their own.
  const common = mkdtempSync("/var/tmp/arcbroker-");
  t.after(() => rmSync(common, { recursive: true, force: true }));
  const ledger = join(common, "runs");
  writeFileSync(ledger, "");
  chmodSync(common, 0o755);
  chmodSync(ledger, 0o666);
  const runs = () => readFileSync(ledger, "utf8").split("\n").filter(Boolean).sort();

  link(alpha, beta, { updates: "push" });
  link(beta, gamma);
  alpha.settings.local = { desk: { slots: 1, default: true } };
  alpha.settings.peering.sites = ["desk"];
  equip(gamma);
  await Promise.all([alpha, beta, gamma].map((broker) => broker.spawn()));
  const offered = () => alpha.sees("beta", ({ state, provider }) => state === "open" && provider?.slots === slots);
  await offered();

  const data = randomBytes(300_000);
  writeFileSync(join(alpha.home, "data"), data);
  writeFileSync(
    join(alpha.home, "run.sh"),
    `#!/bin/sh\necho $1 >>${ledger}\nsleep $2\ncp data copy\necho $ARCBROKER_PATH\n`,
  );
  const first = await createBroker({ environment: alpha.env });
  t.after(() => first.close());

  function submit(names, seconds = 0) {
    const files = '(inputFiles=("data" ""))(outputFiles=("copy" ""))(stdout="out")';
    const job = (name) =>
      `(&(jobName="${name}")(executable="run.sh")(arguments="${name}" "${seconds}")${files}${demand})`;
    return alpha.run("arcsub", "-e", `+${names.map(job).join("")}`);
  }
  const reach = (state, refs) =>
    eventually(async () => {
      const tasks = await first.tasks({ refs, refresh: true });
      assert.deepEqual(
        tasks.filter((task) => task.state === "failed").map(({ reason }) => reason),
        [],
      );
      return tasks.length === refs.length && tasks.every((task) => task.state === state) && tasks;
    }, PATIENCE);

  async function runsThroughChain(name) {
    const submitted = await submit([name]);
    const [uri] = jobIdsIn(submitted.stdout);
    assert.match(uri ?? submitted.stderr, /^peer:\/\/beta\//);
    const [task] = await reach("finished", [uri]);
    assert.deepEqual(
      task.attempts.map((attempt) => attempt.site),
      [site],
    );
    assert.equal((await alpha.run("arcget", "-J", uri)).status, 0);
    assert.ok(data.equals(readFileSync(join(alpha.home, name, "copy"))));
    assert.equal(readFileSync(join(alpha.home, name, "out"), "utf8"), "alpha,beta\n");
  }

  await t.test("a job that only the last can run is submitted at the first, and fetched there", async () => {
    await runsThroughChain("chain");
  });

  await t.test("cancelling works through the chain", async () => {
    const uris = jobIdsIn((await submit(["cancelled"], 900)).stdout);
    await eventually(() => runs().includes("cancelled"), PATIENCE);
    assert.equal((await alpha.run("arckill", "-k", ...uris)).status, 0);
    await reach("cancelled", uris);
    await gamma.sees("beta", ({ jobs }) => jobs === 0);
    await first.clean(uris);
  });

  await t.test("killing and restarting the middle one loses and doubles nothing", async () => {
    const names = ["k1", "k2", "k3", "k4"];
    const submitting = submit(names, 2);
    // Once as the jobs arrive, and once as they are being passed on.
    await beta.sees("alpha", ({ jobs }) => jobs > 0);
    await beta.stop("SIGKILL");
    await submitting;
    await beta.spawn();
    await eventually(
      async () => (await first.tasks({ refs: names, refresh: true })).some(({ state }) => state !== "submitting"),
      PATIENCE,
    );
    await gamma.sees("beta", ({ jobs }) => jobs > 0 || runs().includes("k1"));
    await beta.stop("SIGKILL");
    await beta.spawn();

    await reach("finished", names);
    assert.deepEqual(runs(), ["cancelled", "chain", ...names]);
    for (const name of names) {
      await first.download(name, join(alpha.home, name));
      assert.ok(data.equals(readFileSync(join(alpha.home, name, "copy"))));
    }
    await first.clean(names);
  });

  await t.test("in a ring nothing is counted twice, and no job goes round", async () => {
    link(gamma, alpha);
    await Promise.all([alpha, gamma].map((broker) => broker.stop().then(broker.spawn)));
    await gamma.sees("alpha", ({ provider }) => provider?.slots === 1);
    await beta.sees("gamma", ({ provider }) => provider?.slots === slots + 1);
    await offered();
    const { targets } = await first.discover();
    assert.equal(
      targets.reduce((sum, { totalSlots }) => sum + totalSlots, 0),
      slots + 1,
    );
    await runsThroughChain("ring");
    assert.equal(runs().filter((name) => name === "ring").length, 1);
    assert.equal((await alpha.sees("gamma", () => true)).jobs, 0);
  });

  await t.test("incompatible terms end in a clear refusal", async () => {
    await alpha.stop();
    alpha.settings.peers.beta.need = { jobs: 500 };
    const { status, stdout, stderr } = await alpha.run("arcbroker", "peers", "--connect", "beta");
    assert.equal(status, 1);
    assert.match(stdout, /^beta \(provider\): refused$/m);
    assert.equal(stderr, "ERROR: alpha and beta cannot agree on terms: 500 jobs proposed, 100 jobs in answer\n");
  });
}
