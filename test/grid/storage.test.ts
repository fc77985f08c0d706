import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { gridToken, STORAGE } from "../support/grid.ts";
import { commandPath, eventually, run } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";

const TOKEN = await gridToken({ scopes: "storage.read:/ storage.create:/ storage.modify:/" });
const WITH_TOKEN = { BEARER_TOKEN: TOKEN, X509_USER_PROXY: "/nonexistent" };
const TREE = {
  "tree/empty": "",
  "tree/large": randomBytes(3_000_000),
  "tree/a b/é&<+>#%41;=.txt": "odd",
  ...Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`tree/d${n % 3}/e${n % 2}/${n}`, randomBytes(n * 100)])),
};

/** A user, and the name of a folder of theirs on one server, which does not exist yet. */
function setUp(t, server, { files = TREE, environment = WITH_TOKEN } = {}) {
  const name = randomUUID();
  const disk = join(process.env.MINIGRID_STORAGE, server, name);
  t.after(() => rmSync(disk, { recursive: true, force: true }));
  const user = shellUser(t, { files, environment });
  async function must(...args) {
    const { status, stdout, stderr } = await user.run("arcbroker", ...args);
    assert.equal(status, 0, stderr);
    return stdout;
  }
  const fails = async (...args) => (await user.run("arcbroker", ...args)).stderr;
  return { user, must, fails, disk, name, url: `${STORAGE[server]}/${name}` };
}

async function assertSameTrees(first, second) {
  const { status, stdout, stderr } = await run("diff", ["-r", first, second]);
  assert.equal(status, 0, stdout + stderr);
}

describe("real storage", { concurrency: 2 }, () => {
  for (const server of Object.keys(STORAGE)) {
    test(`a tree goes up to ${server}, is listed, comes back the same, and is deleted`, async (t) => {
      const { user, must, fails, disk, url } = setUp(t, server);
      mkdirSync(user.path("tree/void"));
      assert.match(await must("cp", "-r", "tree", `${url}/deep/er/`), /^Copied 43 files, 2.9 MB\n$/);
      await assertSameTrees(user.path("tree"), join(disk, "deep/er/tree"));
      const tree = `${url.replace("https", "davs")}/deep/er/tree`;
      assert.equal(await must("ls", tree), "a b/\nd0/\nd1/\nd2/\nempty\nlarge\nvoid/\n");
      assert.match(await must("ls", "-l", `${tree}/large`), /^ +3000000 {2}\d{4}-\d\d-\d\d [\d:]{8} {2}large\n$/);
      await must("cp", "-r", tree, "back");
      await assertSameTrees(user.path("tree"), user.path("back"));

      assert.match(await fails("cp", "tree/empty", `${tree}/large`), /exists already/);
      await must("rm", `${tree}/empty`);
      assert.equal(await must("cp", "-rn", "tree", `${url}/deep/er/`), "Copied 1 file, 0 B; skipped 42\n");
      await must("cp", "-f", "tree/empty", `${tree}/large`);
      assert.equal(readFileSync(join(disk, "deep/er/tree/large")).length, 0);

      await must("mkdir", `${url}/x/y`, `${url}/x`);
      assert.match(await fails("mkdir", `${tree}/large`), /is a file/);
      assert.match(await fails("rm", `${url}/x`), /is a folder/);
      assert.match(await fails("ls", `${url}/none`), /does not exist/);
      await must("rm", "-r", url);
      assert.ok(!existsSync(disk));
    });

    test(`a copy to or from ${server} that is interrupted leaves no file under its name`, async (t) => {
      const { user, must, disk, url } = setUp(t, server, { files: { huge: "" } });
      await must("mkdir", url);
      await must("cp", "huge", `${url}/source`);
      for (const path of [user.path("huge"), join(disk, "source")]) truncateSync(path, 300_000_000);
      mkdirSync(user.path("down"));
      const ways = [
        { args: ["huge", `${url}/copy`], folder: disk },
        { args: [`${url}/source`, "down/copy"], folder: user.path("down") },
      ];
      for (const { args, folder } of ways) {
        for (const signal of ["SIGINT", "SIGKILL"]) {
          const added = () => readdirSync(folder).filter((name) => name !== "source");
          const options = { cwd: user.home, env: { ...process.env, ...user.env }, stdio: "ignore" };
          const child = spawn(process.execPath, [commandPath("arcbroker"), "cp", ...args], options);
          await eventually(() => added().length > 0, { everyMs: 2 });
          child.kill(signal);
          await once(child, "close");
          assert.ok(!added().includes("copy"));
          if (signal === "SIGINT") await eventually(() => added().length === 0, { seconds: 20 });
        }
      }
    });
  }

  test("xrootd takes the proxy, refuses a stranger and a token that may only read, and is spared a ?", async (t) => {
    const { must, fails, url, disk } = setUp(t, "xrootd", { files: { f: "text" }, environment: {} });
    await must("cp", "f", `${url}/`);
    assert.match(await fails("ls", url, "--no-authentication"), /403/);
    assert.match(await fails("rm", `${url}/f%3Fx`), /cannot take a name with "\?"/);
    const environment = { ...WITH_TOKEN, BEARER_TOKEN: await gridToken({ scopes: "storage.read:/" }) };
    assert.match(await setUp(t, "xrootd", { environment }).fails("cp", "tree/large", `${url}/g`), /\/g answered 403/);
    assert.deepEqual(readdirSync(disk), ["f"]);
  });

  test("a file that has decayed since xrootd took its checksum is not delivered", async (t) => {
    const { user, must, fails, url, disk } = setUp(t, "xrootd", { files: { f: "sound" } });
    await must("cp", "f", `${url}/`);
    const decay = 'cp -p "$0" "$1" && printf r | dd of="$0" conv=notrunc && touch -r "$1" "$0"';
    await run("sh", ["-c", decay, join(disk, "f"), user.path("times")]);
    assert.match(await fails("cp", `${url}/f`, "back"), /has the adler32 \w{8}, but what was copied has/);
    assert.ok(!existsSync(user.path("back")));
  });

  test("redirects are followed, and to another host with the proxy but without the token", async (t) => {
    const { user, must, fails, url, name } = setUp(t, "se");
    await must("cp", "tree/large", `${url}/`);
    const redirected = `${STORAGE.dav}/se/${name}/large`;
    assert.match(
      await fails("cp", redirected, "back"),
      /redirected to se\.grid\.test:1095, .* a token is not passed on/,
    );

    const onApache = setUp(t, "dav", { environment: {} });
    await onApache.must("cp", redirected, `${onApache.url}/`);
    await must("cp", `${STORAGE.dav}/moved/${onApache.name}/large`, "back");
    assert.ok(readFileSync(user.path("back")).equals(TREE["tree/large"]));
  });
});
