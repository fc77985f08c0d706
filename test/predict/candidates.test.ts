import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { checkPlatform } from "../../src/predict/platform-file.ts";
import { predict } from "../../src/predict/predict.ts";
import { reportPage } from "../../src/predict/report.ts";
import { summarise } from "../../src/predict/summary.ts";
import { candidatesOn, ignoreWarnings, machines, parse, platformOf, processesOf, traceText } from "./support.ts";

const reductions = (ranks) => parse(traceText(...Array(ranks).fill("compute 1e6; allreduce 1 0 0")));
const FAST = { latencyMs: 0.1, bandwidthMBps: 1000 };
const SLOW = { latencyMs: 10, bandwidthMBps: 10 };

test("16 processes on four machines of 6 give 6+6+4, four ways", () => {
  const fills = candidatesOn(machines([6, 6, 6, 6]), reductions(16)).filter(
    ({ origin, rankOrder }) => origin === "round-robin" && rankOrder === "in-order",
  );
  assert.deepEqual(fills.map((fill) => JSON.stringify(processesOf(fill))).sort(), [
    '{"m1":6,"m2":6,"m3":4}',
    '{"m2":6,"m3":6,"m4":4}',
    '{"m3":6,"m4":6,"m1":4}',
    '{"m4":6,"m1":6,"m2":4}',
  ]);
});

test("two machines that are not neighbours are found, also among 200", () => {
  for (const [count, one, other] of [
    [4, 1, 3],
    [200, 57, 161],
  ]) {
    const platform = machines(Array(count).fill(2), (i, j) => (i === one && j === other ? FAST : SLOW));
    const candidates = candidatesOn(platform, reductions(4));
    assert.deepEqual(processesOf(candidates[0]), { [`m${one}`]: 2, [`m${other}`]: 2 });
    assert.ok(candidates.length <= 2 * (count + 24));
  }
});

test("ranks that talk most share a machine", () => {
  const ranks = [...Array(8).keys()].map((rank) => `sendRecv 9000 ${(rank + 2) % 8} 9000 ${(rank + 6) % 8} 0 0`);
  const [best, ...others] = candidatesOn(machines([4, 4]), parse(traceText(...ranks)));
  assert.deepEqual(Object.values(summarise(best).ranks), [
    [0, 2, 4, 6],
    [1, 3, 5, 7],
  ]);
  assert.ok(best.seconds * 100 < others.find(({ rankOrder }) => rankOrder === "in-order").seconds);
});

test("a queue's wait counts against a machine", () => {
  const document = machines([4, 2, 2]);
  assert.deepEqual(processesOf(candidatesOn(document, reductions(4))[0]), { m1: 4 });
  document.hosts[0].queueWaitSeconds = "10 min";
  const candidates = candidatesOn(document, reductions(4));
  assert.deepEqual(processesOf(candidates[0]), { m2: 2, m3: 2 });
  const { seconds, waitSeconds, computeSeconds, communicationSeconds } = candidates.at(-1);
  assert.equal(waitSeconds, 600);
  assert.ok(Math.abs(seconds - waitSeconds - computeSeconds - communicationSeconds) < 1e-9);
});

test("where nothing fits, the error says why", () => {
  assert.throws(() => candidatesOn(machines([2, 1]), reductions(4)), /4 processes, but only 3 cores are free/);
  assert.throws(
    () =>
      candidatesOn(
        machines([2, 2], () => undefined),
        reductions(4),
      ),
    { suggestion: /needs a link/ },
  );
});

test("a trace taken at SimGrid's default speed gives a warning", () => {
  const codes = [];
  candidatesOn(machines([1]), parse(traceText("compute 0.0834; compute 2000")), {
    warn: ({ code }) => codes.push(code),
  });
  assert.deepEqual(codes, ["flop-rate"]);
});

test("every candidate seats each rank once, within the free cores, and the best comes first", () => {
  const cores = fc.array(fc.nat(6), { minLength: 1, maxLength: 6 });
  const property = fc.property(cores, fc.integer({ min: 1, max: 12 }), (free, ranks) => {
    fc.pre(free.reduce((sum, count) => sum + count) >= ranks);
    const candidates = candidatesOn(
      machines(free, (i, j) => ((i + j) % 2 ? FAST : SLOW)),
      reductions(ranks),
    );
    candidates.forEach(({ allocation, placement, seconds }, index) => {
      assert.equal(placement.length, ranks);
      for (const { host, processes } of allocation) {
        assert.ok(processes > 0 && processes <= host.cores);
        assert.equal(placement.filter((seat) => seat === host).length, processes);
      }
      assert.ok(index === 0 || candidates[index - 1].seconds <= seconds);
    });
  });
  fc.assert(property, { seed: 6 });
});

