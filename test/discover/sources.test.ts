import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { startDiscovery } from "../support/discovery.ts";
import { ROOT, temporaryFolder } from "../support/files.ts";
import {
  glue2Entries,
  glue2Json,
  glue2Ldif,
  glue2Xml,
  nordugridEntries,
  nordugridLdif,
} from "../support/generated-grid.ts";
import { startLdap, startRestInfo } from "../support/scripted-infosys.ts";

const recording = (render) => (t, site) => `file:${join(temporaryFolder(t, { dump: render([site]) }), "dump")}`;
const rest = (render) => async (t, site) => (await startRestInfo(t, () => render([site]))).url;
const ldap = (render, base) => async (t, site) =>
  `${(await startLdap(t, () => ({ entries: render(site) }))).url}/${base}`;

/** Each publishes a site, and gives the name to ask for. */
const SOURCES = {
  "REST with XML": rest(glue2Xml),
  "REST with JSON": rest(glue2Json),
  "LDAP GLUE2": ldap(glue2Entries, "o=glue"),
  "LDAP NorduGrid": ldap(nordugridEntries, "Mds-Vo-name=local,o=Grid"),
  "an XML recording": recording(glue2Xml),
  "a JSON recording": recording(glue2Json),
  "a GLUE2 LDIF recording": recording(glue2Ldif),
  "a NorduGrid LDIF recording": recording(nordugridLdif),
};

const SHORT = {
  name: "short",
  slots: 8,
  running: 3,
  waiting: 0,
  specint2000: 2000,
  memoryMb: 4096,
  maxWallSeconds: 7200,
};
const LONG = {
  name: "long",
  slots: 64,
  running: 64,
  waiting: 9,
  specint2000: 500,
  memoryMb: 512,
  maxWallSeconds: 86400,
};

for (const [name, publish] of Object.entries(SOURCES)) {
  describe(name, () => {
    async function read(t, site) {
      const { discover } = startDiscovery(t);
      const selection = { sites: [await publish(t, { host: "ce.test", ...site })] };
      const { targets, failures } = await discover(selection);
      assert.deepEqual(failures, []);
      return Object.assign([...targets], { again: async () => (await discover(selection)).targets });
    }

    test("gives each queue its own load, limits and nodes", async (t) => {
      const publishedAt = Math.floor(Date.now() / 1000) - 100;
      const targets = await read(t, { queues: [SHORT, LONG], publishedAt, runtimeEnvironments: ["APPS/X-1.2"] });
      assert.deepEqual(
        targets.map((q) => [q.id, q.totalSlots, q.freeSlots, q.runningJobs, q.waitingJobs, q.speed]),
        [
          ["ce.test/short", 8, 5, 3, 0, 2],
          ["ce.test/long", 64, 0, 64, 9, 0.5],
        ],
      );
      assert.deepEqual(
        targets.map((target) => [target.limits.maxWallSeconds, ...target.nodeTypes.map((node) => node.memoryMb)]),
        [
          [7200, 4096],
          [86400, 512],
        ],
      );
      for (const target of targets) {
        assert.equal(target.endpoint, "https://ce.test:443/arex");
        assert.equal(target.health, "ok");
        assert.equal(target.publishedAt, publishedAt);
        assert.deepEqual(target.runtimeEnvironments, [{ name: "APPS/X", version: "1.2" }]);
        assert.equal(target.notes, undefined);
      }
    });

    test("leaves what is not published unknown, not zero", async (t) => {
      const [target] = await read(t, { queues: [{ name: "bare" }] });
      for (const field of ["waitingJobs", "runningJobs", "freeSlots", "totalSlots", "speed", "allowedVos"]) {
        assert.equal(field in target, false, field);
      }
    });

    test("drops placeholders and negatives, and notes the raw values", async (t) => {
      const [target] = await read(t, { queues: [{ ...SHORT, waiting: 444444, memoryMb: 999999999, running: -3 }] });
      assert.deepEqual(
        [target.waitingJobs, target.runningJobs, target.nodeTypes[0].memoryMb],
        Array(3).fill(undefined),
      );
      for (const raw of ['"444444": a placeholder', '"999999999": a placeholder', '"-3": negative']) {
        assert.ok(target.notes.join().includes(raw), raw);
      }
    });

    test("gives a timestamp from a fast clock age zero, and keeps one from a slow clock", async (t) => {
      const now = Math.floor(Date.now() / 1000);
      const [ahead] = await read(t, { queues: [SHORT], publishedAt: now + 180 });
      assert.equal(ahead.publishedAt, ahead.fetchedAt);
      assert.match(ahead.notes[0], /published at \d{4}-.* ahead of our clock/);
      const [behind] = await read(t, { queues: [SHORT], publishedAt: now - 180 });
      assert.equal(behind.publishedAt, now - 180);
    });

    test("keeps old data, and says that it is old", async (t) => {
      const [target] = await read(t, { queues: [SHORT], publishedAt: 1_200_000_000 });
      assert.deepEqual(target.notes, ["published at 2008-01-10T21:20:00.000Z; its load may be out of date"]);
    });

    test("lets no control character into a name", async (t) => {
      const [target] = await read(t, { queues: [{ ...SHORT, name: "a\u009b2J\u202eb" }] });
      assert.equal(target.queue, "a\uFFFD2J\uFFFDb");
      assert.match(target.notes.join(), /control characters/);
    });

    test("gives the same objects while nothing changes", async (t) => {
      const targets = await read(t, { queues: [SHORT] });
      assert.equal((await targets.again())[0], targets[0]);
    });
  });
}

test("the recordings of the test grid agree with one another", async (t) => {
  const { discover } = startDiscovery(t);
  const read = async (folder) =>
    (await discover({ sites: [`file:${ROOT}/infosys-fixtures/test-grid/${folder}`] })).targets;
  const facts = ({ source, publishedAt, fetchedAt, notes, runtimeEnvironments, ...rest }) => ({
    ...rest,
    software: runtimeEnvironments.map(({ name, version }) => `${name} ${version}`).sort(),
  });
  const xml = (await read("glue2-xml")).map(facts);
  assert.deepEqual(
    xml.map(({ id, speed, totalSlots, limits }) => [id, speed, totalSlots, limits.maxWallSeconds]),
    [
      ["ce1.grid.test/main", 1, 2, 3600],
      ["ce2.grid.test/main", 2, 4, 86400],
      ["ce3.grid.test/main", 4, 8, 172800],
    ],
  );
  assert.deepEqual((await read("glue2-json")).map(facts), xml);
  assert.deepEqual((await read("glue2-ldif")).map(facts), xml);
  const withoutNodes = ({ nodeTypes, ...rest }) => ({ ...rest, memoryMb: nodeTypes[0].memoryMb });
  assert.deepEqual((await read("nordugrid-ldif")).map(facts).map(withoutNodes), xml.slice(0, 2).map(withoutNodes));
});
