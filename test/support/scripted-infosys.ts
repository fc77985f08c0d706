import { spawn } from "node:child_process";
import { createSocket } from "node:dgram";
import dns from "node:dns";
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

// Information services for faults and scale. Each lives on loopback until `t` ends, and lists its `requests`.

async function listen(t, server, host) {
  const sockets = new Set();
  server.on("connection", (socket) =>
    sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket))),
  );
  await once(server.listen(0, host), "listening");
  t.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { port: server.address().port, sockets };
}

/** `answer(request)` gives the body or a status, or a promise of one, which need never resolve. */
export async function startRestInfo(t, answer, { host = "127.0.0.1", latencyMs = 0 } = {}) {
  const requests = [];
  const server = createHttpServer(async (request, response) => {
    requests.push(request.url);
    // One round trip to connect, and one to ask.
    await sleep(2 * latencyMs);
    const body = await answer(request);
    if (typeof body === "number") response.writeHead(body).end();
    else response.writeHead(200, { "content-length": Buffer.byteLength(body) }).end(body);
  });
  const { port, sockets } = await listen(t, server, host);
  return { url: `http://${host}:${port}/arex`, requests, sockets };
}

export const NEVER = new Promise(() => {});

function encode(tag, ...parts) {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const length = Buffer.from([0x84, 0, 0, 0, 0]);
  length.writeUInt32BE(content.length, 1);
  return Buffer.concat([Buffer.from([tag]), content.length < 128 ? Buffer.from([content.length]) : length, content]);
}

/** The BER elements that follow one another in `bytes`. */
function decode(bytes) {
  const elements = [];
  for (let offset = 0; offset < bytes.length; ) {
    const extra = bytes[offset + 1] > 127 ? bytes[offset + 1] - 128 : 0;
    const start = offset + 2 + extra;
    const end = start + (extra ? bytes.readUIntBE(offset + 2, extra) : bytes[offset + 1]);
    elements.push({ tag: bytes[offset], content: bytes.subarray(start, end) });
    offset = end;
  }
  return elements;
}

const LDAP = { bind: 0x60, bindResult: 0x61, search: 0x63, entry: 0x64, searchResult: 0x65 };
const ldapResult = (tag, code) => encode(tag, encode(0x0a, [code]), encode(4), encode(4));

function ldapEntry({ dn, attributes }) {
  const names = [...new Set(attributes.map(([name]) => name))];
  const valuesOf = (wanted) => attributes.filter(([name]) => name === wanted).map(([, value]) => encode(4, value));
  const encoded = names.map((name) => encode(0x30, encode(4, name), encode(0x31, ...valuesOf(name))));
  return encode(LDAP.entry, encode(4, dn), encode(0x30, ...encoded));
}

/** `answer({base, scope, timeLimit})` gives `{entries, code}`, or raw bytes to end with. Filters are ignored. */
export async function startLdap(t, answer, { host = "127.0.0.1", latencyMs = 0 } = {}) {
  const requests = [];
  async function respond(socket, [id, { tag, content }]) {
    const message = (operation) => encode(0x30, encode(2, id.content), operation);
    await sleep(latencyMs);
    if (tag === LDAP.bind) socket.write(message(ldapResult(LDAP.bindResult, 0)));
    if (tag !== LDAP.search) return;
    const [base, scope, , , timeLimit] = decode(content).map((element) => element.content);
    requests.push({ base: base.toString(), scope: scope[0], timeLimit: timeLimit[0] });
    const reply = await answer(requests.at(-1));
    if (Buffer.isBuffer(reply)) return socket.end(reply);
    const operations = [...(reply.entries ?? []).map(ldapEntry), ldapResult(LDAP.searchResult, reply.code ?? 0)];
    socket.write(Buffer.concat(operations.map(message)));
  }
  const server = createServer((socket) => {
    const connected = sleep(latencyMs);
    socket.on("data", async (bytes) => {
      await connected;
      for (const { content } of decode(bytes)) await respond(socket, decode(content));
    });
  });
  const { port, sockets } = await listen(t, server, host);
  return { url: `ldap://${host}:${port}`, port, requests, sockets };
}

/** Serves TXT `records` (texts by name) and, until `t` ends, is this process's DNS server. `null` is never answered. */
export async function startDns(t, records) {
  const requests = [];
  const server = createSocket("udp4").on("message", (query, { port, address }) => {
    const labels = [];
    let end = 12;
    for (; query[end] > 0; end += query[end] + 1) labels.push(query.toString("latin1", end + 1, end + 1 + query[end]));
    const name = labels.join(".").toLowerCase();
    requests.push(name);
    if (records[name] === null) return;
    const answers = (records[name] ?? []).map((text) => {
      const data = text.match(/.{1,255}/g).flatMap((part) => [part.length, ...Buffer.from(part)]);
      return Buffer.from([0xc0, 12, 0, 16, 0, 1, 0, 0, 0, 0, data.length >> 8, data.length & 255, ...data]);
    });
    const header = [query[0], query[1], 0x81, records[name] ? 0x80 : 0x83, 0, 1, 0, answers.length, 0, 0, 0, 0];
    server.send(Buffer.concat([Buffer.from(header), query.subarray(12, end + 5), ...answers]), port, address);
  });
  await once(server.bind(0, "127.0.0.1"), "listening");
  const before = dns.getServers();
  dns.setServers([`127.0.0.1:${server.address().port}`]);
  t.after(() => {
    dns.setServers(before);
    server.close();
  });
  return { requests };
}

/** A port that accepts connections and never says a word. */
export async function startSilentPort(t) {
  return (await listen(t, createServer(), "127.0.0.1")).port;
}

/** A port that drops packets as a firewall does: its owner never accepts, and its backlog is full. */
export async function startFilteredPort(t) {
  const script = `const server = net.createServer().listen({ host: "127.0.0.1", port: 0, backlog: 1 }, () => {
    fs.writeSync(1, String(server.address().port));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600000);
    process.exit();
  })`;
  const owner = spawn(process.execPath, ["-e", script], { stdio: ["ignore", "pipe", "inherit"] });
  const port = Number(await once(owner.stdout, "data"));
  const backlog = [1, 2].map(() => connect(port, "127.0.0.1").on("error", () => {}));
  t.after(() => {
    for (const socket of backlog) socket.destroy();
    owner.kill("SIGKILL");
  });
  await Promise.all(backlog.map((socket) => once(socket, "connect")));
  return port;
}
