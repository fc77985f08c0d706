import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { routesOf } from "../../src/predict/platform.ts";
import { replay } from "../../src/predict/replay/replay.ts";
import { machines, parse, platformOf, traceText } from "./support.ts";

// One second of latency and 1 MB/s make the right answers easy to see. The sizes allow for MPI's 16-byte envelope.
const SLOW = { latencyMs: 1000, bandwidthMBps: 1 };
const MEGABYTE = 999_984;
const SECOND = "compute 1e9";

/** `hosts` holds each rank's machine, counted from 0. */
function run(ranks, hosts = [...ranks.keys()], document = machines([4, 4, 4, 4], () => SLOW)) {
  const platform = platformOf(document);
  const placement = hosts.map((index) => platform.hosts[index]);
  return replay(parse(traceText(...ranks)), placement, { routes: routesOf(platform), flopsPerSecond: 1e9 });
}

function assertSeconds({ runSeconds }, expected) {
  assert.ok(Math.abs(runSeconds - expected) < 0.002, `${runSeconds} s is not ${expected} s`);
}

test("computing follows the host's speed, and sleeping does not", () => {
  const result = run([`${SECOND}; sleep 2`], [0], { hosts: [{ name: "fast", cores: 1, speed: 4 }] });
  assert.deepEqual(result, { runSeconds: 2.25, computeSeconds: 2.25, rankWaitSeconds: 0 });
});

test("a message costs the latency and its size over the bandwidth", () => {
  assertSeconds(run([`send 1 0 ${MEGABYTE}`, `recv 0 0 ${MEGABYTE}`]), 2);
  assertSeconds(run(["send 1 0 125000 0", "recv 0 0 125000 0"]), 2);
});

test("a small message travels before its receive is posted, and a large or synchronous one after", () => {
  const late = "compute 5e9; recv 0 0 1";
  assertSeconds(run(["send 1 0 65535", late]), 5);
  assertSeconds(run(["send 1 0 65536", late]), 6.0656);
  assertSeconds(run(["Ssend 1 0 1", late]), 6);
  assertSeconds(run([`bsend 1 0 ${MEGABYTE}`, late]), 5);
});

test("a non-blocking message overlaps with computing", () => {
  const result = run([`isend 1 0 ${MEGABYTE}; compute 3e9; wait 0 1 0`, "irecv 0 0 1; compute 3e9; waitall 1"]);
  assert.deepEqual(result, { runSeconds: 3, computeSeconds: 3, rankWaitSeconds: 0 });
});

test("messages share a link's direction, but not with the other direction or other links", () => {
  const send = (to) => `send ${to} 0 ${MEGABYTE}`;
  const receive = (from) => `recv ${from} 0 1`;
  assertSeconds(run([send(2), send(3), receive(0), receive(1)], [0, 0, 1, 1]), 3);
  assertSeconds(run([send(2), receive(3), receive(0), send(1)], [0, 0, 1, 1]), 2);
  assertSeconds(run([send(2), send(3), receive(0), receive(1)], [0, 0, 1, 2]), 2);
});

test("a message that joins late slows the first only from then on", () => {
  const ranks = [`send 2 0 ${MEGABYTE}; compute 9e9`, `compute 5e8; send 3 0 ${MEGABYTE}`, "recv 0 0 1", "recv 1 0 1"];
  assertSeconds(run(ranks, [0, 0, 1, 1]), 2.5 + 9);
});

test("congestion divides a shared link's bandwidth", () => {
  const ranks = [`send 1 0 ${MEGABYTE}`, "recv 0 0 1"];
  assertSeconds(
    run(
      ranks,
      [0, 1],
      machines([1, 1], () => ({ ...SLOW, congestion: 3 })),
    ),
    4,
  );
  assertSeconds(
    run(
      ranks,
      [0, 1],
      machines([1, 1], () => ({ ...SLOW, shared: true })),
    ),
    3,
  );
});

test("a cluster's internal network is used between its nodes only", () => {
  const cluster = { hosts: [{ name: "c", nodes: 2, coresPerNode: 2, cores: 4, ...SLOW }] };
  assertSeconds(run([`send 1 0 ${MEGABYTE}`, "recv 0 0 1", ""], [0, 0, 0], cluster), 0);
  assertSeconds(run([`send 2 0 ${MEGABYTE}`, "", "recv 0 0 1"], [0, 0, 0], cluster), 2);
});

