import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { describe, test } from "node:test";
import fc from "fast-check";
import { covers, shellMatches } from "../../src/io/text/patterns.ts";
import { createJob } from "../../src/model/job.ts";
import { Cksum } from "../../src/sites/launcher/cksum.ts";
import { launched } from "../../src/sites/launcher/launcher.ts";
import { withLauncher } from "../../src/sites/launcher/launching-site.ts";
import { ARCHIVE, MANIFEST, readManifest, readPackLog } from "../../src/sites/launcher/manifest.ts";
import { PACK_LOG, PACK_SCRIPT, packOf } from "../../src/sites/launcher/pack.ts";
import { packedUri, withPackedTasks } from "../../src/sites/launcher/packed-tasks.ts";
import { ROOT, temporaryFolder } from "../support/files.ts";
import { eventually } from "../support/programs.ts";
import { runForReal, scriptedUser, startScriptedArex } from "../support/scripted-arex.ts";
import { endOf, localInput, outputOf, shellJob } from "../support/site-contract.ts";

const CONDOR = { batchSystem: "condor", limits: {} };

async function setUp(t, batchSystem = "condor") {
  const arex = await startScriptedArex(t, { batchSystem, run: runForReal });
  const user = scriptedUser(t);
  const connect = () => withPackedTasks(withLauncher(arex.connect(user), { fetchesUrls: true }));
  const site = connect();
  const create = async (job) =>
    (await site.create([{ job, marker: randomUUID(), target: { batchSystem, limits: {} } }]))[0].uri;
  const submit = async (job) => {
    const uri = await create(job);
    await site.release(uri, job);
    return uri;
  };
  const submitPack = (jobs, seconds) => {
    const { job, script } = packOf(jobs, seconds);
    const source = { kind: "local", path: PACK_SCRIPT, text: script };
    return submit({ ...job, inputs: [...job.inputs, { name: PACK_SCRIPT, source }] });
  };
  const runsOf = async (uri) => readPackLog(await outputOf(site, uri, PACK_LOG));
  const held = (uri) => arex.jobs.get(uri.split("/").at(-1));
  return { arex, site, connect, create, submit, submitPack, runsOf, held };
}

const pathsAt = async (site, uri) => (await site.files(uri)).map(({ path }) => path).sort();

