import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { stringify } from "smol-toml";
import { systemClock } from "../../src/model/time.ts";
import { openTokens } from "../../src/serve/accounts/tokens.ts";
import { commandPath, eventually } from "./programs.ts";

/** Settings under which users' jobs run on this machine. */
export const LOCAL_SITE = { local: { here: { default: true, slots: 4 } }, service: { allowLocalSites: true } };

/**
 * Runs the built `arcbroker serve` on loopback, in a home of its own that holds `files` and `settings` (written like
 * settings.toml). `t` is a test, or anything else that has `after`. Users named in `users` have tokens from the start.
 */
export async function startService(t, { settings = {}, files = {}, environment = {}, users = [], node = [] } = {}) {
  const home = mkdtempSync(join(tmpdir(), "arcbroker-"));
  const tracking = { interval: 0.2, waitInterval: 0.1, ...settings.tracking };
  const all = { "settings.toml": stringify({ owner: "operator", ...settings, tracking }), ...files };
  for (const [name, content] of Object.entries(all)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), content, { mode: 0o600 });
  }
  const tokens = openTokens(home, systemClock);

  const service = {
    home,
    url: "",
    env: { PATH: process.env.PATH, HOME: home, TMPDIR: home, ARCBROKER_HOME: home, ...environment },
    child: undefined,
    /** All that it has written to standard error. */
    log: "",
    tokens,
    users: {},
    /** Issues a token, and gives a client that sends it. */
    async user(owner, role = "user") {
      const { token, id } = await tokens.issue({ owner, role });
      return { owner, id, ...clientOf(service, token) };
    },
    /** Starts it again after `stop`, on the same port. */
    async start() {
      const port = service.url ? new URL(service.url).port : String(settings.service?.port ?? 0);
      const args = [...node, commandPath("arcbroker"), "serve", "--port", port];
      const child = spawn(process.execPath, args, { cwd: home, env: service.env });
      service.child = child;
      child.stderr.on("data", (chunk) => {
        service.log += chunk;
      });
      const [line] = await Promise.race([once(createInterface(child.stdout), "line"), once(child, "close")]);
      if (typeof line !== "string") throw new Error(`the service did not start: ${service.log}`);
      service.url = line.replace("Listening on ", "");
    },
    /** Resolves to the exit code. */
    async stop(signal = "SIGTERM") {
      const { child } = service;
      if (child.kill(signal)) await once(child, "close");
      return child.exitCode;
    },
  };
  t.after(async () => {
    await service.stop("SIGKILL");
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  });
  for (const name of users) service.users[name] = await service.user(name);
  await service.start();
  return service;
}

/** Paths are under /v1. `get`, `post` and `put` give `{ status, ...body }`; `fetch` gives the response. */
export function clientOf(service, token) {
  const send = (path, { headers, ...init } = {}) =>
    fetch(`${service.url}/v1${path}`, { ...init, headers: { authorization: `Bearer ${token}`, ...headers } });
  const json = (method) => async (path, body, headers) => {
    const init = { method, body: JSON.stringify(body), headers: { "content-type": "application/json", ...headers } };
    const response = await send(path, init);
    return { status: response.status, ...(await response.json()) };
  };
  return { token, fetch: send, get: json("GET"), post: json("POST"), put: json("PUT"), delete: json("DELETE") };
}

/** Opens a user's event stream. `ended` resolves if the service ends it in good order. */
export async function eventsOf(user) {
  const input = Readable.fromWeb((await user.fetch("/events")).body);
  const seen = [];
  const lines = createInterface({ input }).on("line", (line) => {
    if (line.startsWith("data: ")) seen.push(JSON.parse(line.slice("data: ".length)));
  });
  const ended = once(lines, "close");
  // A stream that is still open when its test ends is cut off, and nobody asks after it.
  ended.catch(() => {});
  return { seen, ended, until: (isAwaited) => eventually(() => seen.some(isAwaited)), close: () => input.destroy() };
}
