import assert from "node:assert/strict";
import { test } from "node:test";
import { createGridClient } from "../../src/credentials/grid-client.ts";
import { findCredentials } from "../../src/credentials/lookup.ts";
import { findTrust } from "../../src/credentials/trust.ts";
import { startDiscovery } from "../support/discovery.ts";

const HOSTS = ["ce1.grid.test", "ce2.grid.test", "ce3.grid.test"];
/** Endpoint, slots, speed, memory and wall time, as minigrid configures them. */
const QUEUES = [
  ["https://ce1.grid.test:443/arex", "main", 2, 1, 2048, 3600],
  ["https://ce2.grid.test:443/arex", "main", 4, 2, 4096, 86400],
  ["https://ce3.grid.test:443/arex", "main", 8, 4, 16384, 172800],
];

async function discover(t, selection, credentials) {
  const environment = process.env;
  const client = createGridClient({
    credentials: credentials ?? (await findCredentials({ environment })),
    trust: await findTrust({ environment }),
  });
  const { targets, failures } = await startDiscovery(t, { client }).discover(selection);
  for (const { publishedAt, fetchedAt } of targets)
    assert.ok(publishedAt <= fetchedAt && publishedAt > fetchedAt - 3600);
  const queues = targets
    .filter(({ queue }) => queue === "main")
    .map((q) => [q.endpoint, q.queue, q.totalSlots, q.speed, q.nodeTypes[0].memoryMb, q.limits.maxWallSeconds]);
  return { queues, sources: targets.map(({ source }) => source), failures };
}

for (const [informationInterface, source] of [
  ["arcrest", /^https:/],
  ["ldapglue2", /o=glue$/],
]) {
  test(`${informationInterface} describes all three sites`, async (t) => {
    const { queues, sources, failures } = await discover(t, { sites: HOSTS, informationInterface });
    assert.deepEqual([queues, failures], [QUEUES, []]);
    assert.match(sources[0], source);
  });
}

test("ldapng describes the two sites that publish it, and names the third", async (t) => {
  const { queues, failures } = await discover(t, { sites: HOSTS, informationInterface: "ldapng" });
  assert.deepEqual(queues, QUEUES.slice(0, 2));
  assert.match(failures[0].source, /ce3/);
});

test("the registry lists each site twice, and each is found once", async (t) => {
  const { queues, failures } = await discover(t, { registries: ["grid.test"] });
  assert.deepEqual([queues, failures], [QUEUES, []]);
});

test("without credentials, REST says so and a bare host is read over LDAP", async (t) => {
  const { failures } = await discover(t, { sites: ["https://ce1.grid.test/arex"] }, {});
  assert.equal(failures[0].code, "credentials");
  const { queues, sources } = await discover(t, { sites: HOSTS }, {});
  assert.deepEqual(queues, QUEUES);
  assert.match(sources[0], /^ldap:/);
});

test("a host or a registry that does not exist stops no other", async (t) => {
  const { queues, failures } = await discover(t, { sites: ["no.grid.test", HOSTS[0]], registries: ["none.grid.test"] });
  assert.deepEqual([queues, failures.map(({ source }) => source)], [[QUEUES[0]], ["no.grid.test", "none.grid.test"]]);
});