describe("the launcher's results", { concurrency: 2 }, () => {
  test("a pack comes back in one download, with each task's own figures", async (t) => {
    const { arex, site, submitPack, runsOf } = await setUp(t);
    const busy = shellJob("head -c 60000000 /dev/zero | tail -c 50000000 | cksum; sleep 1; exit 3");
    const uri = await submitPack([busy, ...Array.from({ length: 20 }, (_, index) => shellJob(`echo ${index + 1}`))]);
    await endOf(site, uri);
    const [first, second] = (await runsOf(uri)).values();
    assert.deepEqual([first.exitCode, second.exitCode], [3, 0]);
    assert.ok(first.endedAt - first.startedAt >= 1 && first.endedAt <= second.startedAt && first.usedCpuSeconds > 0);
    assert.ok(Math.abs(first.startedAt - Date.now() / 1000) < 300);
    if (existsSync("/usr/bin/time")) assert.ok(first.usedMemoryMb > 45 && second.usedMemoryMb < 20);

    arex.requests.length = 0;
    const fetched = Array.from({ length: 20 }, async (_, index) => {
      const task = packedUri(uri, index + 1);
      assert.deepEqual([await pathsAt(site, task), await outputOf(site, task)], [["out"], `${index + 1}\n`]);
    });
    await Promise.all(fetched);
    assert.deepEqual(
      arex.requests.map((line) => line.split("/").at(-1)),
      [ARCHIVE],
    );
  });

  test("a pack that runs out of time keeps its finished tasks, and does not end the one that it stopped", async (t) => {
    const { site, submitPack, runsOf } = await setUp(t);
    const uri = await submitPack([shellJob("echo done"), shellJob("sleep 600"), shellJob("true")], 16);
    const { cause, blame } = await endOf(site, uri);
    const exitCodes = [...(await runsOf(uri)).values()].map(({ exitCode }) => exitCode);
    assert.deepEqual([cause, blame, exitCodes], ["time", "job", [0, undefined]]);
    assert.equal(await outputOf(site, packedUri(uri, 0)), "done\n");
  });

  test("a disk that fills before a packed task starts is the site's fault", async (t) => {
    const { site, submitPack, runsOf } = await setUp(t);
    const data = localInput("data", join(temporaryFolder(t, { data: "data" }), "data"));
    const fillDisk = shellJob("mkdir -p ../1 && ln -s /dev/full ../1/data");
    const uri = await submitPack([fillDisk, shellJob("cat data", { inputs: [data] })]);
    const { blame, errors } = await endOf(site, uri);
    const exitCodes = [...(await runsOf(uri)).values()].map(({ exitCode }) => exitCode);
    assert.deepEqual([blame, exitCodes], ["site", [0, undefined]]);
    assert.match(errors[0], /is the disk full/);
  });

  test("damage to a result is noticed, in the archive, beside it, or in the manifest", async (t) => {
    const { site, connect, submit, held } = await setUp(t);
    const data = randomBytes(6_000_000);
    const inputs = [localInput("data", join(temporaryFolder(t, { data }), "data"))];
    const outputs = [{ name: "d/" }, { name: "top.txt" }];
    const uri = await submit(shellJob("mkdir d; cp data d/a; echo small >d/b; echo top >top.txt", { inputs, outputs }));
    await endOf(site, uri);
    assert.deepEqual(await pathsAt(site, uri), ["d/a", "d/b", "out", "top.txt"]);
    assert.ok(data.equals(await buffer(await site.read(uri, "d/a"))));
    assert.equal(await text(await site.read(uri, "d/b", undefined, 3)), "ll\n");

    const { files } = held(uri);
    for (const [name, at, path] of [
      [ARCHIVE, 5_000_000, "d/a"],
      [ARCHIVE, 6_000_001, "d/b"],
      ["top.txt", 0, "top.txt"],
    ]) {
      files.get(name)[at] ^= 1;
      const later = connect();
      await later.files(uri);
      await assert.rejects(outputOf(later, uri, path), { code: "bad-reply", message: /damaged/ });
    }
    files.set(MANIFEST, Buffer.from("<p>Maintenance</p>"));
    await assert.rejects(connect().files(uri), { code: "bad-reply" });
  });

  test("a file that a stray process still writes is stored whole, and spoils no other", async (t) => {
    const { site, submit } = await setUp(t);
    const script = "yes more | head -n 4000000 >a.txt; (while :; do echo more; done >>a.txt &); echo b >b.txt";
    const uri = await submit(shellJob(script, { outputs: [{ name: "*.txt" }] }));
    assert.equal((await endOf(site, uri)).state, "Finished");
    assert.equal((await outputOf(site, uri, "a.txt")).replaceAll("more\n", ""), "");
    assert.equal(await outputOf(site, uri, "b.txt"), "b\n");
  });

  for (const batchSystem of ["condor", "slurm"]) {
    test(`another process can release a job that was made for ${batchSystem}`, async (t) => {
      const { site, connect, create, held } = await setUp(t, batchSystem);
      const job = shellJob("mkdir d; echo a >d/a", { outputs: [{ name: "d/a" }] });
      const uri = await create(job);
      await connect().release(uri, job, { resumed: true });
      await endOf(site, uri);
      assert.deepEqual(
        [await outputOf(site, uri, "d/a"), held(uri).files.has("d/a")],
        ["a\n", batchSystem === "slurm"],
      );
    });
  }

  test("a job of several cores keeps its output at an HTCondor site that will not say what it is", async (t) => {
    const { arex, site } = await setUp(t);
    arex.failRequests(/^GET info/, 500, Number.POSITIVE_INFINITY);
    const job = shellJob("echo kept", { cores: 2 });
    const [{ uri }] = await site.create([{ job, marker: randomUUID(), target: { limits: {} } }]);
    await site.release(uri, job);
    await endOf(site, uri);
    assert.equal(await outputOf(site, uri), "kept\n");
  });

  test("a job that release 1 created, and left for us to release, gives its results", async (t) => {
    const { arex, site } = await setUp(t, "slurm");
    const job = shellJob("echo a >a.dat", { literal: true, outputs: [{ name: "*.dat" }] });
    const outputs = [{ name: ".arcbroker/outputs/" }, { name: ".arcbroker/fault" }];
    const earlier = { ...launched(job), environment: [], outputs };
    const [{ uri }] = await arex.connect(scriptedUser(t)).create([{ job: earlier, marker: randomUUID() }]);
    await site.release(uri, job, { resumed: true });
    await endOf(site, uri);
    assert.deepEqual([await pathsAt(site, uri), await outputOf(site, uri, "a.dat")], [["a.dat", "out"], "a\n"]);
  });

  for (const [signal, exitCode, written] of [
    ["TERM", 5, "TERM\n"],
    ["USR1", 0, "USR1\nwent on\n"],
  ]) {
    test(`${signal} to the launcher alone reaches the program, whose outputs are kept`, async (t) => {
      const { site, submit } = await setUp(t);
      const told = join(temporaryFolder(t), "launcher");
      const script = `trap 'echo TERM >>a.dat; exit 5' TERM; trap 'echo USR1 >>a.dat; kill $!' USR1
        sleep 600 & cut -d ' ' -f 4 /proc/$PPID/stat >${told}.new && mv ${told}.new ${told}; wait; echo went on >>a.dat`;
      const uri = await submit(shellJob(script, { outputs: [{ name: "*.dat" }] }));
      await eventually(() => existsSync(told));
      process.kill(Number(readFileSync(told, "utf8")), `SIG${signal}`);
      assert.deepEqual([(await endOf(site, uri)).exitCode, await outputOf(site, uri, "a.dat")], [exitCode, written]);
    });
  }

  test("a program can interrupt its own children, and its exit code 124 is no time limit", async (t) => {
    const { site, submit } = await setUp(t);
    const uri = await submit(
      shellJob("sh -c 'kill -INT $$; echo alive'; exit 124", { literal: true, wallSeconds: 600 }),
    );
    const { exitCode, cause } = await endOf(site, uri);
    assert.deepEqual([exitCode, cause, await outputOf(site, uri)], [124, undefined, ""]);
  });
});

