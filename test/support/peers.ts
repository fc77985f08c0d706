import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { loadConfiguration } from "../../src/broker/configuration.ts";
import { systemClock } from "../../src/model/time.ts";
import { openNetwork } from "../../src/peer/network.ts";
import { reportOn } from "../../src/peer/report.ts";
import { commandPath, eventually, freePort, runCommand } from "./programs.ts";

const OPPOSITE = { provider: "consumer", consumer: "provider", peer: "peer" };
/** Quick to reconnect, and slow to suspend on a busy machine. */
const BRISK = { heartbeat: 1, missedHeartbeats: 60, refresh: 1 };
const NO_CREDENTIALS = { X509_USER_PROXY: undefined, BEARER_TOKEN: undefined };

/** Brokers with homes of their own, by name. None runs until it is started; all are gone when the test ends. */
export async function createBrokers(t, names, { environment = {} } = {}) {
  const root = mkdtempSync(join(tmpdir(), "arcbroker-"));
  const closers = [];
  t.after(async () => {
    await Promise.all(closers.map((close) => close()));
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  });
  const brokers = {};
  for (const name of names) brokers[name] = brokerAt(join(root, name), name, await freePort(), environment, closers);
  return brokers;
}

function brokerAt(home, name, port, environment, closers) {
  mkdirSync(home);
  const env = {
    HOME: home,
    ARCBROKER_HOME: home,
    TMPDIR: home,
    PATH: process.env.PATH,
    ...NO_CREDENTIALS,
    ...environment,
  };
  const settings = { peering: { name }, peers: {}, service: { port }, tracking: { interval: 1, retryPause: 1 } };
  // A command that is starting must not find the file half written.
  function save() {
    writeFileSync(join(home, "draft"), stringify(settings));
    renameSync(join(home, "draft"), join(home, "settings.toml"));
  }
  let stop = async () => {};
  closers.push(() => stop("SIGKILL"));

  function configuration() {
    save();
    return loadConfiguration({ home, environment: env }, () => {});
  }

  const broker = {
    name,
    home,
    env,
    settings,
    url: `http://127.0.0.1:${port}`,
    /** What it has warned of. */
    log: "",
    configuration,
    stop: (signal = "SIGTERM") => stop(signal),
    run(command, ...args) {
      save();
      return runCommand(command, args, { cwd: home, env });
    },
    /** Runs `arcbroker serve` as a process. */
    async spawn() {
      save();
      const child = spawn(process.execPath, [commandPath("arcbroker"), "serve"], { env: { ...process.env, ...env } });
      const exited = once(child, "exit");
      child.stderr.on("data", (chunk) => {
        broker.log += chunk;
      });
      stop = async (signal) => void (child.kill(signal) && (await exited));
      await Promise.race([once(child.stdout, "data"), exited.then(() => Promise.reject(new Error(broker.log)))]);
    },
    /** Runs the server in this process. */
    async serve() {
      const { serve } = await import("../../src/serve/service.ts");
      const stopping = new AbortController();
      const warn = ({ message }) => {
        broker.log += `${message}\n`;
      };
      const onEvent = (event) => event.type === "warning" && warn(event.warning);
      const configured = await configuration();
      await new Promise((onListening, reject) => {
        const serving = serve(configured, { broker: { onEvent }, warn, onListening, signal: stopping.signal });
        serving.catch(reject);
        stop = () => {
          stopping.abort();
          return serving;
        };
      });
    },
    /** Its view of its peers, as a command in its home has it. */
    async network(now = systemClock) {
      const network = await openNetwork({ ...(await configuration()), now });
      closers.push(network.close);
      return network;
    },
    /** Resolves to the report on a peer, once that passes the check. */
    async sees(peer, check) {
      const network = await broker.network();
      return eventually(() => [reportOn(network.peers.get(peer), network)].find(check), { seconds: 400 });
    },
  };
  return broker;
}

/** Lists two brokers with each other. Unless `ours.role` says otherwise, the second provides for the first. */
export function link(first, second, ours = {}, theirs = {}) {
  const token = `${randomBytes(32).toString("hex")}\n`;
  const { role = "provider" } = ours;
  const list = (broker, other, fields) => {
    writeFileSync(join(broker.home, `${other.name}.token`), token, { mode: 0o600 });
    broker.settings.peers[other.name] = { url: other.url, tokenFile: `${other.name}.token`, ...BRISK, ...fields };
  };
  list(first, second, { role, ...ours });
  list(second, first, { role: OPPOSITE[role], ...theirs });
}

/** Has a broker offer local sites, given as slots by name. */
export function offerLocal({ settings }, sites) {
  settings.local = Object.fromEntries(Object.entries(sites).map(([name, slots]) => [name, { slots }]));
  settings.peering.sites = Object.keys(sites);
}
