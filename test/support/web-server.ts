import { once } from "node:events";
import { createServer } from "node:http";

/** Serves `handle` on loopback until the test ends, and gives the origin. */
export async function serveOnLoopback(t, handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
