import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "./support/files.ts";
import { needsPrograms, run } from "./support/programs.ts";

/** The newest symbol versions of RHEL 8's glibc, libstdc++ and libgcc. */
const PROVIDED = { GLIBC: "2.28", GLIBCXX: "3.4.25", CXXABI: "1.3.11", GCC: "7.0.0" };

const { packages } = JSON.parse(readFileSync(join(ROOT, "package-lock.json"), "utf8"));
const shipped = Object.entries(packages).filter(([folder, { dev }]) => folder && !dev);

test("nothing that a user installs has an install script", () => {
  assert.deepEqual(
    shipped.filter(([, { hasInstallScript }]) => hasInstallScript),
    [],
  );
});

const onLinux = process.platform === "linux" ? needsPrograms("readelf") : { skip: "needs Linux" };

test("the native binaries need no symbol version that RHEL 8 lacks", onLinux, async () => {
  const binaries = shipped
    .map(([folder]) => join(ROOT, folder))
    .filter((folder) => existsSync(folder) && !folder.includes("musl"))
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
    .filter((path) => /\.(node|so)$/.test(path));
  assert.notEqual(binaries.length, 0);

  for (const path of binaries) {
    const { stdout } = await run("readelf", ["--version-info", "--wide", path], { env: { LC_ALL: "C" } });
    const needed = [...stdout.matchAll(/Name: ([A-Z]+)_(\S+) +Flags/g)];
    assert.ok(
      needed.some(([, library]) => library === "GLIBC"),
      path,
    );
    const tooNew = needed.filter(
      ([, library, version]) => version.localeCompare(PROVIDED[library] ?? "", "en", { numeric: true }) > 0,
    );
    assert.deepEqual(
      tooNew.map(([text]) => text),
      [],
      path,
    );
  }
});
