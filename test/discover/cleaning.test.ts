import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { cleanQueue } from "../../src/discover/cleaning/clean.ts";
import { readDocument } from "../../src/discover/documents.ts";
import { parseLdif } from "../../src/discover/ldap/ldif.ts";
import { readArcheryRecords } from "../../src/discover/registries/archery.ts";
import { BrokerError } from "../../src/model/errors.ts";
import {
  generateGrid,
  glue2Entries,
  glue2Json,
  glue2Ldif,
  glue2Xml,
  ldifOf,
  nordugridLdif,
} from "../support/generated-grid.ts";

const NOW = 1_800_000_000;
const PROPERTY = { seed: 7, numRuns: 150 };
const read = (text) => readDocument(text, "file:x").map((queue) => cleanQueue(queue, { source: "x", fetchedAt: NOW }));
const siteWith = (queue, site) => ({ host: "ce.test", queues: [{ name: "grid", slots: 64, ...queue }], ...site });

/** The targets of a site, having checked that every rendering of GLUE2 gives the same. */
function targetsOf(site) {
  const targets = read(glue2Xml([site]));
  assert.deepEqual(read(glue2Json([site])), targets);
  assert.deepEqual(read(glue2Ldif([site])), targets);
  return targets;
}

const targetOf = (queue, site) => targetsOf(siteWith(queue, site))[0];

test("twin shares are one queue, with its slots counted once", () => {
  const targets = targetsOf(siteWith({ running: 10, waiting: 4, vos: ["cms", "atlas"] }));
  assert.deepEqual(
    targets.map((q) => [q.queue, q.totalSlots, q.freeSlots, q.runningJobs, q.waitingJobs, q.allowedVos, q.notes]),
    [["grid", 64, 54, 10, 4, ["atlas", "cms"], ["merged the shares grid, grid_cms, grid_atlas"]]],
  );
});

test("without a share for the whole queue, the VOs' jobs add up and their slots do not", () => {
  const entries = glue2Entries(siteWith({ running: 10, waiting: 4, vos: ["cms", "atlas"] }));
  const [target] = read(ldifOf(entries.filter(({ dn }) => !dn.includes("share:ce.test:grid,"))));
  assert.deepEqual([target.queue, target.freeSlots, target.runningJobs, target.waitingJobs], ["grid", 54, 20, 8]);
});

test("job entries in a recording change nothing, even with a spaced state and no owner", () => {
  const queues = nordugridLdif([siteWith({ running: 10, waiting: 4 })]);
  const [, queueDn] = /^dn: (nordugrid-queue-name=.*)$/m.exec(queues.replaceAll("\n ", ""));
  const job = `dn: nordugrid-job-globalid=1, ${queueDn}\nobjectClass: nordugrid-job\nnordugrid-job-status: INLRMS: R\n`;
  const targets = read(`${queues}\n\n${job}`);
  assert.equal(targets.length, 1);
  assert.deepEqual(targets, read(queues));
});

test("one queue's VOs do not restrict another", () => {
  const targets = targetsOf({ host: "ce.test", queues: [{ name: "a", vos: ["atlas/Role=pilot"] }, { name: "b" }] });
  assert.deepEqual(
    targets.map(({ allowedVos }) => allowedVos),
    [["atlas"], undefined],
  );
});

test("a wall time that looks like minutes is read as seconds, with the raw value shown", () => {
  const target = targetOf({ maxWallSeconds: 2880 });
  assert.equal(target.limits.maxWallSeconds, 2880);
  assert.match(target.notes[0], /MaxWallTime 2880 as seconds \(48 min\).*maxWallTime/);
});

test("impossible values are bounded or dropped", () => {
  const share = { MaxSlotsPerJob: 100000, FreeSlots: 70, MinWallTime: 9000, MaxCPUTime: 2147483640, MaxMainMemory: 0 };
  const { limits, freeSlots, notes } = targetOf({ maxWallSeconds: 3600, share: { ...share, WaitingJobs: "many" } });
  assert.deepEqual(limits, { maxWallSeconds: 3600, maxSlotsPerJob: 64, maxLifetimeSeconds: 604800 });
  assert.equal(freeSlots, 64);
  for (const raw of ["from 100000", "from 70", "9000", "2147483640", 'MaxMainMemory "0"', '"many"']) {
    assert.ok(notes.join().includes(raw), raw);
  }
});

test("a share that points at an absent environment stays, with its nodes unknown", () => {
  const xml = glue2Xml([siteWith({ memoryMb: 2048, running: 1 })]).replace("<ID>urn:environment:", "<ID>urn:other:");
  const [target] = read(xml);
  assert.deepEqual([target.nodeTypes, target.runningJobs, target.totalSlots], [[], 1, 64]);
  assert.match(target.notes[0], /"urn:environment:ce.test:grid" is not published/);
});

