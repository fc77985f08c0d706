import { once } from "node:events";
import { connect, createServer } from "node:net";

/** Passes connections on to a port on loopback, and counts the bytes that go there. */
export async function countingRelay(t, port) {
  let bytes = 0;
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    near.on("data", (chunk) => {
      bytes += chunk.length;
    });
    for (const [from, to] of [
      [near, far],
      [far, near],
    ])
      from
        .unref()
        .on("error", () => to.destroy())
        .pipe(to);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return { port: server.address().port, sentBytes: () => bytes };
}
