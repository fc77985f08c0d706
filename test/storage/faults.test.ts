import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:https";
import { buffer } from "node:stream/consumers";
import { describe, test } from "node:test";
import { createAuthority, installAuthority, issueHost, tokenWith } from "../support/pki.ts";
import { shellUser } from "../support/shell-user.ts";

const authority = createAuthority();
const LARGE = randomBytes(1_000_000);
const md5Of = (content) => `md5=${createHash("md5").update(content).digest("base64")}`;

/** A plain web server, without WebDAV, that offers MD5. `intercept` returns true once it has answered. */
async function startServer(t, host, intercept = () => false) {
  const { pem: cert, keyPem: key } = issueHost(authority, host);
  const [files, tokens] = [new Map(), new Set()];
  async function answer(request, response) {
    tokens.add(request.headers.authorization);
    if (intercept(request, response)) return;
    const { method, url } = request;
    if (request.headers.expect) response.writeContinue();
    if (method === "PUT") files.set(url, await buffer(request));
    if (method === "DELETE") files.delete(url);
    if (method === "PUT" || method === "DELETE") return response.writeHead(204).end();
    if (method === "PROPFIND") return response.writeHead(405).end();
    const content = files.get(url);
    if (!content) return response.writeHead(404).end();
    response.writeHead(200, { "content-length": content.length, digest: md5Of(content) }).end(content);
  }
  const server = createServer({ cert, key }, answer).on("checkContinue", answer);
  await once(server.listen(0, host), "listening");
  t.after(() => server.close().closeAllConnections());
  return { files, tokens, url: `https://${host}:${server.address().port}` };
}

function userWith(t, claims = {}) {
  const user = shellUser(t, { files: { large: LARGE }, environment: { BEARER_TOKEN: tokenWith(claims) } });
  Object.assign(user.env, { X509_CERT_DIR: user.path("authorities"), X509_USER_PROXY: user.path("none") });
  installAuthority(user.env.X509_CERT_DIR, authority);
  return { ...user, cp: (...args) => user.run("arcbroker", "cp", ...args) };
}

