import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { applyClientConf, EMPTY_CLIENT_CONF, loadClientConf, servicesNamed } from "../../src/config/client-conf.ts";
import { createUrlMatcher } from "../../src/config/url-pattern.ts";
import { BrokerError } from "../../src/model/errors.ts";
import { needsShared, sharedPath, temporaryFolder } from "../support/files.ts";

async function load(t, files, path) {
  const home = temporaryFolder(t, files);
  const warnings = [];
  const warn = (warning) => warnings.push(warning);
  const conf = await loadClientConf({ path, systemPath: join(home, "system.conf"), environment: { HOME: home }, warn });
  return { conf, warnings, home };
}

const loadUsers = (t, text) => load(t, { ".arc/client.conf": text });
const urlsOf = (services) => services?.map(({ url }) => url);

test("without files there are no settings, and no file is made", async (t) => {
  const { conf, home } = await load(t, {});
  assert.deepEqual([conf.defaults, conf.broker, readdirSync(home)], [[], undefined, []]);
  await assert.rejects(load(t, {}, join(home, "named.conf")), { code: "not-found" });
});

test("a path that starts with ~/ is in the user's home", async (t) => {
  const { conf, home } = await loadUsers(t, "jobdownloaddirectory = ~/results\nproxypath=~/px\njoblist=a/~/jobs.dat");
  assert.deepEqual(
    [conf.jobDownloadDirectory, conf.proxyPath, conf.jobList, conf.keyPath],
    [join(home, "results"), join(home, "px"), "a/~/jobs.dat", undefined],
  );
});

test("the user's file overrides values and adds to lists; the system's names no default", async (t) => {
  const { conf, home } = await load(t, {
    "system.conf": `timeout=5\nverbosity=INFO\njoblist=/shared.dat\nbrokername=Benchmark\nbrokerarguments=specfp2000
      rejectdiscovery=a.test\n[registry/stock]\nurl=stock.test\ndefault=yes\ngroup=all`,
    ".arc/client.conf": `[common]\nbrokername=FastestQueue\ntimeout=7\nrejectdiscovery=b.test\nrejectmanagement=c.test
      proxypath=/tmp/p #1\ncausesystem=0\n[computing/mine]\nurl=ce.test\ndefault=yes\ngroup=all`,
  });
  assert.deepEqual([conf.timeoutSeconds, conf.verbosity, conf.jobList], [7, "INFO", undefined]);
  assert.deepEqual([conf.proxyPath, conf.caUseSystem], ["/tmp/p #1", false]);
  const location = { file: join(home, ".arc/client.conf"), line: 2 };
  assert.deepEqual(conf.broker, { name: "FastestQueue", arguments: undefined, location });
  assert.deepEqual([conf.rejectDiscovery, conf.rejectManagement], [["a.test", "b.test"], ["c.test"]]);
  assert.deepEqual([urlsOf(conf.defaults), urlsOf(conf.systemDefaults)], [["ce.test"], ["stock.test"]]);
  assert.deepEqual(urlsOf(servicesNamed(conf, "all")), ["stock.test", "ce.test"]);
});

test("a file saved on Windows, or typed loosely, reads the same", async (t) => {
  const clean = "[common]\ntimeout=30\ninfointerface=org.nordugrid.ldapng\n[computing/a]\nurl=ce.test\ndefault=yes\n";
  const loose =
    '\uFEFF[Common]\r\n  TimeOut = 30 s \r\ninfointerface="org.nordugrid.ldapng"\r\n\r\n; note\r\n[ computing/a ]\r\nURL\t= ce.test  # ours\r\ndefault=True';
  const [expected, actual] = [await loadUsers(t, clean), await loadUsers(t, loose)];
  assert.deepEqual(actual.conf, expected.conf);
  assert.deepEqual([actual.conf.defaults[0].interfaceName, actual.warnings], ["org.nordugrid.ldapng", []]);
});

test('"default" is off however "no" is spelt', async (t) => {
  const sections = ["no", "NO", "false", "0", "off", "yes"].map(
    (word) => `[computing/${word}]\nurl=${word}\ndefault=${word}`,
  );
  assert.deepEqual(urlsOf((await loadUsers(t, sections.join("\n"))).conf.defaults), ["yes"]);
});