test("a wrong platform is refused by name", () => {
  const link = { between: ["a", "b"], ...FAST };
  const hosts = [
    { name: "a", cores: 1 },
    { name: "b", cores: 1 },
  ];
  const cases = [
    [{ hosts: [] }, /must name a host/],
    [{ hosts: [{ name: "a", core: 1 }] }, /unknown key hosts.0.core/],
    [{ hosts: [{ name: "a", cores: 1.5 }] }, /whole number/],
    [{ hosts: [{ name: "a", cores: 9, nodes: 2, coresPerNode: 4 }] }, /only 2 × 4 in all/],
    [{ hosts: [hosts[0], hosts[0]] }, /two hosts are named a/],
    [{ hosts, links: [{ ...link, between: ["a", "c"] }] }, /names no host c/],
    [{ hosts, links: [link, { ...link, between: ["b", "a"] }] }, /listed twice/],
    [{ hosts, links: [{ ...link, bandwidthMBps: 0 }] }, /bandwidthMBps: must be above 0/],
    [{ hosts, links: [{ ...link, congestion: 0.5 }] }, /congestion: must be at least 1/],
    [{ hosts, links: [{ ...link, shared: false, congestion: 2 }] }, /is dedicated/],
  ];
  for (const [document, message] of cases) assert.throws(() => checkPlatform(document), message);
});

test("host names stay text in the report and in JSON", () => {
  const hosts = [
    { name: "<b>&", cores: 1 },
    { name: "__proto__", cores: 1 },
  ];
  const platform = platformOf({ hosts, links: [{ between: ["<b>&", "__proto__"], ...SLOW }] });
  const candidates = predict([reductions(2)], platform, { warn: ignoreWarnings });
  assert.match(JSON.stringify(summarise(candidates[0])), /"processes":\{"<b>&":1,"__proto__":1\}/);
  const page = reportPage(candidates[0], candidates, platform, []);
  assert.ok(page.includes("&#60;b&#62;&#38;") && !page.includes("<b>"));
});

test("ranks that compute in turn around a barrier wait for each other, which is not communicating", () => {
  const trace = parse(traceText("compute 1e9; barrier; barrier", "barrier; compute 1e9; barrier"));
  const platform = platformOf(machines([1, 1]));
  const candidates = predict([trace], platform, { warn: ignoreWarnings });
  const { computeSeconds, rankWaitSeconds } = summarise(candidates[0]);
  assert.deepEqual([computeSeconds, rankWaitSeconds], [1, 1]);
  const page = reportPage(candidates[0], candidates, platform, []);
  assert.match(page, /spends 1\.000 s computing, 0\.01\d+ s communicating and 1\.000 s waiting for other ranks/);
  assert.match(page, /<th>Waiting for ranks<\/th>/);
});

test("the wait for other ranks is what a network that took no time would leave", () => {
  const flops = fc.array(fc.integer({ min: 0, max: 9 }), { minLength: 9, maxLength: 9 });
  const property = fc.property(flops, fc.constantFrom(1, 100_000), (amounts, count) => {
    const eventsOf = (rank) => {
      const [first, second, third] = amounts.slice(3 * rank).map((amount) => `compute ${amount}e7`);
      return `${first}; bcast ${count} 0 0; ${second}; allreduce ${count} 0 0; ${third}`;
    };
    const trace = parse(traceText(...[0, 1, 2].map(eventsOf)));
    const inOrder = (link) =>
      candidatesOn(
        machines([1, 1, 1], () => link),
        trace,
      ).find(({ rankOrder }) => rankOrder === "in-order");
    const { computeSeconds, rankWaitSeconds } = inOrder(SLOW);
    const ideal = inOrder({ latencyMs: 0, bandwidthMBps: 1e9 });
    assert.ok(Math.abs(computeSeconds + rankWaitSeconds - ideal.seconds) < 1e-6);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test("the report opens with the best candidate, its clustered ranks, its total time and why; then the next command", () => {
  const pair = (peer) => `compute 1e6; sendRecv 1e5 ${peer} 1e5 ${peer} 0 0`;
  const platform = platformOf(machines([2, 2]));
  const candidates = predict([parse(traceText(...[2, 3, 0, 1].map(pair)))], platform, { warn: ignoreWarnings });
  const [best, ...others] = candidates;
  const rivals = [best, ...others.filter(({ rankOrder }) => rankOrder === "in-order")];
  const page = reportPage(best, rivals, platform, ["--platform", "my hosts.json"]);
  assert.match(
    page,
    /<\/h1>\n<p><strong>The fastest of 3 candidates is 2 ranks on m1 and 2 on m2 \(clustered\), which takes 0\.001\d+ s in all\. The next, 2 ranks on m1 and 2 on m2, takes (\d+) % longer, because it spends 0\.1\d+ s more communicating\..*>\+\1 %</s,
  );
  assert.match(page, /<code>arcbroker predict --trace t --platform &#39;my hosts\.json&#39; --launch -- /);
});

test("the timeline has every machine, and a long time has its units", () => {
  const platform = platformOf(machines([61, 1, 2]));
  const candidates = predict([parse(traceText(...Array(64).fill("compute 5.4e12")))], platform, {
    warn: ignoreWarnings,
  });
  const page = reportPage(candidates[0], candidates, platform, []);
  assert.deepEqual([...new Set(page.match(/m\d(?=, rank)/g))].sort(), ["m1", "m2", "m3"]);
  assert.match(page, /takes 1 h 30 min in all/);
});
