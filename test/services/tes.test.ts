import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { buildImage, NEEDS_APPTAINER, pathWithApptainer } from "../support/apptainer.ts";
import { condaPackage, needsConda } from "../support/conda.ts";
import { temporaryFolder } from "../support/files.ts";
import { eventually, needsPrograms, run } from "../support/programs.ts";
import { LOCAL_SITE, startService } from "../support/service.ts";
import { shell, tesClient } from "../support/tes.ts";
import { tesContract } from "../support/tes-contract.ts";

const PY_TES = `
import sys, tes
client = tes.HTTPClient(sys.argv[1] + "/ga4gh/tes", token=sys.argv[2])
def task(script):
    executor = tes.Executor(image="tools", command=["sh", "-c", script], stdout="/out/said", env={"A": "b"})
    outputs = [tes.Output(path="/out", url=sys.argv[3], type="DIRECTORY")]
    inputs = [tes.Input(path="/in", content="x")]
    return tes.Task(executors=[executor], inputs=inputs, outputs=outputs, resources=tes.Resources(cpu_cores=1))
ids = [client.create_task(task(script)) for script in ["cat /in", "exit 3", "sleep 600"]]
ids.append(client.create_task(tes.Task(executors=[tes.Executor(image="/no/such.sif", command=["true"])])))
def read_all():
    for view in ["MINIMAL", "BASIC", "FULL"]:
        client.list_tasks(view, page_token=client.list_tasks(view, page_size=1).next_page_token)
        tasks = [client.get_task(id, view) for id in ids]
    return tasks
while read_all()[2].state != "RUNNING": pass
client.cancel_task(ids[2])
for id in ids:
    read_all()
    client.wait(id)
tasks = read_all()
log = tasks[0].logs[0]
print(client.get_service_info().name, *[t.state for t in tasks], log.logs[0].stdout, log.outputs[0].size_bytes)
`;

