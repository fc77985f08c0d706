// A small portal on the arcbroker library: each user pastes a text, and a site sorts its lines.
//
// It has no accounts. At start it prints a secret link for each --user, and whoever opens that link is that user.
// It speaks plain HTTP, so it listens on loopback only. A real portal puts its own sign-in and TLS in place of
// sign-in.js; its calls to the broker stay as they are in app.js.
import { once } from "node:events";
import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { serve } from "@hono/node-server";
import { createBroker } from "arcbroker";
import { createApp } from "./app.js";
import { createSignIn } from "./sign-in.js";

const USAGE = `usage: node portal.js --site SITE... --user NAME[=PROXY_FILE]... [--port N] [--home FOLDER]

Jobs go only to the sites named. To run them on this machine:
  node portal.js --site local:here --user ann --user bob`;

function refuse(error) {
  console.error(`The portal cannot start: ${error.message}`);
  process.exit(1);
}

const { values: options } = parseArgs({
  options: {
    site: { type: "string", multiple: true },
    user: { type: "string", multiple: true },
    port: { type: "string", default: "8080" },
    home: { type: "string", default: "portal-state" },
    help: { type: "boolean" },
  },
});
if (options.help || !options.site || !options.user) {
  console.error(USAGE);
  process.exit(options.help ? 0 : 2);
}

const proxyFiles = new Map(options.user.map((user) => user.split(/=(.*)/, 2)));

/** Read at each use, so that a renewed proxy counts at once. The agent leaves alone an owner who gets nothing. */
async function credentialsOf(owner) {
  if (!proxyFiles.has(owner)) return undefined;
  const file = proxyFiles.get(owner);
  return file ? { proxy: await readFile(file, "utf8") } : {};
}

// A missing file should stop the portal now, and not a user's first job.
await Promise.all([...proxyFiles.keys()].map(credentialsOf)).catch(refuse);
await mkdir(options.home, { recursive: true, mode: 0o700 }).catch(refuse);

const broker = await createBroker({
  home: options.home,
  credentialsOf,
  onEvent: (event) => event.type === "warning" && console.warn(event.warning.message),
}).catch(refuse);
const signIn = await createSignIn([...proxyFiles.keys()], join(options.home, "sign-in.key"));
const app = createApp({ broker, signIn, sites: options.site });
const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(options.port) });
await once(server, "listening").catch(refuse);
for (const [user, path] of signIn.links) console.log(`${user}: http://127.0.0.1:${server.address().port}${path}`);

const stop = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stop.abort());
await broker.runAgent({ intervalSeconds: 2, signal: stop.signal });
server.close().closeAllConnections();
await broker.close();
