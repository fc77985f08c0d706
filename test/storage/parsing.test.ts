import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { escapeXml } from "../../src/io/text/xml.ts";
import { parseAddress } from "../../src/storage/address.ts";
import { createSummer, parseDigest } from "../../src/storage/checksum.ts";
import { parseListing } from "../../src/storage/listing.ts";

const RUNS = { seed: 1, numRuns: 200 };
const listingOf = (...hrefs) =>
  `<multistatus>${hrefs.map((href) => `<response><href>${escapeXml(href)}</href></response>`).join("")}</multistatus>`;

test("Adler-32 is as RFC 1950 defines it, however the bytes are divided", async () => {
  const run = fc.tuple(fc.nat(20_000), fc.constantFrom(0, 0x80, 0xff)).map(([size, byte]) => Buffer.alloc(size, byte));
  const chunks = fc.array(fc.oneof(run, fc.uint8Array({ maxLength: 300 }).map(Buffer.from)));
  const property = fc.asyncProperty(chunks, async (parts) => {
    const summer = createSummer("adler32");
    for (const part of parts) await summer.update(part);
    let [a, b] = [1, 0];
    for (const byte of Buffer.concat(parts)) {
      a = (a + byte) % 65_521;
      b = (b + a) % 65_521;
    }
    assert.equal(await summer.hex(), (b * 65_536 + a).toString(16).padStart(8, "0"));
  });
  await fc.assert(property, RUNS);
});

test("a Digest header is read in each spelling that servers use", () => {
  const md5 = { algorithm: "md5", hex: "d41d8cd98f00b204e9800998ecf8427e" };
  assert.deepEqual(parseDigest("crc32c=AAAAAA==, ADLER32=84B021F"), { algorithm: "adler32", hex: "084b021f" });
  assert.deepEqual(parseDigest("MD5=1B2M2Y8AsgTpgAmY7PhCfg=="), md5);
  assert.deepEqual(parseDigest(`md5=${md5.hex}`), md5);
  for (const header of ["", "adler32=", "md5=abc", "constructor=1"]) assert.equal(parseDigest(header), undefined);
});

test("a listing gives back any name, encoded or literal, and none that leads out of its folder", () => {
  const names = fc.string({ unit: "grapheme", minLength: 1 }).filter((name) => !/^\.\.?$|\//.test(name));
  const nameIn = (href, isLiteral) => parseListing(listingOf(href, "/d/"), "d", isLiteral).children[0].name;
  const property = fc.property(names, (name) => {
    assert.equal(nameIn(`https://se.test/d/${encodeURIComponent(name)}`, false), name);
    assert.equal(nameIn(`/d/${name}`, true), name);
  });
  fc.assert(property, RUNS);
  for (const href of ["/d/..", "/d/%2e%2e", "/d/..%2Fx", "/d/a/b", "/d/%00", "/d/%zz", "/e"]) {
    assert.throws(() => nameIn(href, false), { code: "bad-reply" }, href);
  }
});

test("an address is a URL or a path, and one that could mean another file is refused", () => {
  assert.equal(parseAddress("DAVS://se.test:2880/a b").href, "https://se.test:2880/a%20b");
  assert.deepEqual([parseAddress("file:///tmp/a%20b"), parseAddress("run:1.dat")], ["/tmp/a b", "run:1.dat"]);
  for (const scheme of ["gsiftp", "root", "srm", "rucio", "s3"]) {
    const refusal = { message: new RegExp(`not by ${scheme}$`), suggestion: "use ARC's arccp" };
    assert.throws(() => parseAddress(`${scheme}://se.test/a`, "arccp"), refusal);
  }
  for (const text of ["https://se.test/run#1", "https://se.test/50%", "https://me:secret@se.test/a", "https://", ""]) {
    assert.throws(() => parseAddress(text), { code: "invalid-input", message: /^(?!.*secret)/ }, text);
  }
});
