import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { test } from "node:test";
import { ROOT } from "./support/files.ts";

// A folder may import only from earlier rows, so folders in one row never import each other.
const LAYERS = [
  ["model"],
  ["io"],
  ["config"],
  ["credentials", "expression", "sandbox"],
  ["policy", "sites", "describe", "discover", "monitor", "match"],
  ["rank"],
  ["track", "simulate", "predict"],
  ["peer"],
  ["broker"],
  ["tools"],
  ["serve"],
  ["cli", "index.ts"],
];

const SOURCE = join(ROOT, "src");
const TRACKER = /^(tasks|files|submit|pipeline)$/;
const folderOf = (path) => relative(SOURCE, path).split(sep)[0].replace(TRACKER, "track");
const layerOf = (folder) => LAYERS.findIndex((row) => row.includes(folder));

test("imports point one way", () => {
  const violations = [];
  for (const name of readdirSync(SOURCE, { recursive: true }).filter((file) => file.endsWith(".ts"))) {
    const path = join(SOURCE, name);
    const folder = folderOf(path);
    assert.notEqual(layerOf(folder), -1, `${folder} belongs to no layer`);
    for (const [, specifier] of readFileSync(path, "utf8").matchAll(/(?:from |import\(?\s*)"(\.[^"]+)"/g)) {
      const imported = folderOf(resolve(dirname(path), specifier));
      if (imported !== folder && layerOf(imported) >= layerOf(folder)) violations.push(`${name} imports ${specifier}`);
    }
  }
  assert.deepEqual(violations, []);
});
