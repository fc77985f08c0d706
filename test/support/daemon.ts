import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * Runs a server in a folder of its own until the test ends, and gives that folder.
 * `files` maps the folder to the files to put in it.
 */
export function startDaemon(t, [program, ...args], files = () => ({})) {
  const folder = mkdtempSync(join(tmpdir(), "arcbroker-"));
  for (const [name, content] of Object.entries(files(folder))) writeFileSync(join(folder, name), content);
  const child = spawn(program, args, { cwd: folder, stdio: "ignore" });
  const exited = once(child, "exit");
  t.after(async () => {
    child.kill("SIGKILL");
    await exited;
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  return folder;
}
