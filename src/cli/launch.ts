import * as fs from "node:fs";
import { createRequire } from "node:module";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";
import { ranWithinLimit } from "./address-space.ts";
import type { main } from "./main.ts";

/**
 * Runs the bundle of commands. Compiling it would take most of a short command's time, and Node 20 keeps no compiled
 * code itself, so each command's is kept in arcbroker's folder.
 */
export async function launch(dropIn?: string): Promise<void> {
  if (await ranWithinLimit()) return;
  const command = dropIn ?? /^[a-z]{1,12}$/.exec(process.argv[2] ?? "")?.[0] ?? "help";
  const bundleUrl = new URL("commands.js", import.meta.url);
  const { mtimeMs, size } = fs.statSync(bundleUrl);
  // V8 trusts what it is given, and dies of damaged code.
  const stampOf = (code: Buffer): string => `${bundleUrl} ${mtimeMs} ${size} ${process.version} ${crc32(code)}\n`;
  const home = process.env.ARCBROKER_HOME || `${process.env.HOME}/.arc/arcbroker`;
  const path = `${home}/compiled/${command}`;

  const kept = ignoringFaults(() => fs.readFileSync(path));
  const codeStart = (kept?.indexOf("\n") ?? 0) + 1;
  const code = kept?.subarray(codeStart);
  const cachedData = code && kept?.toString("utf8", 0, codeStart) === stampOf(code) ? code : undefined;
  const script = new Script(fs.readFileSync(bundleUrl, "latin1"), { filename: bundleUrl.href, cachedData });
  const bundle = {} as { exports: { main: typeof main } };
  script.runInThisContext()(bundle, createRequire(import.meta.url), bundleUrl.href);
  await bundle.exports.main(dropIn);

  if (process.exitCode !== 0 || script.cachedDataRejected === false || !fs.existsSync(home)) return;
  ignoringFaults(() => {
    fs.mkdirSync(`${home}/compiled`, { recursive: true, mode: 0o700 });
    const draft = `${path}.${process.pid}`;
    const compiled = script.createCachedData();
    try {
      fs.writeFileSync(draft, Buffer.concat([Buffer.from(stampOf(compiled)), compiled]), { mode: 0o600 });
      fs.renameSync(draft, path);
    } finally {
      fs.rmSync(draft, { force: true });
    }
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
