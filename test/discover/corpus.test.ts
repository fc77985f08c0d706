import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { readDocument } from "../../src/discover/documents.ts";
import { parseLdif } from "../../src/discover/ldap/ldif.ts";
import { readArcheryRecords } from "../../src/discover/registries/archery.ts";
import { readEgiisEntries } from "../../src/discover/registries/egiis.ts";
import { startDiscovery } from "../support/discovery.ts";
import { needsShared, sharedPath } from "../support/files.ts";

const NEEDS_DUMPS = needsShared("corpus", "infosys");
const dumpPath = (name) => sharedPath("corpus", "infosys", name);
const dump = (name) => readFileSync(dumpPath(name), "utf8");

/** ID, waiting jobs, total slots, longest wall time, speed and VOs. The other dumps hold no whole queue. */
const QUEUES = {
  "glue2-nordugrid-domain.xml": [
    ["ce01.niif.hu/pbs-short", 1, 96, 12000, 2.735, ["atlas", "cms"]],
    ["ce01.niif.hu/pbs-long", 1, 96, 2000, 3.82, undefined],
  ],
  "glue2-nordugrid-domain-2009.xml": [
    ["129.12.231/pbs-short", 1, undefined, 12000, 0.399, undefined],
    ["129.12.231/pbs-long", 1, undefined, 12000, 0.399, undefined],
  ],
  "glue2-ogf-compute.ldif": [["computing-service.mysite.com/Queue", 0, undefined, undefined, 0.8, undefined]],
  "nordugrid-2007-two-queues.ldif": [
    ["grid.uio.no/bigmem", undefined, undefined, undefined, 3, undefined],
    ["grid.uio.no/smallmem", undefined, undefined, undefined, 3, undefined],
  ],
};

test("every dump loads as a recording", NEEDS_DUMPS, async (t) => {
  const names = readdirSync(dumpPath("")).filter((name) => name !== "SOURCES.tsv");
  assert.ok(names.length >= 17);
  for (const name of names) {
    const { discover, warnings } = startDiscovery(t);
    const { targets, failures } = await discover({ sites: [`file:${dumpPath(name)}`] });
    const queues = targets.map((q) => [
      q.id,
      q.waitingJobs,
      q.totalSlots,
      q.limits.maxWallSeconds,
      q.speed,
      q.allowedVos,
    ]);
    assert.deepEqual([queues, failures], [QUEUES[name] ?? [], []], name);
    assert.equal(warnings.length, QUEUES[name] ? 0 : 1, name);
  }
});

test("a queue inherits from a cluster of 2005, whose data was valid for 3 seconds", NEEDS_DUMPS, () => {
  const dn = "nordugrid-queue-name=q, nordugrid-cluster-name=bambi.hep.lu.se, Mds-Vo-name=local, o=Grid";
  const text = `${dump("nordugrid-2005-cluster.ldif")}\ndn: ${dn}\nobjectClass: nordugrid-queue\nnordugrid-queue-name: q`;
  const [{ totalSlots, freeSlots, freeDiskMb, nodeTypes }] = readDocument(text, "");
  const [{ cpuMhz, benchmarks, operatingSystem, inbound }] = nodeTypes;
  assert.deepEqual([totalSlots, freeSlots, freeDiskMb, cpuMhz, inbound], [2, 2, 13958, 2993.1, true]);
  assert.deepEqual(benchmarks, { specint2000: 222, specfp2000: 333 });
  assert.deepEqual(operatingSystem, { name: "Mandrake", version: "10.0" });
});

test("registry listings give their live clusters and indexes", NEEDS_DUMPS, () => {
  const egiis = (name) => {
    const { endpoints, registries } = readEgiisEntries(parseLdif(dump(name)));
    return [...endpoints.map(({ url }) => url), ...registries];
  };
  const cluster = (host) => `ldap://${host}:2135/nordugrid-cluster-name=${host},Mds-Vo-name=local,o=grid`;
  assert.deepEqual(egiis("egiis-entry-purged.ldif"), []);
  assert.deepEqual(egiis("egiis-entry-valid.ldif"), [cluster("grid.tsl.uu.se")]);
  assert.deepEqual(egiis("egiis-2005-listing.ldif"), [
    cluster("quark.hep.lu.se"),
    cluster("toto7.lunarc.lu.se"),
    "ldap://nexus.swegrid.se:2135/Mds-Vo-name=Swegrid,o=grid",
  ]);
  const { endpoints } = readArcheryRecords(JSON.parse(dump("archery-endpoints.json")).map((record) => record.rr_data));
  assert.deepEqual(
    endpoints.map(({ url }) => url),
    ["ldap://deckard.dcsc.ku.dk:2135/o=glue"],
  );
});
