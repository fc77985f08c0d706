import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import fc from "fast-check";
import { parseJobs } from "../../src/describe/parse.ts";
import { prepareJobs } from "../../src/describe/prepare.ts";
import { contentOfInput } from "../../src/io/disk/archive.ts";
import { matcherOf, shellPattern } from "../../src/io/text/patterns.ts";
import { ROOT, temporaryFolder } from "../support/files.ts";

const prepared = async (folder, xrsl) => (await prepareJobs((await parseJobs(`&${xrsl}`)).jobs, folder))[0];

test("each way to name a folder or pattern says where its files appear, however often it is prepared", async (t) => {
  const folder = join(
    temporaryFolder(t, { "w[1]/data/a.csv": "12", "w[1]/data/b.txt": "1", "w[1]/x[1].csv": "" }),
    "w[1]",
  );
  const cases = [
    ['data ""', "data", 3],
    ['"data/" ""', "data", 3],
    ['"." ""', ".", 3],
    ['in "data"', "in", 3],
    ['"data/*.csv" ""', "data", 2],
    ['"*/[a-b].???" ""', ".", 3],
    ['"in/" "data/*.csv"', "in", 2],
    ['"x[1].csv" ""', undefined, 0],
  ];
  for (const [row, unpackTo, sizeBytes] of cases) {
    const job = await prepared(folder, `(inputfiles=(${row}))`);
    assert.deepEqual([job.inputs[0].unpackTo, job.inputs[0].sizeBytes], [unpackTo, sizeBytes], row);
    assert.deepEqual(await prepareJobs([job], "/"), [job]);
  }
  const { inputs } = await prepared(folder, '(executable="in/b.txt")(inputfiles=(in data))');
  assert.equal(inputs[1].source.path, join(folder, "data/b.txt"));
});

test("what reaches outside, matches nothing or passes a limit is refused", async (t) => {
  const folder = temporaryFolder(t, { "out/a": "", "loop/a": "", "large/a": "", "many/a": "", secret: "" });
  symlinkSync("../secret", join(folder, "out/link"));
  symlinkSync(".", join(folder, "loop/again"));
  truncateSync(join(folder, "large/a"), 11 * 2 ** 30);
  execFileSync("sh", ["-c", "seq 20000 | xargs touch"], { cwd: join(folder, "many") });
  const cases = [
    ['(inputfiles=(out ""))', /link .*out\/link leads out of/],
    ['(inputfiles=("out/l*" ""))', /leads out of/],
    ['(inputfiles=(loop ""))', /levels of folders|symbolic links|leads nowhere/],
    ['(inputfiles=(large ""))', /more than 10(\.0)? GB/],
    ['(inputfiles=(many ""))', /more than 20000 files/],
    ['(inputfiles=("*.none" ""))', /no file matches/],
    ['(inputfiles=("../*" ""))', /outside the job's directory/],
    ['(inputfiles=("secret/" "secret"))', /is a file/],
    ['(outputfiles=("../*" ""))', /outside the job's directory/],
    ['(inputfiles=("**/*.png" ""))', /one folder only/],
    [`(outputfiles=("${"{a,b}".repeat(30)}" ""))`, /more than 256 alternatives/],
    ['(outputfiles=("*.png" "https://example.org/a"))', /cannot have a destination/],
  ];
  for (const [xrsl, message] of cases) await assert.rejects(prepared(folder, xrsl), message);
});

const nameOf = (units) =>
  fc.array(fc.constantFrom(...units), { minLength: 1, maxLength: 5 }).map((parts) => parts.join(""));

test("the launcher unpacks any names and bytes as they were", async (t) => {
  const names = nameOf([..."a -\n\t\\'\"*$%0é\xFF"]).map((name) => Buffer.from(name, "latin1").toString("latin1"));
  const files = fc.dictionary(names, fc.uint8Array({ maxLength: 9000, size: "max" }), { maxKeys: 6 });
  const survives = async (given) => {
    const folder = temporaryFolder(t);
    mkdirSync(join(folder, "from"));
    const at = (side, name) => Buffer.from(`${folder}/${side}/${name}`, "latin1");
    for (const [name, content] of Object.entries(given)) writeFileSync(at("from", name), content);
    writeFileSync(join(folder, "archive"), await buffer(contentOfInput(join(folder, "from"))));
    execFileSync("sh", ["-c", '. "$0"; unpack archive to', join(ROOT, "src/sites/launcher/launcher.sh")], {
      cwd: folder,
    });
    assert.deepEqual(readdirSync(join(folder, "to"), "latin1").sort(), Object.keys(given).sort());
    for (const [name, content] of Object.entries(given)) assert.ok(readFileSync(at("to", name)).equals(content));
  };
  await fc.assert(fc.asyncProperty(files, survives), { seed: 3, numRuns: 25 });
});

test("a pattern means the same here as in a shell", () => {
  const patterns = nameOf([..."ab*?-$\\( ", "[ab]", "[!a]", "[a-c]", "[c-a]", "[", "]"]);
  const agrees = (pattern, names) => {
    const script = `for name; do case $name in ${shellPattern(pattern)}) printf 1 ;; *) printf 0 ;; esac; done`;
    const expected = execFileSync("sh", ["-c", script, "sh", ...names], { encoding: "utf8" });
    assert.equal(names.map((name) => Number(matcherOf(pattern)(name))).join(""), expected);
  };
  fc.assert(fc.property(patterns, fc.array(nameOf([..."abc-$\\([] \n"]), { minLength: 30, maxLength: 30 }), agrees), {
    seed: 4,
  });
});
