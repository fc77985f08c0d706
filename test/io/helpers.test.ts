import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { readTextFile, writeFileAtomically } from "../../src/io/disk/files.ts";
import { readLines } from "../../src/io/disk/lines.ts";
import { openMigrated } from "../../src/io/disk/sqlite.ts";
import { isLoopback } from "../../src/io/net/loopback.ts";
import { mapInParallel } from "../../src/io/pacing/parallel.ts";
import { pause } from "../../src/io/pacing/pause.ts";
import { shellWord } from "../../src/io/text/shell.ts";
import { temporaryFolder } from "../support/files.ts";

test("after a failure, parallel work waits for what has begun and begins no more", async () => {
  const ended = [];
  const work = async (item) => {
    if (item === "bad") throw new Error(item);
    await pause(0.01);
    ended.push(item);
  };
  await assert.rejects(mapInParallel(["begun", "bad", "later"], work, 2), /bad/);
  assert.deepEqual(ended, ["begun"]);
});

test("a cancelled pause rejects with the signal's own reason", async () => {
  const reason = new Error("enough");
  await assert.rejects(pause(60, AbortSignal.abort(reason)), (error) => error === reason);
});

test("a database gets each migration once, none of a failed upgrade, and is refused by an older release", async (t) => {
  const path = join(temporaryFolder(t), "state.db");
  const migrations = ["CREATE TABLE counts (count)", "INSERT INTO counts VALUES (1)"];
  (await openMigrated(path, migrations.slice(0, 1))).close();
  await assert.rejects(openMigrated(path, [...migrations, "nonsense"]), { code: "store-failed" });
  const database = await openMigrated(path, migrations);
  assert.deepEqual(database.query("SELECT * FROM counts"), [{ count: 1 }]);
  database.close();
  await assert.rejects(openMigrated(path, migrations.slice(0, 1)), { code: "unsupported", message: /newer/ });
});

test("a file is written for its owner alone, leaves no draft, and is read only within the limit", async (t) => {
  const folder = join(temporaryFolder(t), "new");
  const path = join(folder, "file");
  await writeFileAtomically(path, "\uFEFFtext");
  assert.deepEqual([readdirSync(folder), statSync(path).mode & 0o777], [["file"], 0o600]);
  assert.equal(await readTextFile(path, 7), "text");
  await assert.rejects(readTextFile(path, 6), { code: "limit-exceeded" });
});

test("lines end in LF, CR or CRLF, even one that two chunks share, with or without gzip", async (t) => {
  const long = "x".repeat(2 ** 16 - 1);
  const text = `${long}\r\na\rb\n\nc`;
  const folder = temporaryFolder(t, { plain: text, "packed.gz": gzipSync(text) });
  for (const name of readdirSync(folder)) {
    const lines = [];
    for await (const line of readLines(join(folder, name))) lines.push(line);
    assert.deepEqual(lines, [long, "a", "b", "", "c"]);
  }
});

test("any text is one word to a shell", () => {
  const words = ["", "a b", "it's", "$HOME", "*", "~", "a=b", "\\", "two\nlines"];
  const output = execFileSync("sh", ["-c", `printf '%s|' ${words.map(shellWord).join(" ")}`], { encoding: "utf8" });
  assert.equal(output, `${words.join("|")}|`);
});

test("a name that only begins like this machine's is not taken for it", () => {
  const hosts = ["LOCALHOST", "127.1.0.2", "[::1]", "localhost.example.org", "127.0.0.1.example.org"];
  assert.deepEqual(hosts.filter(isLoopback), hosts.slice(0, 3));
});
