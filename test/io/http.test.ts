import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createSocketServer } from "node:net";
import { test } from "node:test";
import { createGridClient } from "../../src/credentials/grid-client.ts";
import { createHttpClient } from "../../src/io/net/http.ts";
import { freePort } from "../support/programs.ts";

async function serve(t, handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { server, url: `http://127.0.0.1:${server.address().port}/` };
}

test("only a POST that may have arrived has an unknown outcome", async (t) => {
  const { url } = await serve(t, ({ socket }) => socket.destroy());
  const client = createHttpClient();
  await assert.rejects(client.request(url, { method: "POST", body: "x" }), { code: "outcome-unknown" });
  await assert.rejects(client.request(url, { method: "POST", repeatable: true }), { code: "unreachable" });
  await assert.rejects(client.request(url), { code: "unreachable" });
  const closed = `http://127.0.0.1:${await freePort()}/`;
  await assert.rejects(client.request(closed, { method: "POST" }), { code: "unreachable", message: /ECONNREFUSED/ });
});

test("a reply that is cut short, falls silent or is too large is an error", async (t) => {
  const { url } = await serve(t, ({ url: path, socket }, response) => {
    response.writeHead(200, { "content-length": 100 }).write("0123456789", () => path === "/cut" && socket.destroy());
  });
  const client = createHttpClient();
  const read = async (path, maxBytes, request) => (await client.request(url + path, request)).text(maxBytes);
  await assert.rejects(read("cut", 100, { method: "POST" }), { code: "outcome-unknown" });
  await assert.rejects(read("slow", 100, { timeoutSeconds: 0.2 }), { code: "unreachable", message: /was silent/ });
  await assert.rejects(read("slow", 5), { code: "limit-exceeded" });
});

test("requests in a row share one connection, and a dropped stream frees its own", async (t) => {
  const { server, url } = await serve(t, ({ url: path }, response) =>
    path === "/" ? response.end("a") : response.write("b"),
  );
  let connections = 0;
  server.on("connection", () => connections++);
  const client = createHttpClient();
  await (await client.request(url, { method: "HEAD", keepsConnection: true })).discard();
  for (let index = 0; index < 5; index++) assert.equal(await (await client.request(url)).text(10), "a");
  assert.equal(connections, 1);

  const single = createHttpClient({ connections: 1 });
  (await single.request(`${url}endless`)).stream().destroy();
  const begun = (await single.request(`${url}endless`)).stream();
  await once(begun, "data");
  begun.destroy();
  assert.equal(await (await single.request(url)).text(10), "a");
});

test("a signal ends a request to a host that never completes the handshake", async (t) => {
  const controller = new AbortController();
  const server = createSocketServer((socket) => {
    t.after(() => socket.destroy());
    controller.abort(new Error("enough"));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const request = createHttpClient({ timeoutSeconds: 600 }).request(`https://127.0.0.1:${server.address().port}/`, {
    signal: controller.signal,
  });
  await assert.rejects(request, { message: "enough" });
});

test("a garbled handshake is tried once more", async (t) => {
  const helloDone = Buffer.from("16030300040e000000", "hex");
  let connections = 0;
  const server = createSocketServer((socket) => {
    connections++;
    socket.on("error", () => {}).once("data", () => socket.end(helloDone));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const asking = createHttpClient().request(`https://127.0.0.1:${server.address().port}/`);
  await assert.rejects(asking, { code: "unreachable", message: /unexpected message/ });
  assert.equal(connections, 2);
});

test("a token never travels over plain HTTP", async (t) => {
  const { url } = await serve(t, ({ headers }, response) => response.end(headers.authorization ?? "none"));
  const client = createGridClient({ credentials: { token: "secret" }, trust: { kind: "system" } });
  assert.equal(await (await client.request(url)).text(100), "none");
});
