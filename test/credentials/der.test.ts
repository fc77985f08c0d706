import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { der, derTime, pemBlocks, readDer, readTime, TAG } from "../../src/credentials/der.ts";
import { readList } from "../../src/credentials/revocation.ts";
import { temporaryFolder } from "../support/files.ts";
import { damaged, survives } from "../support/fuzz.ts";
import { createAuthority, revocationList } from "../support/pki.ts";

const SEEDED = { seed: 1, numRuns: 300 };

test("content of any length, and any time on either side of 2050, is read as it was written", () => {
  const isKept = (length, time) => {
    const content = Buffer.alloc(length, 7);
    assert.deepEqual(readDer(der(TAG.sequence, content)).content, content);
    assert.equal(readTime(readDer(derTime(time))), time);
  };
  const lengths = fc.oneof(fc.nat(300), fc.constantFrom(127, 128, 255, 256, 65_535, 65_536));
  fc.assert(fc.property(lengths, fc.integer({ min: 0, max: 4e9 }), isKept), SEEDED);
});

test("any damage to a revocation list gives a list or a BrokerError", async (t) => {
  const path = join(temporaryFolder(t), "list.r0");
  const [list] = pemBlocks(revocationList(createAuthority(), [1n, 2n]), "X509 CRL");
  const isRead = (bytes) => {
    writeFileSync(path, bytes);
    return survives(() => assert.ok(!Number.isNaN(readList(path)[0].nextUpdate)));
  };
  await fc.assert(fc.asyncProperty(fc.oneof(damaged(list), fc.uint8Array()), isRead), SEEDED);
});
