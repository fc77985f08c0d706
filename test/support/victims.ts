import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { commandPath } from "./programs.ts";

/** Starts one of a `shellUser`'s commands, to be killed as by `kill -9`. `ended` gives how it ended, and what it said. */
export function startVictim(t, user, name, ...args) {
  const child = spawn(process.execPath, [commandPath(name), ...args], {
    cwd: user.home,
    env: { ...process.env, ...user.env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const ended = Promise.all([once(child, "exit"), text(child.stderr)]).then(([[status, signal], stderr]) => ({
    status,
    signal,
    stderr,
  }));
  const kill = () => child.kill("SIGKILL");
  const interrupt = () => child.kill("SIGINT");
  t.after(kill);
  const lines = createInterface(child.stdout);
  /** Resolves once it has printed so many more lines, or has ended. */
  const printed = (count) => {
    let seen = 0;
    return Promise.race([ended, new Promise((resolve) => lines.on("line", () => ++seen === count && resolve()))]);
  };
  return { kill, interrupt, freeze: () => child.kill("SIGSTOP"), thaw: () => child.kill("SIGCONT"), ended, printed };
}