test("the endpoint's state and downtime apply to its queues", () => {
  const endpointAttributes = {
    ServingState: "Draining",
    HealthState: "OK",
    DowntimeStart: "2027-01-15T09:00:00+01:00",
  };
  const { servingState, health, downtime } = targetOf({}, { endpointAttributes });
  assert.deepEqual([servingState, health, downtime], ["draining", "ok", { start: NOW }]);
});

test("speed comes from the best plausible benchmark, or else from the clock", () => {
  const speedWith = (type, value) => {
    const xml = glue2Xml([siteWith({ specint2000: value, environment: { CPUClockSpeed: 2500 } })]);
    return read(xml.replace("specint2000", type))[0].speed;
  };
  assert.equal(speedWith("SPECINT2000", 4000), 4);
  assert.equal(speedWith("Si2k", 1500), 1.5);
  assert.equal(speedWith("HEPSPEC", 12), 3);
  assert.equal(speedWith("hep-spec06", 12), 3);
  assert.equal(speedWith("HEPscore23", 18), 4.5);
  assert.equal(speedWith("HEPSPEC", 1), 2.5, "ARC's default");
  assert.equal(speedWith("HEPSPEC", 1400), 2.5, "a whole node's score");
  assert.equal(speedWith("bogomips", 5000), 2.5);
});

test("the longitude gives the time zone, unless it is blank or impossible", () => {
  const offsets = [139.7, -87.6, 0, 400].map((longitude) => targetOf({}, { longitude }).utcOffsetHours);
  assert.deepEqual(offsets, [9, -6, undefined, undefined]);
});

test("a published endpoint is used as given, unless credentials would travel in the clear", () => {
  assert.equal(targetOf({}, { endpoint: "https://CE.test:8443/arc/" }).endpoint, "https://ce.test:8443/arc");
  assert.equal(targetOf({}, { endpoint: "https://ce.test/arex" }).endpoint, "https://ce.test:443/arex");
  assert.equal(targetOf({}, { endpoint: "http://ce.test/arex" }).endpoint, "https://ce.test:443/arex");
});

test("JSON gives the same targets whether or not a single value is in an array", () => {
  const json = glue2Json([siteWith({ specint2000: 1000, vos: ["cms"] }, { runtimeEnvironments: ["A-1"] })]);
  const wrapped = JSON.parse(json, (_, value) => (Array.isArray(value) ? value.flat() : [value]));
  assert.equal(read(json).length, 1);
  assert.deepEqual(read(JSON.stringify(wrapped)), read(json));
});

test("GLUE2's flat rendering is joined by its IDs", () => {
  const flat = {
    ComputingShare: { ID: "q", Name: "main", WaitingJobs: 3, Associations: { ServiceID: "s", ResourceID: "n" } },
    ExecutionEnvironment: { ID: "n", MainMemorySize: 512, Associations: { ManagerID: "m" } },
    ComputingManager: { ID: "m", TotalSlots: 4, Associations: { ServiceID: "s" } },
    ComputingEndpoint: {
      URL: "https://ce.test",
      InterfaceName: "org.nordugrid.arcrest",
      Associations: { ServiceID: "s" },
    },
    ComputingService: { ID: "s" },
  };
  const [{ id, waitingJobs, totalSlots, nodeTypes }] = read(JSON.stringify(flat));
  assert.deepEqual([id, waitingJobs, totalSlots, nodeTypes], ["ce.test/main", 3, 4, [{ memoryMb: 512 }]]);
});

test("a NorduGrid queue's status gives its health and state", () => {
  const stateOf = (status) => {
    const [{ health, servingState }] = read(
      nordugridLdif([siteWith({})]).replace("status: active", `status: ${status}`),
    );
    return [health, servingState];
  };
  assert.deepEqual(stateOf("inactive, grid-manager does not accept new jobs"), ["ok", "draining"]);
  assert.deepEqual(stateOf("inactive, host credentials expired"), ["critical", undefined]);
  assert.deepEqual(stateOf("degraded, one or more grid-managers are down"), ["warning", undefined]);
});

test("a NorduGrid queue finds its cluster however the DN is spaced, and says when there is none", () => {
  const ldif = nordugridLdif([siteWith({}, { runtimeEnvironments: ["A"] })]);
  const spaced = ldif.replace("=grid,nordugrid-cluster-name", "=grid, NorduGrid-clu \n ster-name");
  assert.deepEqual(read(spaced)[0].runtimeEnvironments, [{ name: "A" }]);
  assert.deepEqual(read(ldif.split("\n\n")[1])[0].notes, ["the entry of its cluster is missing"]);
});

