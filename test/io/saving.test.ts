import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BUFFERED_BYTES, saveStream } from "../../src/io/disk/files.ts";
import { ROOT, temporaryFolder } from "../support/files.ts";
import { run } from "../support/programs.ts";

test("a stream is saved in order, however it is cut into chunks", async (t) => {
  const folder = temporaryFolder(t);
  for (const sizes of [[], [0], [3, BUFFERED_BYTES, 0, 2 * BUFFERED_BYTES, 5], Array(3000).fill(1500)]) {
    const chunks = sizes.map((size) => randomBytes(size));
    const whole = Buffer.concat(chunks);
    assert.equal(await saveStream(chunks, folder, () => "file"), whole.length);
    assert.ok(whole.equals(readFileSync(join(folder, "file"))));
  }
});

test("a file of which the disk takes only a part does not appear", async (t) => {
  const folder = temporaryFolder(t);
  const script = `const { saveStream } = await import("./src/io/disk/files.ts");
    await saveStream([Buffer.alloc(1_500_000)], process.argv[1], () => "file")`;
  const node = [process.execPath, "--import", "tsx", "--input-type=module", "-e", script, folder];
  const { stderr } = await run("bash", ["-c", 'ulimit -f 1000 && exec "$@"', "bash", ...node], { cwd: ROOT });
  assert.match(stderr, /EFBIG/);
  assert.deepEqual(readdirSync(folder), []);
});
