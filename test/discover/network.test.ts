import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { endpointsNamed } from "../../src/discover/addresses.ts";
import { memoryCache } from "../../src/io/disk/cache.ts";
import { BrokerError } from "../../src/model/errors.ts";
import { startDiscovery } from "../support/discovery.ts";
import { ROOT, temporaryFolder } from "../support/files.ts";
import { generateGrid, glue2Entries, glue2Xml, nordugridEntries } from "../support/generated-grid.ts";
import { eventually, run } from "../support/programs.ts";
import { NEVER, startDns, startFilteredPort, startLdap, startRestInfo } from "../support/scripted-infosys.ts";

const [FIRST, SECOND] = generateGrid({ sites: 2 });
const idsOf = ({ targets }) => targets.map(({ id }) => id);
const startSite = (t, site, options) => startRestInfo(t, () => glue2Xml([site]), options);
const startGlue2 = async (t, answer) => {
  const server = await startLdap(t, answer);
  return { ...server, url: `${server.url}/o=glue` };
};

test("a silent site is named, remembered by the next process, and tried again later", async (t) => {
  const cache = memoryCache();
  let answer = NEVER;
  const healthy = await startSite(t, FIRST, { host: "127.0.0.2" });
  const silent = await startRestInfo(t, () => answer);
  const selection = { sites: [silent.url, healthy.url] };
  const settings = { discovery: { cacheTime: "1 h" } };
  const first = startDiscovery(t, { cache, settings });
  await first.discover({ sites: [healthy.url] });
  const found = await first.discover(selection, { deadlineSeconds: 0.5 });
  assert.deepEqual(idsOf(found), ["ce1.generated.test/q1"]);
  assert.deepEqual(found.failures, [{ source: silent.url, code: "unreachable", message: "no answer in 0.5 s" }]);
  await eventually(() => silent.sockets.size === 0);

  answer = glue2Xml([SECOND]);
  const next = startDiscovery(t, { cache, settings });
  assert.match((await next.discover(selection)).failures[0].message, /^no answer in 0.5 s \(.* ago; next try in .*\)$/);
  next.clock.skew = 121;
  await eventually(async () => {
    next.clock.skew += 120;
    return (await next.discover(selection)).targets.length === 2;
  });
});

test("the only site named is tried even if it was silent a moment ago", async (t) => {
  let answer = NEVER;
  const selection = { sites: [(await startRestInfo(t, () => answer)).url] };
  const { discover } = startDiscovery(t);
  assert.equal((await discover(selection, { deadlineSeconds: 0.2 })).failures.length, 1);
  answer = glue2Xml([FIRST]);
  assert.deepEqual(idsOf(await discover(selection)), ["ce1.generated.test/q1"]);
});

test("a site's silent LDAP is not waited for once REST has answered", async (t) => {
  const [rest, ldap] = [await startSite(t, FIRST), await startGlue2(t, () => NEVER)];
  const { targets, failures } = await startDiscovery(t).discover({ sites: [ldap.url, rest.url] });
  assert.deepEqual([targets.map(({ source }) => source), failures], [[rest.url], []]);
  await eventually(() => ldap.sockets.size === 0);
});

test("LDAP stands in for REST that is silent, empty or closed to us", async (t) => {
  const ldap = await startGlue2(t, () => ({ entries: glue2Entries(FIRST) }));
  for (const answer of [NEVER, 403, ""]) {
    const rest = await startRestInfo(t, () => answer);
    const { targets } = await startDiscovery(t).discover({ sites: [rest.url, ldap.url] });
    assert.equal(targets[0].source, ldap.url);
  }
});

test("a site's recent copy beats its stale one, whichever interface has it", async (t) => {
  const rest = await startSite(t, FIRST, { latencyMs: 50 });
  const stale = await startGlue2(t, () => ({ entries: glue2Entries({ ...FIRST, publishedAt: 1_200_000_000 }) }));
  const { discover } = startDiscovery(t);
  assert.equal((await discover({ sites: [stale.url, rest.url] })).targets[0].source, rest.url);
  assert.equal((await discover({ sites: [stale.url] })).targets[0].publishedAt, 1_200_000_000);
});

