import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { buildImage } from "./apptainer.ts";
import { filesIn } from "./launcher-contract.ts";
import { eventually } from "./programs.ts";
import { shell } from "./tes.ts";

const ODD = `it's "a,b:c" $x é#%41`;

/**
 * What TES tasks must do at every kind of site. `open(t, files)` gives `{ service, tes, folder }`: the user ann may
 * use the folder, which holds the files, and the image `tools` has the file /mark.
 */
export function tesContract(open) {
  test("executors run in order, each in its image, on shared volumes, and their outputs arrive", async (t) => {
    const files = { "tree/a": "a\n", "tree/deep/b": "b\n", [ODD]: "odd\n", tool: "#!/bin/sh\necho tool ran\n" };
    const { service, tes, folder } = await open(t, files);
    const at = (name) => join(folder, name);
    chmodSync(at("tool"), 0o755);
    buildImage(at("other.sif"), { mark: "other\n" });
    const making = `cat /mark /vol/mark /said /tmp/note; pwd; ln -s /data/tree/a link; cp -R /data/tree copy; cd /out
      echo 1 >1.txt; echo 2 >"$0.txt"; echo no >no.dat; mkdir d.txt; echo 3 >d.txt/3; ln -s /mark mark.txt`;
    const task = await tes.run({
      name: "all",
      tags: { campaign: "together" },
      volumes: ["/vol/"],
      inputs: [
        { path: "/data/tree/inline", content: "inline\n" },
        { path: "/data/tree", url: at("tree") },
        { path: `/etc/${ODD}`, url: pathToFileURL(at(ODD)).href },
        { path: "/bin/tool", url: at("tool") },
        { path: "/bin/tool", url: at("tool") },
      ],
      executors: [
        shell('cp /mark /vol; echo "$WORD" >/tmp/note; touch /data/beside && tool && cat - "/etc/$WORD"', {
          env: { WORD: ODD },
          stdin: "/data/tree/inline",
          stdout: "/said",
        }),
        shell("ls mark; echo oops >&2; exit 213", { ignore_error: true, workdir: "/" }),
        { image: at("other.sif"), command: ["sh", "-c", making, ODD], workdir: "/new/place" },
      ],
      outputs: [
        { path: "/said", url: at("got/said.txt") },
        { path: "/new/place/link", url: at("got/link") },
        { path: "/new/place/copy", url: at("got/copy") },
        { path: "/out/*.txt", path_prefix: "/out/", url: `${pathToFileURL(at("got/texts"))}/` },
        { path: "/empty", url: at("got/empty"), type: "DIRECTORY" },
      ],
    });
    assert.equal(task.state, "COMPLETE", JSON.stringify(task.logs));
    const said = "tool ran\ninline\nodd\n";
    assert.deepEqual(
      task.log.logs.map(({ exit_code, stdout, stderr }) => [exit_code, stdout, stderr]),
      [
        [0, said, ""],
        [213, "mark\n", "oops\n"],
        [0, `other\ntools\n${said}${ODD}\n/new/place\n`, ""],
      ],
    );
    assert.deepEqual(filesIn(at("got")), {
      "said.txt": said,
      link: "a\n",
      ...{ "copy/a": "a\n", "copy/deep/b": "b\n", "copy/inline": "inline\n" },
      ...{ "texts/1.txt": "1\n", [`texts/${ODD}.txt`]: "2\n", "texts/d.txt/3": "3\n" },
    });
    assert.deepEqual(filesIn(at("got/empty")), {});
    assert.deepEqual(
      task.log.outputs.find(({ path }) => path === `/out/${ODD}.txt`),
      { path: `/out/${ODD}.txt`, url: `file://${at("got/texts")}/${encodeURIComponent(ODD)}.txt`, size_bytes: "2" },
    );
    assert.deepEqual(
      [task.log.outputs.length, task.inputs[1].type, task.outputs[2].type],
      [8, "DIRECTORY", "DIRECTORY"],
    );

    const { ann } = service.users;
    await eventually(async () => (await ann.get(`/tasks/${task.id}`)).status === 404);
    assert.deepEqual((await ann.get("/campaigns?campaign=together")).campaigns[0].counts, { finished: 1 });
  });

  test("a task as Nextflow builds it gets every match, makes its own folders, and may lack an output", async (t) => {
    const made = ["a.zip", "b.html", "r/deep/er/c.txt", "res/a.txt", "s_1.fq", "s_2.fq", "t[1].fq"];
    const script = `mkdir res r && mkdir -p r/deep/er && ln -s /work/res linked && ln -s .. r/loop && for file in '${made.join("' '")}' no.dat; do echo x >"$file"; done`;
    const { tes, folder } = await open(t, { "in/.command.run": script });
    const url = join(folder, "got");
    const outputs = [
      ".command.log",
      "*.{zip,html}",
      "s_{1,2}.fq",
      "t[1].fq",
      "r/**/*.txt",
      "res/a.txt",
      "optional.txt",
      "linked",
    ];
    const { state, logs, log } = await tes.run({
      inputs: [{ path: "/work/.command.run", url: join(folder, "in/.command.run"), type: "FILE" }],
      executors: [shell("sh /work/.command.run >/work/.command.log 2>&1", { workdir: "/work" })],
      outputs: outputs.map((name) => ({
        path: `/work/${name}`,
        type: "FILE",
        ...(/[*?]/.test(name) ? { path_prefix: "/work", url } : { url: join(url, name) }),
      })),
    });
    assert.equal(state, "COMPLETE", JSON.stringify(logs));
    assert.deepEqual(filesIn(url), {
      ".command.log": "",
      "linked/a.txt": "x\n",
      ...Object.fromEntries(made.map((name) => [name, "x\n"])),
    });
    assert.deepEqual(
      log.system_logs.filter((line) => /written/.test(line)),
      ["the output /work/optional.txt was not written"],
    );
  });

  test("a task as Snakemake's plugin builds it runs, and one with no workdir starts among no file of ours", async (t) => {
    const { tes, folder } = await open(t, { "data/a": "a\n" });
    const content = "mkdir /tmp/conda && cd /tmp && mkdir -p results && cp data/a results/b";
    const { state, log } = await tes.run({
      inputs: [
        { path: "/tmp/data/a", url: `file://${folder}/data/a` },
        { path: "/tmp/run_snakemake.sh", content },
      ],
      executors: [
        { image: "tools", command: ["/bin/sh", "/tmp/run_snakemake.sh"], workdir: "/tmp" },
        shell("ls -A . ~/ | grep -v :; echo 5 >report; echo 6 >>~/report; cat report"),
      ],
      outputs: [{ path: "/tmp/results/b", url: `file://${folder}/results/b` }],
    });
    assert.deepEqual(
      [state, log.logs[1]?.stdout.trim(), filesIn(join(folder, "results"))],
      ["COMPLETE", "5\n6", { b: "a\n" }],
    );
  });

  test("a failing executor ends the task, with its exit code, the end of its errors and what it wrote", async (t) => {
    const { service, tes, folder } = await open(t);
    const { state, log } = await tes.run({
      tags: { campaign: "failing" },
      executors: [shell("seq 9999 >&2; echo half >/out/half; exit 7"), shell("touch /out/late")],
      outputs: ["half", "late"].map((name) => ({ path: `/out/${name}`, url: join(folder, name) })),
    });
    assert.deepEqual([state, log.logs.map(({ exit_code }) => exit_code)], ["EXECUTOR_ERROR", [7]]);
    assert.deepEqual([log.logs[0].stderr.length, log.logs[0].stderr.endsWith("\n9999\n")], [10_000, true]);
    assert.deepEqual(filesIn(folder), { half: "half\n" });
    const [{ failures }] = (await service.users.ann.get("/campaigns?campaign=failing")).campaigns;
    assert.equal(failures[0].cause, "exit code 7");
    assert.match(failures[0].examples[0].errorTail, /9999/);
  });
}
