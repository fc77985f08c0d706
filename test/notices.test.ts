import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "./support/files.ts";

const read = (...parts) => readFileSync(join(ROOT, ...parts), "utf8");
const namesIn = (text, pattern) => [...text.matchAll(pattern)].map(([, name]) => name);

const { packages } = JSON.parse(read("package-lock.json"));
const [list, ...notices] = read("dist/THIRD-PARTY-NOTICES.txt").split(/\n-{80}\n/);
const listed = [...list.matchAll(/^ {2}(\S+) (\S+) \((.+)\)$/gm)].map(([line, name, version, license]) => ({
  title: line.trim(),
  name,
  version,
  license,
}));

test("the notices name every package that the commands, the library or the dashboard bundle", () => {
  const sources = ["src", "dashboard"].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true })
      .filter((name) => /\.(tsx?|js)$/.test(name))
      .map((name) => read(folder, name)),
  );
  const imported = namesIn(sources.join("\n"), /^(?:import (?!type ).*|\}) from "((?:@[\w-]+\/)?[\w-]+)[/"]/gm);
  // esbuild names each module of the commands by its path, those that other packages import included.
  const wrapped = namesIn(read("dist/commands.js"), /"node_modules\/((?:@[\w-]+\/)?[\w.-]+)\//g);
  assert.ok(imported.includes("yargs") && wrapped.includes("yargs-parser"));
  const isInstalled = (name) => name in packages[""].dependencies;
  const missing = [...new Set([...imported, ...wrapped])].filter(
    (name) => !isInstalled(name) && !listed.some((each) => each.name === name),
  );
  assert.deepEqual(missing, []);
});

test("each package is given with the version and the licence that are locked, and with that licence's text", () => {
  assert.equal(notices.length, listed.length);
  for (const { title, name, version, license } of listed) {
    const copies = Object.entries(packages).filter(([folder]) => folder.endsWith(`node_modules/${name}`));
    assert.equal(copies.find(([, locked]) => locked.version === version)?.[1].license, license, title);
    assert.match(notices.find((notice) => notice.startsWith(`${title}\n`)) ?? "", /copyright|no licence file/i, title);
  }
});
