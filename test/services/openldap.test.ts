import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startDiscovery } from "../support/discovery.ts";
import { temporaryFolder } from "../support/files.ts";
import { generateGrid, ldifOf, nordugridEntries } from "../support/generated-grid.ts";
import { eventually, freePort, needsPrograms, run } from "../support/programs.ts";

const NEEDS_SLAPD = needsPrograms("/usr/sbin/slapd", "/usr/sbin/slapadd");
const BASE = "Mds-Vo-name=local,o=grid";

/** Declares whatever attributes and classes the entries use, so that only OpenLDAP need be installed. */
function schemaOf(entries) {
  const pairs = entries.slice(0, 50).flatMap(({ attributes }) => attributes);
  const names = new Set(pairs.map(([name]) => name).filter((name) => name !== "objectClass" && name !== "ref"));
  const classes = new Set(pairs.filter(([name]) => name === "objectClass").map(([, value]) => value));
  classes.delete("referral");
  const text = "EQUALITY caseIgnoreMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.15";
  return [
    ...[...names].map((name, index) => `attributetype ( 1.1.2.1.${index + 1} NAME '${name}' ${text} )`),
    ...[...classes].map((name, index) => `objectclass ( 1.1.2.2.${index + 1} NAME '${name}' SUP top AUXILIARY )`),
  ].join("\n");
}

const entry = (dn, objectClass) => ({ dn, attributes: [["objectClass", objectClass], dn.split(",")[0].split("=")] });

async function startSlapd(t, siteEntries, sizeLimit = "unlimited", more = "") {
  const entries = [entry("o=grid", "Mds"), entry(BASE, "Mds"), ...siteEntries];
  const folder = temporaryFolder(t, { "data.ldif": ldifOf(entries), "db/.keep": "" });
  const configuration = [
    existsSync("/usr/lib/ldap/back_mdb.so") ? "modulepath /usr/lib/ldap\nmoduleload back_mdb" : "",
    schemaOf(entries),
    `${more}\nsizelimit ${sizeLimit}\ndatabase mdb\nsuffix o=grid\nmaxsize 1000000000\ndirectory ${folder}/db\n`,
  ];
  const path = join(temporaryFolder(t, { "slapd.conf": configuration.join("\n") }), "slapd.conf");
  const loading = await run("/usr/sbin/slapadd", ["-q", "-s", "-f", path, "-l", join(folder, "data.ldif")]);
  assert.equal(loading.status, 0, loading.stderr);
  const url = `ldap://127.0.0.1:${await freePort()}`;
  const server = spawn("/usr/sbin/slapd", ["-d", "stats", "-f", path, "-h", url], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  t.after(() => server.kill("SIGKILL") && once(server, "close"));
  const log = [];
  server.stderr.on("data", (chunk) => log.push(chunk));
  await eventually(() => log.join("").includes("slapd starting"));
  return { url, log: () => log.join("") };
}

test("a site's 100,000 job entries stay on its server", NEEDS_SLAPD, async (t) => {
  const entries = nordugridEntries(generateGrid({ sites: 1 })[0]);
  const job = (_, index) => entry(`nordugrid-job-globalid=${index},${entries[1].dn}`, "nordugrid-job");
  const { url, log } = await startSlapd(t, entries.concat(Array.from({ length: 100_000 }, job)));
  // Both schemas are tried, and this server has no o=glue.
  const { targets, failures } = await startDiscovery(t).discover({ sites: [url] });
  assert.deepEqual([targets.map(({ id }) => id), failures], [["ce1.generated.test/q1"], []]);
  await eventually(() => /SEARCH RESULT .* err=0 /.test(log()));
  assert.match(log(), /SEARCH RESULT .* err=0 .*nentries=2 /);
});

test("a server that stops after 5 of 8 entries gives those 5, and a warning", NEEDS_SLAPD, async (t) => {
  const { url } = await startSlapd(t, nordugridEntries(generateGrid({ sites: 1, queuesPerSite: 7 })[0]), 5);
  const { discover, warnings } = startDiscovery(t);
  assert.equal((await discover({ sites: [`${url}/${BASE}`] })).targets.length, 4);
  assert.match(warnings[0].message, /size limit after 5 items/);
});

test("a server that limits a reply to 2 entries, and allows pages, gives all", NEEDS_SLAPD, async (t) => {
  const { url } = await startSlapd(
    t,
    nordugridEntries(generateGrid({ sites: 1, queuesPerSite: 7 })[0]),
    "size=2 size.prtotal=unlimited",
  );
  for (const address of [
    `${url}/${BASE}`,
    `${url}/${BASE}??sub`,
    `${url}/${encodeURIComponent(BASE)}?*?sub?(objectClass=*)`,
    `${url}/??sub`,
  ]) {
    const { discover, warnings } = startDiscovery(t);
    assert.deepEqual([(await discover({ sites: [address] })).targets.length, warnings], [7, []], address);
  }
});

test("a referral is named, whether it is the whole answer or a part", NEEDS_SLAPD, async (t) => {
  const part = entry(`Mds-Vo-name=more,${BASE}`, "referral");
  part.attributes.push(["ref", "ldap://more.invalid/o=grid"]);
  const entries = [...nordugridEntries(generateGrid({ sites: 1 })[0]), part];
  const { url } = await startSlapd(t, entries, "unlimited", "referral ldap://other.invalid");
  const { discover, warnings } = startDiscovery(t);
  assert.match(
    (await discover({ sites: [`${url}/o=glue`] })).failures[0].message,
    /it refers to ldap:\/\/other\.invalid/,
  );
  assert.equal((await discover({ sites: [`${url}/${BASE}`] })).targets.length, 1);
  assert.match(warnings.at(-1).message, /it refers to ldap:\/\/more\.invalid/);
});
