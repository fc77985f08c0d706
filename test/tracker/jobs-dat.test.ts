import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { cellsOf, listedJobOf } from "../../src/tools/jobs-dat/rows.ts";

test("any name comes back from its row, which holds nothing that would break ARC's SQL", () => {
  const unit = fc.oneof(fc.constantFrom("%", "%27", "'", "#", "\r\n", "\0", "0a"), fc.string({ unit: "grapheme" }));
  const isKept = (name) => {
    const [cell] = cellsOf({ uri: "https://ce.example.org:443/arex/rest/1.0/jobs/a1", name }, ["name"]);
    const row = { name: cell };
    assert.doesNotMatch(row.name, /['#\r\n\0]/);
    assert.equal(listedJobOf(row).name ?? "", name);
  };
  fc.assert(
    fc.property(
      fc.array(unit).map((parts) => parts.join("")),
      isKept,
    ),
    { seed: 1 },
  );
});