test("LDIF is unfolded before it is decoded", () => {
  const [{ dn, attributes }] = parseLdif(
    "version: 2\r\n# a\r\n comment\r\ndn: o=a\r\n b\r\nName:: w4Vs\r\n ZXN1bmQ=\r\nx:\r\n",
  );
  assert.deepEqual([dn, ...attributes], ["o=ab", ["name", ["Ålesund"]], ["x", [""]]]);
});

test("broken documents are refused with their place", () => {
  assert.throws(() => readDocument("dn: o=a\n\nnonsense", "", "f"), { location: { file: "f", line: 3 } });
  assert.throws(() => read("// saved\n{}"), /expected the start of XML, JSON or LDIF/);
  assert.throws(() => read(glue2Xml([siteWith({})]).slice(0, -30)), { code: "invalid-input" });
  assert.throws(() => read(`${"[".repeat(200)}${"]".repeat(200)}`), { code: "limit-exceeded" });
});

test("property: any value survives LDIF's encoding and folding", () => {
  const values = fc.string({ unit: "grapheme" }).map((text) => text.trim());
  const survives = (value, width) => {
    const folded = `a:: ${Buffer.from(value).toString("base64")}`.match(new RegExp(`.{1,${width}}`, "g")).join("\n ");
    assert.deepEqual(parseLdif(`dn: o=x\n${folded}\n`)[0].attributes.get("a"), [value]);
  };
  fc.assert(fc.property(values, fc.integer({ min: 1, max: 76 }), survives), PROPERTY);
});

test("property: the order of LDAP entries does not matter", () => {
  const entries = generateGrid({ sites: 2, queuesPerSite: 2, publishedAt: NOW }).flatMap(glue2Entries);
  const facts = (text) =>
    read(text)
      .map((q) => [q.id, q.speed, q.totalSlots, q.runtimeEnvironments.length].join())
      .sort();
  const orders = fc.shuffledSubarray(entries, { minLength: entries.length });
  const sameFacts = (shuffled) => assert.deepEqual(facts(ldifOf(shuffled)), facts(ldifOf(entries)));
  fc.assert(fc.property(orders, sameFacts), { ...PROPERTY, numRuns: 20 });
});

test("property: any damage gives sound targets or a BrokerError", () => {
  const sites = generateGrid({ sites: 1, queuesPerSite: 2, publishedAt: NOW });
  const documents = fc.constantFrom(...[glue2Xml, glue2Json, glue2Ldif, nordugridLdif].map((render) => render(sites)));
  const junk = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom("-1", "0", "1e99", "NaN", "__proto__", "", "\n"),
  );
  const isSound = (document, position, replacement) => {
    const words = document.split(/(\w+)/);
    const damaged = words.with((position * 2 + 1) % words.length, replacement).join("");
    try {
      for (const { notes, utcOffsetHours, ...target } of read(damaged)) {
        JSON.stringify(target, (key, value) => {
          assert.ok(value !== null && !(typeof value === "number" && value < 0), key);
          return value;
        });
      }
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
    }
  };
  fc.assert(fc.property(documents, fc.nat(5000), junk, isSound), { ...PROPERTY, numRuns: 600 });
});

test("property: ARCHERY records of any text name only network addresses", () => {
  const urls = fc.oneof(
    fc.string(),
    fc.webUrl(),
    fc.constantFrom("file:///etc/passwd", "file:x", "gsiftp://h:2811/jobs"),
  );
  const types = fc.constantFrom("org.nordugrid.arcrest", "org.nordugrid.ldapng", "archery.group", "other");
  const namesAddresses = (url, type) => {
    const { endpoints, registries } = readArcheryRecords([`u=${url} t=${type}`]);
    for (const named of [...registries, ...endpoints.map((endpoint) => endpoint.url)]) {
      assert.match(named, /^(https?|ldap|dns):\/\/[ -~]+$/);
    }
  };
  fc.assert(fc.property(urls, types, namesAddresses), PROPERTY);
});

test("the limit on waiting jobs that ARC makes up for HTCondor and fork is dropped, and an admin's own is kept", () => {
  const limitOf = (batchSystem, maxWaitingJobs) => {
    const queue = { site: "ce.test", queue: "grid", nodeTypes: [], notes: new Set(), batchSystem };
    const limits = { maxRunningJobs: 4, maxWaitingJobs };
    return cleanQueue({ ...queue, limits }, { source: "x", fetchedAt: NOW }).limits.maxWaitingJobs;
  };
  const limits = [limitOf("condor", 8), limitOf("fork", 4), limitOf("condor", 100), limitOf("slurm", 8)];
  assert.deepEqual(limits, [undefined, undefined, 100, 8]);
});