for (const shell of [["sh"], ["bash", "--posix"]]) {
  test(`the lanes of a pack store each task's own bytes, also when it is started again: ${shell[0]}`, (t) => {
    const outputs = Array.from({ length: 30 }, (_, index) => `${index}\n`.repeat(index % 3 === 0 ? 0 : 1000 * index));
    const jobs = outputs.map((output, index) => shellJob(`mkdir fresh && yes ${index} | head -c ${output.length}`));
    const cwd = temporaryFolder(t, {
      script: packOf(jobs, undefined, 4).script,
      [ARCHIVE]: "of the first start",
      ".arcbroker/work/1/fresh/file": "",
    });
    execFileSync(shell[0], [...shell.slice(1), "script"], { cwd, timeout: 120_000 });
    const { runs, files } = readManifest(readFileSync(join(cwd, MANIFEST), "utf8"));
    const archive = readFileSync(join(cwd, ARCHIVE), "utf8");
    for (const [number, output] of outputs.entries()) {
      const { offset, sizeBytes } = files.get(number).get("out");
      assert.deepEqual([runs.get(number).exitCode, archive.slice(offset, offset + sizeBytes)], [0, output]);
    }
    assert.deepEqual(
      [readFileSync(join(cwd, "pack.out"), "utf8"), existsSync(join(cwd, ".arcbroker/work"))],
      ["", false],
    );
  });
}

const canMount = spawnSync("unshare", ["-Urm", "mount", "-t", "tmpfs", "none", "/sys/fs/cgroup"]).status === 0;

test("a packed task that the kernel kills for memory has that cause", {
  skip: !canMount && "needs namespaces",
}, (t) => {
  const events = `/sys/fs/cgroup${/^0::(.*)/m.exec(readFileSync("/proc/self/cgroup", "utf8"))[1]}/memory.events`;
  const { script } = packOf([shellJob(`echo oom_kill 1 >${events}; kill -9 $$`), shellJob("kill -9 $$")]);
  const cwd = temporaryFolder(t, { script });
  const inOwnGroup = 'mount -t tmpfs none /sys/fs/cgroup && mkdir -p "$(dirname "$0")" && sh script';
  spawnSync("unshare", ["-Urm", "sh", "-c", inOwnGroup, events], { cwd });
  const { runs } = readManifest(readFileSync(join(cwd, MANIFEST), "utf8"));
  assert.deepEqual(
    [...runs.values()].map(({ exitCode, cause }) => [exitCode, cause]),
    [
      [137, "memory"],
      [137, undefined],
    ],
  );
});

test("only the jobs that a site would fail are changed for it", () => {
  const forTarget = (fields, target) => launched(shellJob("true", fields), { fetchesUrls: true, target });
  const plain = { outputs: [{ name: "out" }, { name: "fit.root" }] };
  assert.deepEqual(forTarget(plain, CONDOR), shellJob("true", plain));
  assert.deepEqual(forTarget({ cores: 4 }, CONDOR), shellJob("true", { cores: 4, coresPerNode: 4 }));
  assert.equal(forTarget({ cores: 4 }, { limits: {} }).coresPerNode, 4);
  assert.equal(forTarget({ cores: 4, coresPerNode: 2 }, { limits: {} }).coresPerNode, 2);
  const nested = { cores: 4, outputs: [{ name: "a/b" }, { name: "log" }] };
  assert.deepEqual(forTarget(nested, { batchSystem: "slurm", limits: {} }), shellJob("true", nested));
});

