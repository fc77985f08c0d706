import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createGridClient } from "../../src/credentials/grid-client.ts";
import { writeAdl } from "../../src/describe/adl/write.ts";
import { memoryCache } from "../../src/io/disk/cache.ts";
import { createArexSite } from "../../src/sites/arex/arex-site.ts";
import { temporaryFolder } from "./files.ts";
import { createAuthority, installAuthority, issueHost, issueUser, proxyOf } from "./pki.ts";
import { createBatch, pretendFor } from "./scripted-arex/batch.ts";
import { createRoutes } from "./scripted-arex/routes.ts";

export { pretendFor, runForReal } from "./scripted-arex/batch.ts";

const DEFAULTS = {
  /** 6 or 7. */
  version: 6,
  /** ARC 7.0 does not: a renewal erases the token. */
  renewsTokens: false,
  queue: "main",
  slots: 4,
  speed: 1,
  runtimeEnvironments: [],
  /** More elements of the GLUE2 share, such as `{ MaxWallTime: 600 }`. */
  share: {},
  /** How stale the load and the jobs' documents may get; with `Infinity`, only `publish()` renews them. */
  publishSeconds: 0,
  /** With "condor", nodes have no shared disk: see scripted-arex/condor.ts. */
  batchSystem: "slurm",
  /** How long it says that it keeps results. Only a test deletes them. */
  keptSeconds: undefined,
  /** Whether a job's streams appear in its session directory as it starts. */
  sharesSession: true,
  /** `(job, signal)` gives `{ exitCode?, failure?, files? }`: see `pretendFor` and `runForReal`. */
  run: pretendFor(0),
  /** `(job)` gives a reason to refuse it. */
  refuse: undefined,
  /** `(owner)` is false for a user whom the site does not admit. */
  admit: undefined,
  /** Hears `("start" | "end", job)`. */
  onRun: undefined,
};

const authority = createAuthority();

/**
 * A user of the scripted sites: `environment` is for our commands, `credentials` and `trust` for the library.
 * Here and below, `t` is a test, or anything else that has `after`.
 */
export function scriptedUser(t, name = "Ann Lee") {
  const folder = temporaryFolder(t);
  const user = issueUser(authority, name);
  const credentials = { proxy: proxyOf(user) };
  const environment = { X509_USER_PROXY: join(folder, "proxy"), X509_CERT_DIR: join(folder, "certificates") };
  writeFileSync(environment.X509_USER_PROXY, credentials.proxy, { mode: 0o600 });
  installAuthority(environment.X509_CERT_DIR, authority);
  return { ...user, credentials, environment, trust: { kind: "grid", directory: environment.X509_CERT_DIR } };
}

let lastAddress = 0;

/** Starts an A-REX, modelled on ARC's source, at a loopback address of its own: a site is known by its host. */
export async function startScriptedArex(t, given = {}) {
  lastAddress++;
  const options = { ...DEFAULTS, host: `127.1.${Math.floor(lastAddress / 250)}.${(lastAddress % 250) + 1}`, ...given };
  const batch = createBatch(options);
  const faults = [];
  const { pem: cert, keyPem: key } = issueHost(authority, options.host);
  // Node never accepts a chain of proxies, so the client's word is taken for who it is.
  const server = createServer({ cert, key, requestCert: true, rejectUnauthorized: false, keepAliveTimeout: 60_000 });
  let isGone = false;

  const site = {
    host: options.host,
    endpoint: "",
    /** By ID. A test may change a job, such as its `files`, `state` or `publishedState`. */
    jobs: batch.jobs,
    /** `{ started, completed }` by marker. */
    runs: batch.runs,
    delegations: new Map(),
    /** Sizes by URL. */
    cachedFiles: new Map(),
    /** Each as `POST jobs?action=new`. */
    requests: [],
    connections: 0,
    latencyMs: 0,
    clockAheadSeconds: 0,
    /** While true, the site says of every job that it does not know it. */
    deniesJobs: false,
    load: batch.load,
    /** Stops or, with `false`, resumes the starting of jobs, as other people's load would. */
    pause: batch.pause,
    hold: batch.hold,
    expireUploads: batch.expireUploads,
    publish: () => routes.publish(),
    /** Acts on the next matching requests, then closes the connection. `match` is a RegExp, or a function of the line. */
    dropReplies: (match, times = 1) => void faults.push({ match, times, drop: true }),
    /** Answers the next matching requests with this status, or `{ status, reason, body }`, without acting on them. */
    failRequests: (match, reply = 503, times = 1) =>
      void faults.push({ match, times, reply: typeof reply === "number" ? { status: reply } : reply }),
    /** Gives the reply to a request, in which `answer()` acts on it. A reply with `isCut` breaks off halfway. */
    tamper: (_line, answer) => answer(),
    /** Cuts every connection until `comeBack`. Jobs go on running. */
    vanish() {
      isGone = true;
      server.closeAllConnections();
    },
    comeBack() {
      isGone = false;
    },
    /** Our `Site` for this one. `overrides` are options of `createArexSite` and `createGridClient`. */
    connect({ credentials, trust }, overrides = {}) {
      const client = createGridClient({ credentials, trust, ...overrides });
      t.after(() => client.close());
      const cache = memoryCache();
      return createArexSite({ endpoint: site.endpoint, client, credentials, writeJobs: writeAdl, cache, ...overrides });
    },
  };
  const routes = createRoutes(site, options, batch);

  server.on("connection", (socket) => (isGone ? socket.resetAndDestroy() : site.connections++));
  server.on("request", async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body || isGone) return void request.socket.destroy();
    const { method, headers } = request;
    const { pathname: path, searchParams: query } = new URL(request.url, site.endpoint);
    const line = `${method} ${request.url.replace(/^\/arex\/rest\/1\.\d\//, "")}`;
    site.requests.push(line);
    const fault = faults.find(({ match, times }) => times > 0 && (match.test?.(line) ?? match(line)));
    if (fault) fault.times--;
    const answer = () => routes.answer({ method, path, query, headers, body, owner: ownerOf(request) });
    const reply = fault?.reply ?? site.tamper(line, answer);
    if (site.latencyMs > 0) await sleep(site.latencyMs);
    if (fault?.drop) return void request.socket.destroy();
    const length = { "content-length": Buffer.byteLength(reply.body ?? "") };
    response.writeHead(reply.status, reply.reason, { ...length, ...reply.headers });
    if (!reply.isCut) return void response.end(reply.body);
    response.write(reply.body.slice(0, reply.body.length / 2), () => request.socket.destroy());
  });

  await once(server.listen(0, options.host), "listening");
  site.endpoint = `https://${options.host}:${server.address().port}/arex`;
  t.after(() => {
    batch.stop();
    server.close().closeAllConnections();
  });
  return site;
}

/** As in A-REX, the certificate names the user if there is one, and otherwise the token does. */
function ownerOf({ socket, headers }) {
  socket.owner ??= [socket.getPeerCertificate()?.subject?.CN ?? []].flat()[0] ?? "";
  if (socket.owner) return `/O=Test/CN=${socket.owner}`;
  const claims = headers.authorization?.split(".")[1];
  return claims && JSON.parse(Buffer.from(claims, "base64url").toString()).sub;
}

export const IN_CACHE = "/var/spool/arc/cache/data/2c/d98b20bdd849242efa1f972c716c6d904f435b";

/** As ARC 7.0 words it. */
export function failureToCreate(path) {
  const cause = `Can't write to destination: File exists: Failed to create file ${path}`;
  return `Failed in data staging: Failed writing to destination: file:${path} : ${cause}`;
}
