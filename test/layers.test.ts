import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { groupBy } from "../src/model/collections.ts";
import { ROOT } from "./support/files.ts";

// A folder may import only from earlier rows, so folders in one row never import each other.
const LAYERS = [
  ["model"],
  ["io"],
  ["config"],
  ["credentials", "expression", "sandbox"],
  ["policy", "sites", "storage", "describe", "discover", "monitor", "match"],
  ["rank"],
  ["tracker", "simulate", "predict"],
  ["peer"],
  ["broker"],
  ["tools"],
  ["serve"],
  ["cli", "index.ts"],
];

const SOURCE = join(ROOT, "src");
const FILES = readdirSync(SOURCE, { recursive: true }).filter((file) => file.endsWith(".ts"));
const textOf = (file) => readFileSync(join(SOURCE, file), "utf8");
const IMPORTS = FILES.flatMap((file) =>
  [...textOf(file).matchAll(/(?:from |import\(?\s*)"(\.[^"]+)"/g)].map(([, path]) => [file, join(dirname(file), path)]),
);

test("imports point one way", () => {
  const folderOf = (file) => file.split("/")[0];
  const layerOf = (file) => LAYERS.findIndex((row) => row.includes(folderOf(file)));
  assert.deepEqual(
    FILES.filter((file) => layerOf(file) < 0),
    [],
  );
  assert.deepEqual(
    IMPORTS.filter(([from, to]) => folderOf(from) !== folderOf(to) && layerOf(to) >= layerOf(from)),
    [],
  );
});

/** The folders that lie on a cycle of imports between the subfolders of one folder, or lead to one. */
function foldersInCycles(imports) {
  let edges = imports.flatMap((files) => {
    const [from, to] = files.map((file) => dirname(file).split("/"));
    const fork = from.findIndex((part, depth) => part !== to[depth]);
    return fork >= 0 && fork < to.length ? [[from, to].map((parts) => parts.slice(0, fork + 1).join("/"))] : [];
  });
  for (let before; before !== edges.length; ) {
    before = edges.length;
    const importers = groupBy(edges, ([from]) => from);
    edges = edges.filter(([, to]) => importers.has(to));
  }
  return [...new Set(edges.map(([from]) => from))];
}

test("no subfolders import each other, at any depth", () => {
  const cycle = [
    ["a/x/1.ts", "a/y/2.ts"],
    ["a/y/deep/3.ts", "a/z/4.ts"],
    ["a/z/5.ts", "a/x/6.ts"],
  ];
  assert.deepEqual(foldersInCycles(cycle), ["a/x", "a/y", "a/z"]);
  assert.deepEqual(foldersInCycles(IMPORTS.filter(([from]) => from.includes("/"))), []);
});

const TRACKER = "record call inputs results placing campaigns packs workflows watching actions".split(" ");

test("each folder of the tracker imports only from those before it", () => {
  const placeOf = (file) => TRACKER.indexOf(file.split("/")[1]);
  const within = IMPORTS.filter((files) => files.every((file) => file.startsWith("tracker/")));
  assert.deepEqual(
    within.filter(([from, to]) => placeOf(from) < 0 || placeOf(to) > placeOf(from)),
    [],
  );
});

test("a stored task's state is set only in tracker/record/transitions", () => {
  const tracker = FILES.filter((file) => /^tracker\/(?!record\/transitions\/)/.test(file));
  // A draft is given its first state.
  assert.deepEqual(
    tracker.filter((file) => /\bstate: "/.test(textOf(file))),
    ["tracker/call/draft.ts"],
  );
});