test("a job of several nodes is refused by itself where the batch system cannot be learnt", async (t) => {
  const arex = await startScriptedArex(t, { batchSystem: "condor" });
  const direct = arex.connect(scriptedUser(t));
  const outcomes = async (batchSystem, ...widths) => {
    const site = withLauncher({ ...direct, batchSystem }, { fetchesUrls: true });
    const requests = widths.map((coresPerNode) => ({
      job: shellJob("true", { cores: 4, coresPerNode }),
      marker: randomUUID(),
      target: { limits: {} },
    }));
    return (await site.create(requests)).map(({ uri, code }) => (uri ? "created" : code));
  };
  const isSilent = async () => undefined;
  const isBroken = () => Promise.reject(new Error("out of order"));
  assert.deepEqual(await outcomes(isSilent, 2, 4, 1, undefined), ["refused", "created", "refused", "created"]);
  assert.deepEqual(await outcomes(isBroken, 2), ["refused"]);
  assert.equal((await direct.list()).length, 2);
  assert.deepEqual(await outcomes(direct.batchSystem, 2), ["created"]);
});

test("a program gets the time that it asked for, as far as the queue leaves a margin", () => {
  const timesFor = (wallSeconds, maxWallSeconds) => {
    const job = launched(createJob({ literal: true, wallSeconds }), { target: { limits: { maxWallSeconds } } });
    return [job.wallSeconds, Number(new Map(job.environment).get("ARCBROKER_SECONDS"))];
  };
  assert.deepEqual(timesFor(3600, 86_400), [3900, 3600]);
  assert.deepEqual(timesFor(3600, 3600), [3600, 3300]);
  assert.deepEqual(timesFor(undefined, 3600), [undefined, 3300]);
  assert.deepEqual(timesFor(undefined, undefined), [undefined, 0]);
});

test("our checksum is cksum's", () => {
  const agrees = (chunks) => {
    const sum = new Cksum();
    for (const chunk of chunks) sum.update(chunk);
    assert.equal(`${sum.value} ${sum.sizeBytes}\n`, String(execFileSync("cksum", { input: Buffer.concat(chunks) })));
  };
  fc.assert(fc.property(fc.array(fc.uint8Array({ maxLength: 70_000, size: "max" }), { maxLength: 3 }), agrees), {
    seed: 1,
    numRuns: 20,
  });
});

test("a manifest that is cut anywhere shows a task as ended only with all its files", () => {
  const records = ["arcbroker-results 1 pack", "start 0 10.50", "file 0 0 3 77 a\nend 0 0 11", "file 0 3 0 9 b"];
  const whole = [...records, "end 0 0 12.25 0m1.5s 0m0,5s 2048", "over", ""].join("\0");
  const run = { startedAt: 10.5, endedAt: 12.25, exitCode: 0, usedCpuSeconds: 2, usedMemoryMb: 2 };
  assert.equal(readManifest(whole).runs.get(0).endedAt, 12.25);
  for (let length = 0; length <= whole.length; length++) {
    const { runs, files } = readManifest(whole.slice(0, length)) ?? {};
    if (runs?.get(0)?.endedAt) assert.deepEqual([files.get(0).size, runs.get(0)], [2, { ...runs.get(0), ...run }]);
  }
  assert.throws(() => readManifest("arcbroker-results 2 job\0"), { code: "unsupported" });
});

test("a pattern with braces and ** matches the same files here and on a node", (t) => {
  const folder = temporaryFolder(t);
  const folders = ["", "a/", "b/", ".h/", "a/a/", "a/b/", "a/b/a b/"];
  const paths = folders.flatMap((each) => ["a.x", "b.y", ".h.x"].map((name) => each + name));
  for (const each of folders) mkdirSync(join(folder, each), { recursive: true });
  for (const path of paths) writeFileSync(join(folder, path), "");
  const parts = fc.constantFrom(
    "a",
    "*",
    "**",
    "{a,b}",
    "{a,b/a,}",
    "*.x",
    "**.y",
    "a**",
    "*.{x,y}",
    "{a,{b,.h}}.x",
    "a b",
  );
  const agrees = (pattern) => {
    const script = [`. "$0"; show() { echo "$1"; }`, ...shellMatches(`./${pattern}`, "walk show")].join("\n");
    const found = execFileSync("sh", ["-c", script, join(ROOT, "src/sites/launcher/launcher.sh")], { cwd: folder });
    assert.deepEqual(
      new Set(String(found).match(/(?<=^\.\/).+/gm)),
      new Set(paths.filter((path) => covers(pattern, path))),
    );
  };
  const patterns = fc.array(parts, { minLength: 1, maxLength: 3 }).map((each) => each.join("/"));
  fc.assert(fc.property(patterns, agrees), { seed: 2, numRuns: 200 });
});
