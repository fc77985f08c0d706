import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { jobsOfRecipe, openRecipe } from "../../src/describe/recipe.ts";
import { membersSharing, namedUnder, shareToday } from "../../src/describe/split.ts";
import { formatProblem } from "../../src/model/errors.ts";
import { parseListing } from "../../src/storage/listing.ts";
import { localPlace } from "../../src/storage/local.ts";
import { findFiles } from "../../src/storage/patterns.ts";
import { temporaryFolder } from "../support/files.ts";

const TREE = {
  "d/a.root": "1234",
  "d/b.root": "12",
  "d/.hidden": "",
  "d/x/a.root": "123456",
  "d/x/y/c.txt": "1",
  "e[1]/f": "",
};
const find = (location) => findFiles(location, localPlace);

async function argumentsOf(directory, split, perJob = "9", text = "&(executable=/bin/cat)(arguments=$(FILES))") {
  const { recipe, members } = await openRecipe({ directory, split, perJob, texts: [text] }, find);
  return (await jobsOfRecipe(recipe, members, find)).jobs.map((job) => job.arguments.join(" "));
}

test("a folder, a pattern and a list are shared out by count or by size", async (t) => {
  const list = '\uFEFF# run 7\r\n\r\n d/b.root \r\n"d/x/a.root"\r\n./d/b.root\r\nroot://se.example.org//vo/a%20b\r\n';
  const directory = temporaryFolder(t, { ...TREE, list, nul: "d/a.root\0d/b.root\0" });
  const cases = [
    ["d", "3", ["a.root b.root x/a.root", "x/y/c.txt"]],
    ["d/", "6 B", ["a.root b.root", "x/a.root", "x/y/c.txt"]],
    ["d/*.root", "1", ["a.root", "b.root"]],
    ["d/**/a.root", "9", ["a.root x/a.root"]],
    ["d/{x,b.*}", "9", ["b.root x/a.root x/y/c.txt"]],
    ["e[1]", "9", ["f"]],
    ["list", "9", ["d/b.root d/x/a.root se.example.org/vo/a b"]],
    ["nul", "9", ["d/a.root d/b.root"]],
  ];
  for (const [split, perJob, expected] of cases)
    assert.deepEqual(await argumentsOf(directory, split, perJob), expected, split);
});

test("what cannot be split is refused by name", async (t) => {
  const directory = temporaryFolder(t, { ...TREE, list: "d/a.root\nfile,size\n", empty: "\n" });
  const refusal = (...given) => argumentsOf(directory, ...given).then(String, formatProblem);
  assert.match(await refusal("d/*.csv"), /nothing in .*d matches \*\.csv/);
  assert.match(await refusal("nowhere"), /nowhere does not exist/);
  assert.match(await refusal("list"), /list:2: .*file,size does not exist/);
  assert.match(await refusal("empty"), /lists no file/);
  for (const perJob of ["0", "1.5", "-1", "5001"]) assert.match(await refusal("d", perJob), /--per-job cannot be/);
  assert.match(
    await refusal("d", "1", '&(executable=/bin/true)(outputfiles=(a.root ""))'),
    /a.root is both a split file and/,
  );
});

test("a listing that is cut short is an error", async (t) => {
  const top = localPlace(join(temporaryFolder(t, TREE), "d"));
  const cut = async () => parseListing("<multistatus><response><href>/x/</href></response><resp", "x", false).children;
  const child = (name) => ({ ...top.child(name), list: cut });
  await assert.rejects(
    findFiles("/d/**/*.root", () => ({ ...top, child })),
    /the listing of x is unreadable/,
  );
});

test("a folder or pattern in storage becomes its files", async () => {
  const listing = async () => ({
    folder: "https://se/run",
    files: [{ path: "x/a b", location: "https://se/run/x/a%20b", sizeBytes: 1 }],
  });
  const recipe = {
    texts: ['&(executable=/bin/true)(inputfiles=(in "davs://se/run/"))'],
    flags: { input: ["https://se/run/*"] },
  };
  const { jobs } = await jobsOfRecipe(recipe, undefined, listing);
  assert.deepEqual(
    jobs[0].inputs.map(({ name, source }) => [name, source.url]),
    ["in/x/a b", "x/a b"].map((name) => [name, "https://se:443/run/x/a b"]),
  );
});

test("each file goes to one job, whose parameters give its name back whatever it is", () => {
  const name = fc.string({ unit: fc.constantFrom(..."a' \"\\$\n-.é"), minLength: 1 });
  const property = (names, count) => {
    const files = names.map((each) => ({ address: `/r/${each}`, source: { kind: "local", path: each } }));
    const recipe = { root: "/r", perJob: String(count) };
    const shares = membersSharing(recipe, files).map((member) =>
      shareToday(Object.fromEntries(member), namedUnder(recipe, files)),
    );
    assert.deepEqual([shares.flatMap((share) => share.files), shares.flatMap(({ gone }) => gone)], [files, []]);
  };
  fc.assert(fc.property(fc.uniqueArray(name), fc.integer({ min: 1, max: 5 }), property), { seed: 1 });
});