describe("storage that misbehaves", { concurrency: true }, () => {
  test("a door's redirect is followed both ways, and only a pool that the token names gets it", async (t) => {
    const pool = await startServer(t, "127.0.0.2");
    const door = await startServer(t, "127.0.0.1", ({ url }, response) =>
      response.writeHead(307, { location: pool.url + url }).end(),
    );
    const user = userWith(t);
    assert.equal((await user.cp("large", `${door.url}/f`)).stderr, "");
    assert.equal((await user.cp(`${door.url}/f`, "back")).stderr, "");
    assert.ok(readFileSync(user.path("back")).equals(LARGE));
    assert.deepEqual([[...door.tokens], [...pool.tokens]], [[`Bearer ${user.env.BEARER_TOKEN}`], [undefined]]);

    const trusting = userWith(t, { aud: [door.url, pool.url] });
    await trusting.cp(`${door.url}/f`, "back");
    assert.ok(pool.tokens.has(`Bearer ${trusting.env.BEARER_TOKEN}`));
  });

  test("a download that breaks off is tried again, and one that is always wrong leaves nothing", async (t) => {
    let breaks = 1;
    const server = await startServer(t, "127.0.0.1", ({ method, url }, response) => {
      if (method !== "GET" || (url === "/flaky" && breaks-- <= 0)) return false;
      response.writeHead(200, { "content-length": LARGE.length, digest: md5Of("other") });
      if (url === "/wrong") return response.end(LARGE);
      response.write(LARGE.subarray(0, 1000), () => response.destroy());
      return true;
    });
    for (const name of ["flaky", "short", "wrong"]) server.files.set(`/${name}`, LARGE);
    const user = userWith(t);
    const urls = [...server.files.keys()].map((path) => server.url + path);
    const { files, bytes, failures } = await user.json("arcbroker", "cp", ...urls, "back/");
    assert.deepEqual([files, bytes, readdirSync(user.path("back"))], [1, LARGE.length, ["flaky"]]);
    const messages = failures.map(({ message }) => message).sort();
    assert.match(messages.join("\n"), /broke off.*\n.*\/wrong has the md5 \w+, but what was copied has/);
  });

  test("an upload that a server stores short is reported and deleted, and a refused one deletes nothing", async (t) => {
    const server = await startServer(t, "127.0.0.1", ({ method, url }, response) => {
      if (method === "HEAD" && url === "/lossy" && server.files.has(url)) server.files.set(url, Buffer.alloc(0));
      return method === "PUT" && url === "/kept" && response.writeHead(403).end();
    });
    server.files.set("/kept", Buffer.from("old"));
    const user = userWith(t);
    assert.match((await user.cp("large", `${server.url}/lossy`)).stderr, /has 0 bytes, but 1000000 were copied/);
    assert.match((await user.cp("-f", "large", `${server.url}/kept`)).stderr, /answered 403/);
    assert.deepEqual([...server.files.keys()], ["/kept"]);
  });

  test("endless redirects, a dangling link and slips of the hand are refused", async (t) => {
    const { url } = await startServer(t, "127.0.0.1", (request, response) =>
      request.url === "/loop" ? response.writeHead(302, { location: "/loop" }).end() : false,
    );
    const user = userWith(t);
    symlinkSync("nowhere", user.path("dangling"));
    const refusals = [
      [["cp", `${url}/loop`, "x"], /redirected more than 10 times/],
      [["cp", "dangling", `${url}/x`], /dangling does not exist/],
      [["cp", "authorities", `${url}/x`], /is a folder; copy it with -r/],
      [["cp", "large", "other"], /at least one is a URL/],
      [["rm", "large"], /large is no URL of storage/],
      [["rm", "-r", `${url}/a/..`], /is a server's root/],
      [["ls", "gsiftp://127.0.0.1/a"], /not by gsiftp; use ARC's arcls/],
    ];
    for (const [args, message] of refusals) {
      const { status, stderr } = await user.run("arcbroker", ...args);
      assert.equal(status, 1);
      assert.match(stderr, message);
    }
  });
});

/** Refuses what StoRM WebDAV's WlcgStructuredPathAuthorizationPdp does, to a token with this scope alone. */
function startStorm(t, scope, intercept = () => false) {
  const allowed = { "storage.create": ["HEAD", "PUT", "MKCOL"], "storage.read": ["HEAD", "GET"] }[scope];
  const starting = startServer(t, "127.0.0.1", (request, response) => {
    if (!allowed.includes(request.method)) return response.writeHead(403).end();
    if (request.url === "/dir") return response.writeHead(200, { "content-type": "text/html" }).end();
    return intercept(request, response);
  });
  return starting.then((server) => ({ ...server, user: userWith(t, { scope: `openid ${scope}:/` }) }));
}

describe("storage as dCache and StoRM are", { concurrency: 2 }, () => {
  test("a limit on the rate is waited out as told, for every kind of request", async (t) => {
    const [refusedAt, waits] = [new Map(), []];
    const server = await startServer(t, "127.0.0.1", ({ method }, response) => {
      if (refusedAt.has(method)) return void waits.push(performance.now() - refusedAt.get(method));
      refusedAt.set(method, performance.now());
      return response.writeHead(429, { "retry-after": "1" }).end("Server is busy. Please try again later.");
    });
    const user = userWith(t);
    assert.equal((await user.cp("large", `${server.url}/f`)).stderr, "");
    assert.equal((await user.cp(`${server.url}/f`, "back")).stderr, "");
    assert.ok(readFileSync(user.path("back")).equals(LARGE));
    assert.deepEqual([refusedAt.size, waits.filter((ms) => ms < 990)], [4, []]);
  });

  test("storage.create alone uploads, leaves no part, and is named where it is not enough", async (t) => {
    const { url, files, user } = await startStorm(t, "storage.create");
    assert.equal((await user.cp("large", `${url}/dir/`)).stderr, "");
    assert.deepEqual([[...files.keys()], files.get("/dir/large").equals(LARGE)], [["/dir/large"], true]);
    assert.match((await user.cp("large", `${url}/dir/`)).stderr, /exists already/);
    assert.match(
      (await user.run("arcbroker", "rm", `${url}/dir/large`)).stderr,
      /403.*takes storage.modify .* has storage.create:\//,
    );
    assert.match((await user.cp(`${url}/dir/large`, "back")).stderr, /403.*takes storage.read/);
  });

  test("an upload that is wrong, and cannot be deleted, is named", async (t) => {
    const storm = await startStorm(
      t,
      "storage.create",
      ({ method, url }, response) =>
        method === "HEAD" && storm.files.has(url) && response.writeHead(200, { "content-length": 5 }).end(),
    );
    assert.match(
      (await storm.user.cp("large", `${storm.url}/f`)).stderr,
      /has 5 bytes.*\/f is left, and may be incomplete/,
    );
  });

  test("a file that may be read but not listed is downloaded, and a folder's page is not", async (t) => {
    const { url, files, user } = await startStorm(t, "storage.read");
    files.set("/f", LARGE);
    assert.equal((await user.cp(`${url}/f`, "back")).stderr, "");
    assert.ok(readFileSync(user.path("back")).equals(LARGE));
    assert.match((await user.cp(`${url}/dir`, "page")).stderr, /is a folder/);
  });

  test("an empty answer is no file, and a token that it quotes is not shown", async (t) => {
    const server = await startServer(
      t,
      "127.0.0.1",
      ({ method, url, headers }, response) =>
        method === "GET" && response.writeHead(Number(url.slice(1)), `for ${headers.authorization}`).end(),
    );
    const user = userWith(t);
    user.env.BEARER_TOKEN = "opaque-token";
    for (const [status, message] of [
      [202, /202 for Bearer \[hidden\]/],
      [204, /1000000 bytes, but 0/],
    ]) {
      server.files.set(`/${status}`, LARGE);
      const { stderr, status: exitCode } = await user.cp(`${server.url}/${status}`, "back");
      assert.deepEqual([exitCode, readdirSync(user.home).includes("back")], [1, false]);
      assert.match(stderr, message);
    }
  });

  test("a listing that is cut short or holds a refusal says so", async (t) => {
    const entry = (href, inner) => `<response><href>${href}</href>${inner}</response>`;
    const folder =
      "<propstat><prop><resourcetype><collection/></resourcetype></prop><status>HTTP/1.1 200 OK</status></propstat>";
    const faults = {
      "/cut/": entry("/cut/", "<status>HTTP/1.1 507 Insufficient Storage</status>"),
      "/closed/": entry("/closed/x", "<propstat><prop/><status>HTTP/1.1 403 Forbidden</status></propstat>"),
    };
    const server = await startServer(t, "127.0.0.1", ({ url }, response) =>
      response.writeHead(207).end(`<multistatus xmlns="DAV:">${entry(url, folder)}${faults[url] ?? ""}</multistatus>`),
    );
    const user = userWith(t);
    assert.match((await user.run("arcbroker", "ls", `${server.url}/cut`)).stderr, /507 Insufficient Storage/);
    assert.match((await user.cp("-r", `${server.url}/closed`, ".")).stderr, /for \/closed\/x, answered 403 Forbidden/);
  });
});