describe("TES at a local site", { ...NEEDS_APPTAINER, concurrency: 2 }, () => {
  const endings = [];
  const images = temporaryFolder({ after: (end) => endings.push(end) });
  after(() => endings.forEach((end) => void end()));
  before(() => {
    buildImage(join(images, "tools.sif"), { mark: "tools\n" });
  });

  async function open(t, files) {
    const folder = temporaryFolder(t, files);
    const settings = {
      ...LOCAL_SITE.service,
      folders: { ann: [folder] },
      images: { tools: join(images, "tools.sif") },
    };
    const service = await startService(t, {
      settings: { ...LOCAL_SITE, service: settings, tracking: { retryPause: 1 } },
      environment: { PATH: pathWithApptainer() },
      users: ["ann"],
    });
    return { service, folder, tes: tesClient(service, service.users.ann) };
  }

  tesContract(open);

  test("an output whose place has become forbidden is no success", async (t) => {
    const { tes, folder } = await open(t);
    const elsewhere = temporaryFolder(t);
    const outputs = ["made", "none", "moved/made"].map((name) => ({ path: `/out/${name}`, url: join(folder, name) }));
    const id = await tes.create({ executors: [shell("sleep 1; touch /out/made /out/moved/made")], outputs });
    symlinkSync(elsewhere, join(folder, "moved"));
    const { state, log } = await tes.until(id);
    assert.equal(state, "SYSTEM_ERROR");
    assert.match(
      log.system_logs.join("\n"),
      /\/out\/none was not written\n.*moved\/made is not in a folder that you may use/,
    );
    assert.deepEqual([existsSync(join(folder, "made")), readdirSync(elsewhere)], [true, []]);
  });

  test("a link that is swapped again and again leads no input or output out of the user's folder", async (t) => {
    const { tes, folder } = await open(t, { "real/data": "mine", "real/tree/data": "mine" });
    const elsewhere = temporaryFolder(t, { data: "SECRET", "tree/data": "SECRET" });
    symlinkSync(elsewhere, join(folder, "link"));
    const swap = `for (const { renameSync } = fs; ; ) for (const name of ["real", "link"]) {
      try { renameSync(name, "way"); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, name === "real" ? 2 : 0.2); } catch {}
      try { renameSync("way", name); } catch {} }`;
    const swapper = spawn(process.execPath, ["-e", swap], { cwd: folder });
    const ended = [];
    try {
      const way = join(folder, "way");
      for (let tries = 0; ended.length < 8 && tries < 2000; tries++) {
        const { id } = await tes.post("/tasks", {
          inputs: [{ path: "/in", url: join(way, tries % 2 ? "data" : "tree") }],
          executors: [shell("cat /in /in/data; touch $(seq -f /out/%g 50)")],
          outputs: [{ path: "/out", url: join(way, "made"), type: "DIRECTORY" }],
        });
        if (id) ended.push(tes.until(id));
      }
      // A task that met the link after it was taken has been stopped, and printed nothing.
      const printed = (await Promise.all(ended)).flatMap(({ log }) => log.logs[0]?.stdout ?? []);
      assert.deepEqual(new Set(printed), new Set(["mine"]));
    } finally {
      swapper.kill("SIGKILL");
      await once(swapper, "exit");
    }
    assert.deepEqual(readdirSync(elsewhere).sort(), ["data", "tree"]);
  });

  test("a step is seen to end between the agent's rounds, though the operator's proxy is missing", async (t) => {
    const service = await startService(t, {
      settings: { ...LOCAL_SITE, tracking: { interval: 3600 } },
      environment: { PATH: pathWithApptainer(), X509_USER_PROXY: "/no/such/proxy" },
    });
    const operator = await service.user("operator", "operator");
    const task = { executors: [shell("sleep 1", { image: join(images, "tools.sif") })] };
    assert.equal((await tesClient(service, operator).run(task)).state, "COMPLETE");
    assert.match((await operator.post("/tasks", task)).error.suggestion, /endpoint with \/ga4gh\/tes$/);
  });

  test("a file that its site will not give ends the task after a few tries", async (t) => {
    const { tes, folder } = await open(t);
    const outputs = [{ path: "/var/tmp/out", url: folder, type: "DIRECTORY" }];
    const executors = [shell("touch plain $(printf 'latin\\351')", { workdir: "/var/tmp/out" })];
    const { state, log } = await tes.run({ executors, outputs });
    assert.deepEqual([state, readdirSync(folder)], ["SYSTEM_ERROR", ["plain"]]);
    assert.match(log.system_logs[0], /latin. is listed, but cannot be read/);
  });

  test("where a wrapper such as Cromwell's hides a failure, the system's logs tell of it", async (t) => {
    const { tes, folder } = await open(t);
    const outputs = ["rc", "none"].map((name) => ({ name, path: `/out/${name}`, url: join(folder, name) }));
    outputs.push({ path: "/out/glob", url: join(folder, "glob"), type: "DIRECTORY" });
    const { log } = await tes.run({ executors: [shell("mkdir /out/glob; echo oops >&2; echo 37 >/out/rc")], outputs });
    assert.deepEqual(log.system_logs.slice(-2), ["the job ended with exit code 37", "standard error: oops"]);
  });

  test("nothing runs where a later image cannot start, or after the wall time", async (t) => {
    const { tes, folder } = await open(t, { "broken.sif": "no image" });
    const bare = shell(`touch ${folder}/bare`, { image: join(folder, "broken.sif"), ignore_error: true });
    const resources = { backend_parameters: { walltime: "8 s" } };
    const slow = [shell("echo begun; sleep 600", { ignore_error: true }), shell("true")];
    const [broken, late] = await Promise.all([
      tes.run({ executors: [shell("true"), bare] }),
      tes.run({ executors: slow, resources }),
    ]);
    assert.deepEqual([broken.state, existsSync(join(folder, "bare"))], ["SYSTEM_ERROR", false]);
    assert.match(broken.log.system_logs.join(), /the container did not start/);
    assert.deepEqual([late.state, late.log.logs.map(({ stdout }) => stdout)], ["SYSTEM_ERROR", ["begun\n"]]);
    assert.match(late.log.system_logs.join(), /time/);
  });

  test("a service that is killed while it fetches outputs calls the task complete only once they are whole", async (t) => {
    const { service, tes, folder } = await open(t);
    const script = "echo ran >>/out/runs; head -c 50000000 /dev/zero >/out/large";
    const id = await tes.create({
      executors: [shell(script)],
      outputs: [{ path: "/out", url: folder, type: "DIRECTORY" }],
    });
    const isPart = (name) =>
      name.endsWith(".part") && statSync(join(folder, name), { throwIfNoEntry: false })?.size > 9;
    await eventually(() => readdirSync(folder).some(isPart), { everyMs: 2 });
    await service.stop("SIGKILL");
    assert.ok(!existsSync(join(folder, "large")));
    await service.start();
    assert.equal((await tes.until(id)).state, "COMPLETE");
    assert.deepEqual(readdirSync(folder), ["large", "runs"]);
    assert.deepEqual(
      [statSync(join(folder, "large")).size, readFileSync(join(folder, "runs"), "utf8")],
      [50_000_000, "ran\n"],
    );
  });

  const needsPyTes = { skip: needsPrograms("/usr/bin/snakemake").skip || needsConda("py-tes").skip };
  // Debian's Snakemake brings the libraries that py-tes needs.
  test("py-tes reads every kind of reply", needsPyTes, async (t) => {
    const { service, folder } = await open(t);
    const env = { PYTHONPATH: condaPackage("py-tes") };
    const args = ["-c", PY_TES, service.url, service.users.ann.token, folder];
    const { stdout, stderr } = await run("/usr/bin/python3", args, { env });
    assert.equal(
      stdout.trim().split("\n").at(-1),
      "arcbroker COMPLETE EXECUTOR_ERROR CANCELED SYSTEM_ERROR x 1",
      stderr,
    );
  });
});
