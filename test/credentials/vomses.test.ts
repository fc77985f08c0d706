import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { vomsRequests } from "../../src/credentials/voms-client.ts";
import { parseVomses, readVomses } from "../../src/credentials/vomses.ts";
import { temporaryFolder } from "../support/files.ts";

const line = (alias, host, vo = alias) => `"${alias}" "${host}" "15000" "/O=Grid/CN=${host}" "${vo}"`;
const KNOWN = parseVomses([line("bio", "a.test"), line("bio", "b.test"), line("chem-ce", "c.test", "chem")].join("\n"));

test("vomses files are read as people save them, and a bad line is named", async (t) => {
  const home = temporaryFolder(t, {
    ".arc/vomses": `\uFEFF# ours\r\n\r\n  ${line("bio", "a.test").replaceAll('" "', '"\t"')} "24"\r\nbio a.test 15000\r\n`,
    ".voms/vomses/second": line("bio", "b.test"),
    ".glite/vomses/old/deep": 'bio g.test 15000 "/O=Grid/CN=g test" bio # only the DN is quoted',
    named: line("chem", "c.test"),
  });
  const warnings = [];
  const read = async (environment) =>
    (await readVomses(undefined, { environment, warn: (warning) => warnings.push(warning.location) }))
      .map(({ address }) => address)
      .filter((address) => address.includes(".test"));
  assert.deepEqual(await read({ HOME: home }), ["a.test:15000", "b.test:15000", "g.test:15000"]);
  assert.deepEqual(warnings, [{ file: join(home, ".arc/vomses"), line: 4 }]);
  assert.deepEqual(await read({ HOME: home, X509_VOMSES: join(home, "named") }), ["c.test:15000"]);
  await assert.rejects(read({ X509_VOMSES: join(home, "none") }), /none does not exist/);
});

test("whatever a line holds, it gives a plain address or nothing", () => {
  const field = fc.oneof(fc.string(), fc.constantFrom("a.test", "15000", "bio"));
  const property = fc.property(fc.array(field, { minLength: 4, maxLength: 6 }), (fields) =>
    parseVomses(fields.map((each) => `"${each}"`).join(" "), "f").every(({ address }) => /^[\w.-]+:\d+$/.test(address)),
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("-S is read as arcproxy reads it, into one request for each VO", () => {
  const requests = (...specs) => vomsRequests(specs, KNOWN).map(({ servers, fqans }) => [servers.length, ...fqans]);
  assert.deepEqual(requests("bio:/Role=admin", "chem-ce", "bio:/bio/x/Role=NULL/Capability=NULL", "chem:all"), [
    [2, "/bio/Role=admin", "/bio/x"],
    [1, "/chem"],
  ]);
  assert.throws(() => requests("boi"), { code: "not-found", suggestion: /bio/ });
  for (const spec of ["bio:admin", "bio:/chem", "bio:/bio&lifetime=1", "bio:/bio/a b"]) {
    assert.throws(() => requests(spec), { code: "invalid-input" }, spec);
  }
});