test("slips are reported with their line", async (t) => {
  const text =
    "brokernam=x\ntimeout=1\ntimeout=2\nbrokerarguments=y\nnonsense\n[computing/a]\n[computng/b]\nurl=b\n[other]\nx=1";
  const { conf, warnings } = await loadUsers(t, text);
  assert.equal(conf.timeoutSeconds, 1);
  assert.deepEqual(warnings.map(({ location }) => location.line).sort(), [1, 3, 4, 5, 6, 7]);
  assert.match(warnings.find(({ location }) => location.line === 1).message, /did you mean "brokername"/);
  await assert.rejects(loadUsers(t, "\ntimeout=soon"), (error) => error.location.line === 2);
});

test("the old forms name services, and a group comes before an alias", async (t) => {
  const { conf } = await loadUsers(
    t,
    `defaultservices=index:ARC0:ldap://i.test/o=grid computing:ARC0:ldap://c.test
    [computing/Both]\nurl=alias.test\n[alias]\none=computing:ARC1:one.test\nBoth=one index:X:vo.test one`,
  );
  assert.deepEqual(
    conf.defaults.map(({ interfaceName }) => interfaceName),
    ["org.nordugrid.ldapegiis", "org.nordugrid.ldapng"],
  );
  assert.deepEqual(servicesNamed(conf, "Both"), [
    { kind: "computing", url: "one.test", interfaceName: "org.nordugrid.ldapglue2" },
    { kind: "registry", url: "vo.test", interfaceName: "org.nordugrid.archery" },
  ]);
  assert.equal(servicesNamed(conf, "constructor"), undefined);
});

test("every client.conf of the corpus loads without a warning", needsShared("corpus", "other"), async (t) => {
  const names = readdirSync(sharedPath("corpus", "other")).filter((name) => /^client.*\.conf$/.test(name));
  const found = {};
  for (const name of names) {
    const { conf, warnings } = await load(t, {}, sharedPath("corpus", "other", name));
    found[name] = [conf.defaults.length, servicesNamed(conf, "crossbrokering")?.length ?? 0, warnings];
  }
  assert.deepEqual(found, {
    "client-arc6-default.conf": [0, 0, []],
    "client-arc7-default.conf": [0, 0, []],
    "client-fgci-egiis.conf": [2, 0, []],
    "client-legacy-aliases.conf": [0, 4, []],
  });
});

test("a pattern matches the host in any case, and other parts exactly where given", () => {
  const matches = (pattern, url = "https://ce.test/arex") => createUrlMatcher([pattern])(url);
  const yes = ["CE.test", "ce.test:443", "https://ce.test", "ce.test/arex/", "HTTPS://ce.test:443/arex"];
  const no = ["e.test", "ce.test.org", "*.test", "ce.test:8443", "ldap://ce.test", "ce.test/AREX", "ce.test/a"];
  assert.deepEqual(
    [...yes, ...no].filter((pattern) => matches(pattern)),
    yes,
  );
  assert.ok(matches("[::1]", "https://[::1]:443/arex"));
  assert.throws(() => matches("ce.test:port"), { code: "invalid-input" });
  for (const list of [
    "a.test,ce.test",
    "a.test;ce.test",
    "a.test ce.test",
    "https://a.test/arex,https://ce.test/arex",
  ]) {
    assert.throws(() => matches(list), { suggestion: /of its own/ });
  }
});

test("property: any text gives settings or a BrokerError", () => {
  const words = [
    "[",
    "]",
    "=",
    "\n",
    "\n",
    "alias",
    "computing/",
    "url",
    "group",
    "timeout",
    "__proto__",
    "index:A:b",
    " ",
  ];
  const texts = fc.array(fc.oneof(fc.constantFrom(...words), fc.string({ maxLength: 3 })), { size: "medium" });
  const loads = (parts) => {
    try {
      const conf = applyClientConf(EMPTY_CLIENT_CONF, parts.join(""), "f", () => {});
      assert.ok([...conf.aliases.values(), ...[...conf.groups.values()].flat()].every(({ url }) => url !== ""));
    } catch (error) {
      if (!(error instanceof BrokerError)) throw error;
    }
  };
  fc.assert(fc.property(texts, loads), { seed: 1, numRuns: 500 });
});
