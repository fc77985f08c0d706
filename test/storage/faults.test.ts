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
