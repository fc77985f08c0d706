import { createRequire } from "node:module";
import type { main } from "./main.ts";

// Importing Node's modules would load all that they export lazily, such as streams for `fs`.
const require = createRequire(import.meta.url);
const fs: typeof import("node:fs") = require("node:fs");
const { Script }: typeof import("node:vm") = require("node:vm");

/**
 * Runs the bundle of commands. Compiling it would take most of a short command's time, and Node 20 keeps no compiled
 * code itself, so each command's is kept in arcbroker's folder.
 */
export async function launch(dropIn?: string): Promise<void> {
  const command = dropIn ?? /^[a-z]{1,12}$/.exec(process.argv[2] ?? "")?.[0] ?? "help";
  const bundleUrl = new URL("commands.js", import.meta.url);
  const { mtimeMs, size } = fs.statSync(bundleUrl);
  const stamp = Buffer.from(`${bundleUrl} ${mtimeMs} ${size} ${process.version}\n`);
  const home = process.env.ARCBROKER_HOME || `${process.env.HOME}/.arc/arcbroker`;
  const path = `${home}/compiled/${command}`;

  const kept = ignoringFaults(() => fs.readFileSync(path));
  const cachedData = kept?.subarray(0, stamp.length).equals(stamp) ? kept.subarray(stamp.length) : undefined;
  const script = new Script(fs.readFileSync(bundleUrl, "utf8"), { filename: bundleUrl.href, cachedData });
  const bundle = {} as { exports: { main: typeof main } };
  script.runInThisContext()(bundle, require, bundleUrl.href);
  await bundle.exports.main(dropIn);

  if (process.exitCode !== 0 || script.cachedDataRejected === false || !fs.existsSync(home)) return;
  ignoringFaults(() => {
    fs.mkdirSync(`${home}/compiled`, { recursive: true, mode: 0o700 });
    const draft = `${path}.${process.pid}`;
    fs.writeFileSync(draft, Buffer.concat([stamp, script.createCachedData()]), { mode: 0o600, flush: true });
    fs.renameSync(draft, path);
  });
}

/** Without its compiled code a command is only slower. */
function ignoringFaults<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