test("messages are matched by tag, whatever their order", () => {
  assertSeconds(run(["send 1 7 1; compute 3e9; send 1 8 1", `recv 0 8 1; ${SECOND}; recv 0 7 1`]), 5);
});

test("a wildcard receive takes the message that comes first", () => {
  const master = "recv -333 -444 1; send 2 1 1; recv -333 -444 1";
  assertSeconds(run([master, "compute 9e9; send 0 5 1", "send 0 6 1; recv 0 1 1; compute 9e9"]), 11);
});

test("an irecv from the unnamed peer is a wildcard only if a message is left for it", () => {
  assertSeconds(run(["irecv -333 1 1; isend -333 1 1; waitall 2", ""]), 0);
  assertSeconds(run(["irecv -333 1 1; irecv -333 2 1; waitall 2", "send 0 2 1"]), 1);
  assert.throws(() => run(["irecv -333 1 1; irecv -333 1 1; waitall 2", "send 0 1 1"]), /rank 0, line 2: cannot tell/);
});

test("waitAny ends with the first request to complete", () => {
  const ranks = [
    "irecv 1 0 1; irecv 2 0 1; waitAny 2; compute 9e9; waitAny 2",
    "compute 5e9; send 0 0 1",
    "send 0 0 1",
  ];
  assertSeconds(run(ranks), 10);
});

test("only the last of a request's tests waits for it, and none if a wait follows", () => {
  const sender = "compute 4e9; send 0 0 1";
  assertSeconds(run([`irecv 1 0 1; test 1 0 0; ${SECOND}; test 1 0 0; ${SECOND}`, sender]), 6);
  assertSeconds(run([`irecv 1 0 1; test 1 0 0; ${SECOND}; wait 1 0 0`, sender]), 5);
  assertSeconds(run([`irecv 1 0 1; testall; ${SECOND}; testall; ${SECOND}`, sender]), 6);
});

test("sendRecv pairs with its own kind, or else with a tagged message", () => {
  assertSeconds(run(["sendRecv 1 1 1 1 6 6", "sendRecv 1 0 1 0 6 6"]), 1);
  assertSeconds(run(["sendRecv 1 1 1 1 6 6", "recv 0 9 1; send 0 9 1"]), 2);
});

test("a broadcast goes down a tree, and a non-blocking reduction overlaps", () => {
  assertSeconds(run(Array(4).fill("bcast 1 2 6")), 2);
  assertSeconds(run(Array(4).fill("allreduce 1 1e9 0")), 4);
  assertSeconds(run(Array(4).fill("iallreduce 1 0 0; compute 2e9; wait -333 -333 -4446")), 2);
});

test("a deadlock names the ranks that wait for each other, with their lines", () => {
  assert.throws(() => run(["recv 1 0 1", `${SECOND}; send 2 3 ${MEGABYTE}`, "recv 1 4 1"]), {
    code: "invalid-input",
    location: { file: "t", line: 6 },
    message:
      "deadlock: rank 1, line 6, waits to send to rank 2 with tag 3; " +
      "rank 2, line 9, waits for a message from rank 1 with tag 4 (1 more rank stuck)",
  });
  assert.throws(() => run(["barrier", ""]), /rank 0, line 2, waits in a collective .* rank 1, which has ended/);
});

test("any exchange ends, no sooner than its computing, and no later on faster links", () => {
  const message = fc.record({ from: fc.nat(3), to: fc.nat(3), bytes: fc.nat(200_000), flops: fc.nat(1e9) });
  const property = fc.property(
    fc.array(message),
    fc.array(fc.nat(3), { minLength: 4, maxLength: 4 }),
    (messages, hosts) => {
      const ranks = ["", "", "", ""];
      for (const { from, to, bytes, flops } of messages) {
        ranks[from] += `compute ${flops}; isend ${to} 0 ${bytes};`;
        ranks[to] += `recv ${from} 0 ${bytes};`;
      }
      const slow = run(ranks, hosts);
      assert.ok(slow.runSeconds >= slow.computeSeconds);
      assert.ok(run(ranks, [0, 0, 0, 0]).runSeconds <= slow.runSeconds + 1e-9);
    },
  );
  fc.assert(property, { seed: 6 });
});
