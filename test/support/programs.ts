import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { ROOT } from "./files.ts";

/** Test options that skip, with a notice, where a program is not installed. */
export function needsPrograms(...programs) {
  const missing = programs.filter((program) => spawnSync("sh", ["-c", 'command -v "$0"', program]).status !== 0);
  return { skip: missing.length > 0 && `needs ${missing.join(", ")}` };
}

/** Runs a program to its end. `env` adds to the environment. */
export async function run(program, args, { env = {}, input = "", ...options } = {}) {
  const child = spawn(program, args, { ...options, env: { ...process.env, ...env } });
  // A program may exit without reading its input.
  child.stdin.on("error", () => {}).end(input);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { stdout, stderr, status };
}

export function commandPath(name) {
  return join(ROOT, "dist", `${name}.js`);
}

/** Runs one of our built commands. */
export function runCommand(name, args, options) {
  return run(process.execPath, [commandPath(name), ...args], options);
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Polls until `check` gives something true, and returns that. The limit only keeps a broken test from hanging. */
export async function eventually(check, { seconds = 120, everyMs = 100 } = {}) {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    const result = await check();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`still false after ${seconds} s: ${check}`);
    await sleep(everyMs);
  }
}
