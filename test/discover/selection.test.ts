import assert from "node:assert/strict";
import { readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { applyClientConf, EMPTY_CLIENT_CONF } from "../../src/config/client-conf.ts";
import { createTarget } from "../../src/model/target.ts";
import { startDiscovery } from "../support/discovery.ts";
import { ROOT, temporaryFolder } from "../support/files.ts";
import { generateGrid, glue2Ldif, glue2Xml, nordugridLdif } from "../support/generated-grid.ts";
import { startDns, startRestInfo } from "../support/scripted-infosys.ts";

const RECORDINGS = join(ROOT, "infosys-fixtures/test-grid");
const GRID = `file:${RECORDINGS}/glue2-xml`;
const sitesOf = ({ targets }) => targets.map(({ site }) => site);
const confOf = (text) => applyClientConf(EMPTY_CLIENT_CONF, text, "client.conf", assert.fail);
const LAPTOP = createTarget({
  site: "laptop",
  queue: "main",
  endpoint: "local://laptop",
  source: "local",
  fetchedAt: 0,
});
const laptop = { id: "laptop", cacheSeconds: 0, query: async () => [LAPTOP] };
const sourceNamed = (name) => (name === "laptop" ? laptop : undefined);

test("with no site named or configured, the error says how to name one", async (t) => {
  const clientConf = { ...EMPTY_CLIENT_CONF, systemDefaults: [{ kind: "registry", url: "stock.test" }] };
  const dns = await startDns(t, {});
  const expected = { code: "invalid-input", suggestion: /-C HOST.*only when named: stock.test/ };
  await assert.rejects(startDiscovery(t, { clientConf }).discover({ sites: [] }), expected);
  assert.deepEqual(dns.requests, []);
});

test("defaults are used only when nothing is named; groups and aliases name sites", async (t) => {
  const clientConf = confOf(`[computing/one]\nurl=${GRID}/ce1.xml\ndefault=yes\ngroup=both
    [computing/two]\nurl=${GRID}/ce2.xml\ngroup=both`);
  const { discover } = startDiscovery(t, { clientConf, sourceNamed, defaultSources: [laptop] });
  assert.deepEqual(sitesOf(await discover({})), ["ce1.grid.test", "laptop"]);
  assert.deepEqual(sitesOf(await discover({ sites: ["two"] })), ["ce2.grid.test"]);
  assert.deepEqual(sitesOf(await discover({ sites: ["both", "one"] })), ["ce1.grid.test", "ce2.grid.test"]);
  assert.deepEqual(sitesOf(await discover({ sites: ["laptop"] })), ["laptop"]);
});

test("an excluded site is neither asked nor offered", async (t) => {
  const site = await startRestInfo(t, () => 500);
  const clientConf = confOf(`rejectdiscovery=CE1.grid.test\n[computing/mine]\nurl=${site.url}`);
  const { discover, warnings } = startDiscovery(t, { clientConf, sourceNamed });
  const exclude = ["mine", "laptop", "https://ce2.grid.test", "ce3.grid.test:8443"];
  assert.deepEqual(sitesOf(await discover({ sites: [GRID, site.url, "laptop"], exclude })), ["ce3.grid.test"]);
  assert.deepEqual(await discover({ sites: ["mine"], exclude }), { targets: [], failures: [] });
  assert.deepEqual([site.requests, warnings.map(({ code }) => code)], [[], ["site-excluded"]]);
});

test("GridFTP and EMI-ES are refused by name, and in client.conf stop no other site", async (t) => {
  const clientConf = confOf(`defaultservices=computing:EMIES:https://a.test/arex computing:ARC1:${GRID}/ce1.xml
    [computing/old]\nurl=b.test\nsubmissioninterface=org.nordugrid.gridftpjob\ndefault=yes`);
  const { discover } = startDiscovery(t, { clientConf });
  await assert.rejects(discover({ sites: ["gsiftp://ce.test:2811/jobs"] }), { code: "unsupported" });
  const found = await discover({});
  assert.deepEqual(
    [sitesOf(found), found.failures.map(({ code }) => code)],
    [["ce1.grid.test"], ["unsupported", "unsupported"]],
  );
});

test("a name that can be no site is refused, with a hint where it looks like a file", async (t) => {
  const { discover } = startDiscovery(t);
  for (const name of ["", "a b", "ce.test:99999", "user@ce.test", "ce.test\n.x"]) {
    await assert.rejects(discover({ sites: [name] }), { code: "invalid-input" }, name);
  }
  for (const name of ["./grid.xml", "dumps/grid.ldif", "grid.json"]) {
    await assert.rejects(discover({ sites: [name] }), { suggestion: `a recording is named as file:${name}` });
  }
});

test('the interface "none" gives a target without asking', async (t) => {
  const site = await startRestInfo(t, () => 500);
  const { targets } = await startDiscovery(t).discover({ sites: [site.url], informationInterface: "none" });
  assert.deepEqual([targets.map(({ endpoint, queue }) => [endpoint, queue]), site.requests], [[[site.url, ""]], []]);
});

test("a recording is read anew when it changes, even with its size and time kept", async (t) => {
  const xml = readFileSync(`${RECORDINGS}/glue2-xml/ce1.xml`, "utf8");
  const path = join(temporaryFolder(t, { "my grid.xml": xml }), "my grid.xml");
  const { atime, mtime } = statSync(path);
  const { discover } = startDiscovery(t);
  for (const freeSlots of [0, 1, 2, 1]) {
    writeFileSync(path, xml.replace("<FreeSlots>2", `<FreeSlots>${freeSlots}`));
    utimesSync(path, atime, mtime);
    assert.equal((await discover({ sites: [pathToFileURL(path).href] })).targets[0].freeSlots, freeSlots);
  }
});

test("a folder's recordings are pooled, saved however; a bad one is named and stops no other", async (t) => {
  const [first, second, third] = generateGrid({ sites: 3 });
  const asOnWindows = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`;
  const files = { "a.XML": asOnWindows(glue2Xml([first])), "b.ldif": asOnWindows(glue2Ldif([second, third])) };
  const folder = temporaryFolder(t, { ...files, "c.json": "{", "README.md": "notes" });
  const found = await startDiscovery(t).discover({ sites: [`file:${folder}`, `file:${folder}/gone`] });
  assert.equal(found.targets.length, 3);
  assert.deepEqual(
    found.failures.map(({ source, code }) => [source, code]),
    [
      [`file:${folder}/c.json`, "invalid-input"],
      [`file:${folder}/gone`, "not-found"],
    ],
  );
});

test("of several copies of a site, the latest is used", async (t) => {
  const copy = (publishedAt, waiting) => ({
    host: "ce.test",
    publishedAt,
    queues: [{ name: "q", waiting, slots: waiting }],
  });
  const now = Math.floor(Date.now() / 1000);
  for (const render of [glue2Xml, glue2Ldif, nordugridLdif]) {
    const folder = temporaryFolder(t, {
      "dump.ldif": render([copy(now - 900, 1), copy(now - 300, 2), copy(now - 600, 3)]),
    });
    const { discover } = startDiscovery(t);
    const { targets } = await discover({ sites: [`file:${folder}`] });
    assert.deepEqual(
      targets.map(({ waitingJobs, totalSlots }) => [waitingJobs, totalSlots]),
      [[2, 2]],
    );
    assert.match(targets[0].notes[0], /ignored a copy from .*, 10 min older/);
    assert.equal((await discover({ sites: [`file:${folder}`] })).targets[0], targets[0]);
  }
});

test("two services on one host keep apart", async (t) => {
  const at = (port) => ({ host: `s${port}`, endpoint: `https://ce.test:${port}/arex`, queues: [{ name: "q" }] });
  const folder = temporaryFolder(t, { "dump.xml": glue2Xml([at(443), at(8443)]) });
  assert.deepEqual(sitesOf(await startDiscovery(t).discover({ sites: [`file:${folder}`] })), [
    "ce.test",
    "ce.test:8443",
  ]);
});

test("the settings override every kind of target, a queue's after its site's", async (t) => {
  const sites = {
    "CE3.grid.test": { speed: 3, priority: 90, maxWallTime: "1 h", timeZone: "America/St_Johns", totalSlots: 4 },
    "ce3.grid.test/main": { maxWallTime: "90 min", maxMemory: "2 GB" },
    laptop: { speed: 0.5, timeZone: -3 },
  };
  let now = Date.UTC(2030, 0, 15) / 1000;
  const { discover } = startDiscovery(t, { settings: { sites }, sourceNamed, now: () => now });
  const find = async () => (await discover({ sites: [`${GRID}/ce3.xml`, "laptop"] })).targets;
  const [grid, local] = await find();
  assert.deepEqual(
    [grid.speed, grid.priority, grid.utcOffsetHours, grid.totalSlots, grid.freeSlots],
    [3, 90, -3.5, 4, 4],
  );
  assert.deepEqual([grid.limits.maxWallSeconds, grid.limits.maxMemoryMb], [5400, 2048]);
  assert.ok(grid.notes.includes("the settings change maxWallSeconds from 172800 to 3600"));
  assert.deepEqual([local.speed, local.utcOffsetHours], [0.5, -3]);
  assert.equal((await find())[0], grid);
  now = Date.UTC(2030, 6, 15) / 1000;
  assert.equal((await find())[0].utcOffsetHours, -2.5);
});

test("wrong settings are refused by name", (t) => {
  const wrong = [{ priority: 100 }, { speed: 0 }, { timeZone: "Mars/Olympus" }, { maxMemory: 4000 }, { sped: 2 }];
  for (const overrides of wrong) {
    const message = new RegExp(`sites.ce.${Object.keys(overrides)}`);
    assert.throws(() => startDiscovery(t, { settings: { sites: { ce: overrides } } }), { message });
  }
});
