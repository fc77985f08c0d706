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
