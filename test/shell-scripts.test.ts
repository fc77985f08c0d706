import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "./support/files.ts";
import { needsPrograms, run } from "./support/programs.ts";

test("the scripts that run at sites are POSIX shell, and pass shellcheck", needsPrograms("shellcheck"), async () => {
  const cwd = join(ROOT, "src/sites");
  const scripts = readdirSync(cwd, { recursive: true }).filter((name) => name.endsWith(".sh"));
  const { status, stdout } = await run("shellcheck", ["--shell=sh", ...scripts], { cwd });
  assert.deepEqual([status, stdout], [0, ""]);
});
