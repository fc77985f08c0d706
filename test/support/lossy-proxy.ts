import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { buffer } from "node:stream/consumers";
import { createGridClient } from "../../src/credentials/grid-client.ts";
import { issueHost } from "./pki.ts";

/**
 * Stands at `host`, a loopback address, in front of a real site of the test grid. It passes every request on as the
 * grid's user, and then drops the reply if `drops(line)` says so. Gives the endpoint to use in place of the site's.
 */
export async function startLossyProxy(t, { site, host, authority, drops }) {
  const credentials = { proxy: readFileSync(process.env.X509_USER_PROXY, "utf8") };
  const upstream = createGridClient({ credentials, trust: { kind: "grid", directory: process.env.X509_CERT_DIR } });
  const { pem: cert, keyPem: key } = issueHost(authority, host);
  const server = createServer({ cert, key }, async (request, response) => {
    try {
      const {
        method,
        url,
        headers: { host: _, connection, ...headers },
      } = request;
      const sent = await buffer(request);
      const reply = await upstream.request(`https://${site}${url}`, {
        method,
        headers,
        body: method === "GET" || method === "HEAD" ? undefined : sent,
      });
      const body = await reply.bytes(2 ** 26);
      if (drops(`${method} ${url}`)) return void request.socket.destroy();
      const own = url.includes("/info")
        ? String(body).replaceAll(`${site}:443`, request.headers.host).replaceAll(site, host)
        : body;
      response.writeHead(reply.status, reply.reason).end(own);
    } catch {
      request.socket.destroy();
    }
  });
  await once(server.listen(0, host), "listening");
  t.after(() => {
    server.close().closeAllConnections();
    return upstream.close();
  });
  return `https://${host}:${server.address().port}/arex`;
}
