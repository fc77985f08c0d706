import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { commandPath } from "./programs.ts";

/** Runs `arcbroker login` for a shell user. `approve` gets the code that it shows. */
export async function logIn({ home, env }, args, approve) {
  const options = { cwd: home, env: { ...process.env, ...env } };
  const child = spawn(process.execPath, [commandPath("arcbroker"), "login", ...args], options);
  const ending = Promise.all([text(child.stdout), once(child, "close")]);
  let stderr = "";
  for await (const chunk of child.stderr) {
    stderr += chunk;
    const code = /the code (\S+)/.exec(chunk)?.[1];
    if (code) await approve(code);
  }
  const [stdout, [status]] = await ending;
  return { stdout, stderr, status };
}
