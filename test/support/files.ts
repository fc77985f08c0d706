import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";

export const ROOT = resolve(import.meta.dirname, "../..");

/** A folder that goes when the test ends, holding `files` (content by relative path). */
export function temporaryFolder(t, files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "arcbroker-"));
  t.after(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Other people's data (the corpus and the workload logs) lies beside the checkout, where there is any. */
export function sharedPath(...parts) {
  return join(ROOT, "../shared", ...parts);
}

/** Test options that skip, with a notice, where that data is absent. */
export function needsShared(...parts) {
  return { skip: !existsSync(sharedPath(...parts)) && `needs ../shared/${parts.join("/")}` };
}
