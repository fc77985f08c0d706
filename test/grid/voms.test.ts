import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { DAY } from "../../src/model/time.ts";
import { PATIENT } from "../support/grid.ts";
import { run } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";

const PATH = join(process.env.HOME, ".arc/vomses");
const VOMSES = existsSync(PATH) && readFileSync(PATH, "utf8");

/** Someone whom the sites know only as a member of the VO. */
function member(t, files = {}) {
  const user = shellUser(t, { files: { ...PATIENT, ".arc/vomses": VOMSES, ...files } });
  Object.assign(user.env, {
    X509_USER_CERT: join(process.env.MINIGRID_MEMBER, "usercert.pem"),
    X509_USER_KEY: join(process.env.MINIGRID_MEMBER, "userkey.pem"),
    X509_USER_PROXY: user.path("proxy"),
  });
  const proxy = (...args) => user.run("arcbroker", "proxy", ...args);
  return { ...user, proxy, shown: () => user.json("arcbroker", "proxy", "-I") };
}

describe("a real VOMS server", { concurrency: true, skip: !VOMSES && "needs the grid's part voms" }, () => {
  test("ARC 6 and 7 admit our proxy by its attributes and not without, and arcproxy reads it", async (t) => {
    const user = member(t);
    const submit = (site) => user.run("arcsub", "-C", site, "-e", "&(executable=/bin/true)");
    const sites = ["ce1.grid.test", "ce4.grid.test"];
    await user.proxy();
    for (const { stdout, stderr } of await Promise.all(sites.map(submit))) {
      assert.match(stdout + stderr, /does not admit this identity/);
    }
    assert.equal((await user.proxy("-S", "testvo:/Role=production", "-S", "testvo:/testvo/chem")).stderr, "");
    for (const { status, stderr } of await Promise.all(sites.map(submit))) assert.equal(status, 0, stderr);
    await user.until("Finished", "-a");

    const trusted = ["-s", join(process.env.MINIGRID_MEMBER, "../vomsdir")];
    for (const command of [["arcproxy"], ["arc7", "arcproxy"]]) {
      const { stdout, stderr } = await run("env", [...command, "-I", ...trusted], { env: user.env });
      assert.match(stdout, /attribute : \/testvo\/Role=production\nattribute : \/testvo\/chem\n/);
      assert.match(stdout, /Time left for AC: 11 hours/);
      assert.doesNotMatch(stdout + stderr, /error|invalid/i);
    }
  });

  test("an unknown role, or a stranger to the VO, gets the server's reason and keeps the old proxy", async (t) => {
    const user = member(t, { ".arc/client.conf": "[common]\ndefaultvoms = testvo:/testvo/chem\n" });
    await user.proxy();
    const before = await user.shown();
    assert.equal(before.memberships[0].fqans[0].replace(/\/Role=NULL.*/, ""), "/testvo/chem");
    const { status, stderr } = await user.proxy("-S", "testvo:/testvo/Role=boss");
    assert.equal(status, 1);
    assert.match(stderr, /refused \/testvo\/Role=boss: .*Unable to satisfy/);
    const stranger = ["-C", process.env.X509_USER_CERT, "-K", process.env.X509_USER_KEY];
    assert.match((await user.proxy("-S", "testvo", ...stranger)).stderr, /User unknown to this VO/);
    assert.equal((await user.shown()).subject, before.subject);
  });

  test("a dead first server is passed over, and named", async (t) => {
    const dead = VOMSES.replace("15000", "15001");
    const user = member(t, { ".arc/vomses": dead + VOMSES });
    const { status, stderr } = await user.proxy("-S", "testvo");
    assert.equal(status, 0);
    assert.match(stderr, /^WARNING: cannot connect to voms.grid.test:15001/);
    assert.equal((await user.shown()).memberships[0].vo, "testvo");
    writeFileSync(user.path(".arc/vomses"), dead);
    assert.match((await user.proxy("-S", "testvo")).stderr, /^ERROR: no attributes of testvo could be had: cannot/);
  });

  test("attributes whose life the server has shortened are taken, with a warning", async (t) => {
    const user = member(t);
    const { status, stderr } = await user.proxy("-S", "testvo", "--lifetime", "3d");
    assert.deepEqual([status, stderr], [0, "WARNING: testvo gives its attributes for only 1 d\n"]);
    const { expiresAt, memberships } = await user.shown();
    assert.equal(Math.round((expiresAt - memberships[0].expiresAt) / DAY), 2);
  });
});