test("a bare host is asked through all three interfaces at their usual addresses", () => {
  const urlsOf = (...args) => endpointsNamed(...args).map(({ url }) => url);
  assert.deepEqual(urlsOf("CE.test"), [
    "https://ce.test:443/arex",
    "ldap://ce.test:2135/o=glue",
    "ldap://ce.test:2135/Mds-Vo-name=local,o=grid",
  ]);
  assert.deepEqual(urlsOf("ce.test:8443").slice(0, 2), ["https://ce.test:8443/arex", "ldap://ce.test:8443/o=glue"]);
  assert.deepEqual(urlsOf("ldap://ce.test"), urlsOf("ce.test").slice(1));
  assert.deepEqual(urlsOf("https://ce.test/arex/rest/1.0/"), ["https://ce.test:443/arex"]);
  assert.deepEqual(urlsOf("https://[::1]:8443/x", "ldapglue2"), ["ldap://[::1]:2135/o=glue"]);
});

test("missing credentials are reported as such, and never remembered against the site", async (t) => {
  const [rest, ldap] = [await startSite(t, FIRST), await startGlue2(t, () => NEVER)];
  const other = `file:${ROOT}/infosys-fixtures/test-grid/glue2-xml/ce1.xml`;
  const selection = { sites: [rest.url, ldap.url, other] };
  const { discover } = startDiscovery(t);
  const gridClient = () => Promise.reject(new BrokerError("credentials", "no proxy"));
  const [failure] = (await discover(selection, { gridClient, deadlineSeconds: 0.5 })).failures;
  assert.deepEqual([failure.code, failure.message], ["credentials", `no answer in 0.5 s; ${rest.url}: no proxy`]);
  assert.deepEqual((await discover(selection)).failures, []);
});

test("a site that serves only REST 1.1 is read", async (t) => {
  const site = await startRestInfo(t, ({ url }) => (url.includes("/1.1/") ? glue2Xml([FIRST]) : 404));
  assert.equal((await startDiscovery(t).discover({ sites: [site.url] })).targets.length, 1);
  assert.deepEqual(site.requests, ["/arex/rest/1.0/info", "/arex/rest/1.1/info"]);
});

test("bad replies are failures of their site", async (t) => {
  const failureOf = async ({ url }) => (await startDiscovery(t).discover({ sites: [url] })).failures[0];
  const rest = async (answer) => failureOf(await startRestInfo(t, () => answer));
  const ldap = async (answer) => failureOf(await startGlue2(t, () => answer));
  assert.match((await rest("")).message, /publishes no queues/);
  assert.equal((await rest(glue2Xml([FIRST]).slice(0, 500))).code, "bad-reply");
  assert.equal((await rest(" ".repeat(33 * 2 ** 20))).code, "limit-exceeded");
  assert.equal((await rest(503)).code, "unreachable");
  assert.match((await ldap({ code: 50 })).message, /LDAP result 50/);
  assert.match((await ldap({ code: 32 })).message, /publishes no queues/);
  assert.match((await ldap(Buffer.from([0x30, 3, 2, 1, 1]))).message, /not LDAP/);
  assert.match((await ldap(Buffer.from("HTTP/1.1 400 Bad Request\r\n\r\n"))).message, /closed before/);
  const endpointAttributes = { InterfaceName: "org.nordugrid.gridftpjob", URL: "gsiftp://ce.test:2811/jobs" };
  assert.equal((await ldap({ entries: glue2Entries({ ...FIRST, endpointAttributes }) })).code, "unsupported");
});

test("a search sets no time limit of its own, and keeps what came before the server's", async (t) => {
  const entries = nordugridEntries(generateGrid({ sites: 1, queuesPerSite: 7 })[0]);
  const server = await startLdap(t, () => ({ entries: entries.slice(0, 5), code: 4 }));
  const { discover, warnings } = startDiscovery(t);
  const selection = { sites: [server.url], informationInterface: "ldapng" };
  assert.equal((await discover(selection)).targets.length, 4);
  await discover(selection);
  // The second asks for pages, which this server does not give.
  assert.deepEqual(server.requests, Array(2).fill({ base: "Mds-Vo-name=local,o=grid", scope: 2, timeLimit: 0 }));
  assert.deepEqual(
    warnings.map(({ code }) => code),
    ["information-truncated", "information-truncated"],
  );
});

test("callers share one request, and its answer until it is too old", async (t) => {
  const site = await startSite(t, FIRST);
  const { discover, clock } = startDiscovery(t, { settings: { discovery: { cacheTime: "10 min" } } });
  const selection = { sites: [site.url] };
  const results = await Promise.all(Array.from({ length: 50 }, () => discover(selection)));
  assert.equal(new Set(results.map(({ targets }) => targets[0])).size, 1);
  assert.equal(site.requests.length, 1);
  await discover(selection, { fresh: true });
  clock.skew = 601;
  await discover(selection);
  assert.equal(site.requests.length, 3);
});

test("ARCHERY is followed through groups, loops, split strings and a dead branch", async (t) => {
  const rest = await startSite(t, FIRST);
  const silentLdap = await startGlue2(t, () => NEVER);
  const ldap = await startLdap(t, () => ({ entries: glue2Entries(SECOND) }), { host: "127.0.0.2" });
  const disabled = await startSite(t, SECOND, { host: "127.0.0.3" });
  const dns = await startDns(t, {
    "_archery.vo.test": ["u=dns://a.vo.test t=archery.group", "u=dns://gone.vo.test t=archery.service", "v=spf1"],
    "a.vo.test": [
      "o=group",
      "u=dns://_archery.vo.test t=archery.group",
      "u=dns://b.vo.test t=archery.service",
      `id=${"x".repeat(240)} u=${rest.url} t=org.nordugrid.arcrest`,
      `u=${disabled.url} t=org.nordugrid.arcrest s=0`,
    ],
    "b.vo.test": [
      `u=${silentLdap.url} t=org.nordugrid.ldapglue2`,
      `u=${ldap.url}/o=glue t=org.nordugrid.ldapglue2 s=1`,
      `u=${disabled.url} t=org.ogf.glue.emies.resourceinfo`,
    ],
  });
  const { discover } = startDiscovery(t);
  const found = await discover({ registries: ["dns://_archery.vo.test"] });
  assert.deepEqual(idsOf(found), ["ce1.generated.test/q1", "ce2.generated.test/q1"]);
  assert.deepEqual(
    found.failures.map(({ source }) => source),
    ["dns://gone.vo.test"],
  );
  assert.deepEqual(disabled.requests, []);
  assert.equal(dns.requests.filter((name) => name === "a.vo.test").length, 1);
});

test("a silent registry has half of the deadline", async (t) => {
  await startDns(t, { "quiet.test": null });
  const { failures } = await startDiscovery(t).discover({ registries: ["dns://quiet.test"] }, { deadlineSeconds: 0.4 });
  assert.deepEqual(failures, [{ source: "dns://quiet.test", code: "unreachable", message: "no answer in 0.2 s" }]);
});

test("an EGIIS is followed through indexes, without its purged entries", async (t) => {
  const cluster = await startLdap(t, () => ({ entries: nordugridEntries(FIRST) }));
  const purged = await startLdap(t, () => NEVER);
  const registrant = (name, { port }, suffix, status = "VALID") => ({
    dn: `${name}, Mds-Vo-name=any,o=grid`,
    attributes: Object.entries({
      "Mds-Service-type": "ldap",
      "Mds-Service-hn": "127.0.0.1",
      "Mds-Service-port": String(port),
      "Mds-Service-Ldap-suffix": suffix,
      "Mds-Reg-status": status,
    }),
  });
  const index = await startLdap(t, ({ base }) => ({
    entries: base.includes("Top")
      ? [registrant("Mds-Vo-name=Land", index, "Mds-Vo-name=Land, o=grid")]
      : [
          registrant("Mds-Vo-name=Top", index, "mds-vo-name=top, o=grid"),
          registrant("nordugrid-cluster-name=a", cluster, "nordugrid-cluster-name=a, Mds-Vo-name=local, o=grid"),
          registrant("nordugrid-cluster-name=b", purged, "Mds-Vo-name=local,o=grid", "PURGED"),
          registrant("nordugrid-se-name=c", purged, "Mds-Vo-name=local,o=grid"),
        ],
  }));
  const found = await startDiscovery(t).discover({ registries: [`${index.url}/Mds-Vo-name=Top,o=grid`] });
  assert.deepEqual([idsOf(found), found.failures, purged.requests], [["ce1.generated.test/q1"], [], []]);
  assert.deepEqual(
    index.requests.map(({ scope }) => scope),
    [0, 0],
  );
});

test("400 sites are all found", async (t) => {
  const sites = generateGrid({ sites: 400 });
  const start = (site) => startLdap(t, () => ({ entries: glue2Entries(site) }));
  const urls = (await Promise.all(sites.map(start))).map(({ url }) => `${url}/o=glue`);
  const { targets, failures } = await startDiscovery(t).discover({ sites: urls });
  assert.deepEqual([targets.length, failures], [400, []]);
});

/** Discovers in a process of its own, which fails if anything keeps it alive for long afterwards. */
async function discoverApart(cachePath, sites, deadlineSeconds) {
  const script = `
    import { createRequire } from "node:module";
    import { openCache } from "./src/io/disk/cache.ts";
    import { startDiscovery } from "./test/support/discovery.ts";
    const [cachePath, sites, deadlineSeconds] = JSON.parse(process.argv[1]);
    const { cache } = await openCache(cachePath, console.error);
    const settings = { discovery: { cacheTime: "1 h" } };
    const found = await startDiscovery({ after() {} }, { cache, settings, deadlineSeconds }).discover({ sites });
    // ldapts is an ES module, and shows by the asn1 package that it loads.
    const loaded = Object.keys(createRequire(import.meta.url).cache).join().match(/\\b(asn1|undici|saxes)\\b/g);
    console.log(JSON.stringify({ ...found, loaded: [...new Set(loaded)].sort() }));
    setTimeout(() => process.exit(3), 10_000).unref();`;
  const args = [
    "--import",
    "tsx",
    "--input-type=module",
    "-e",
    script,
    JSON.stringify([cachePath, sites, deadlineSeconds]),
  ];
  const { stdout, stderr, status } = await run(process.execPath, args, { cwd: ROOT });
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

test("a warm process loads no client and no parser", async (t) => {
  const cachePath = join(temporaryFolder(t), "cache.db");
  const rest = await startSite(t, FIRST, { host: "127.0.0.2" });
  const ldap = await startGlue2(t, () => ({ entries: glue2Entries(SECOND) }));
  const sites = [rest.url, ldap.url, `file:${ROOT}/infosys-fixtures/test-grid/glue2-xml`];
  const cold = await discoverApart(cachePath, sites, 120);
  assert.deepEqual([cold.targets.length, cold.loaded], [5, ["asn1", "saxes", "undici"]]);
  assert.deepEqual(await discoverApart(cachePath, sites, 120), { ...cold, loaded: [] });
});

test("ports that drop packets do not keep the process alive", async (t) => {
  const port = await startFilteredPort(t);
  const sites = [`https://127.0.0.1:${port}/arex`, `ldap://127.0.0.1:${port}`];
  const { failures } = await discoverApart(":memory:", sites, 2);
  assert.deepEqual(failures, [{ source: "127.0.0.1", code: "unreachable", message: "no answer in 2 s" }]);
});
