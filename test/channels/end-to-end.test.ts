import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { createBroker } from "../../src/broker/create-broker.ts";
import { createJob } from "../../src/model/job.ts";
import { ROOT, temporaryFolder } from "../support/files.ts";
import { follow, scriptOf } from "../support/manual.ts";
import { eventually, runCommand } from "../support/programs.ts";
import { shellUser } from "../support/shell-user.ts";
import { serveOnLoopback } from "../support/web-server.ts";

function serveFolder(t, folder) {
  return serveOnLoopback(t, (request, reply) =>
    readFile(join(folder, request.url)).then(
      (content) => reply.end(content),
      () => reply.writeHead(404).end(),
    ),
  );
}

test("the commands of docs/vo-admin.md work in order", async (t) => {
  const WEB_ROOT = temporaryFolder(t);
  const { stdout, read } = await follow(t, scriptOf("vo-admin.md"), {
    WEB_ROOT,
    WEB_URL: await serveFolder(t, WEB_ROOT),
  });
  const states = [...stdout.matchAll(/^astro: version (.*)$/gm)].map(([, state]) => state);
  assert.deepEqual(states, ["1", "2", "1, pinned", "2, pinned", "2", "2", "3", "3"]);
  assert.ok(stdout.trimEnd().endsWith(read("next.key.pub").trim()));
});

const FAVOURITE = `export default {
  parameters: { site: { type: "string", default: "" } },
  score: (job, target, { parameters }) => Number(target.site.startsWith(parameters.site)),
};`;
const GRID = `file:${join(ROOT, "infosys-fixtures/test-grid/glue2-xml")}`;

test("an admin's updates reach a member's commands and a running broker", async (t) => {
  const folder = temporaryFolder(t, { "channel/favourite.js": FAVOURITE, "job.xrsl": '&(executable="/bin/true")' });
  const home = temporaryFolder(t);
  const environment = { HOME: home, ARCBROKER_HOME: home };
  const arcbroker = (...args) => runCommand("arcbroker", [...args, "--json"], { cwd: folder, env: environment });
  const succeed = async (...args) => {
    const { stdout, stderr, status } = await arcbroker(...args);
    assert.equal(status, 0, stderr);
    return { ...JSON.parse(stdout), stderr };
  };
  const publish = (site) => {
    const manifest = `vo = "astro"\n[policies.favourite]\nparameters = { site = "${site}" }`;
    writeFileSync(join(folder, "channel/channel.toml"), manifest);
    return succeed("policy", "publish", "channel", "--key", "vo.key", "--out", "www");
  };
  const rank = async (policy) => {
    const { jobs, stderr } = await succeed("rank", "-C", GRID, "--broker", policy, "job.xrsl");
    return { best: jobs[0].ranked[0].site, stderr };
  };

  const { publicKey } = await succeed("policy", "keygen", "vo.key");
  await publish("ce2");
  await succeed("policy", "subscribe", await serveFolder(t, join(folder, "www")), publicKey, "--deadline", "1 min");
  assert.equal((await rank("astro/favourite")).best, "ce2.grid.test");
  assert.equal((await rank("astro/:site=ce3")).best, "ce3.grid.test");

  await publish("ce3");
  for (const { best, stderr } of await Promise.all([rank("astro/"), rank("astro/"), rank("astro/")])) {
    assert.equal(best, "ce3.grid.test");
    assert.doesNotMatch(stderr, /astro/);
  }

  const broker = await createBroker({ home, environment });
  t.after(() => broker.close());
  const brokersBest = async () => {
    const decisions = await broker.rank([createJob({ executable: "/bin/true" })], {
      sites: [GRID],
      policy: "astro/",
    });
    return decisions[0].ranked[0].site;
  };
  assert.equal(await brokersBest(), "ce3.grid.test");
  const { file } = await publish("ce1");
  await eventually(async () => (await brokersBest()) === "ce1.grid.test", { everyMs: 500 });

  writeFileSync(join(folder, file), readFileSync(join(folder, file), "utf8").replace("ce1", "ce2"));
  const tampered = await rank("astro/");
  assert.equal(tampered.best, "ce1.grid.test");
  assert.match(tampered.stderr, /signature does not match.*going on with version 3/);
  const update = await arcbroker("policy", "update");
  assert.deepEqual([update.status, JSON.parse(update.stdout).failures[0].code], [1, "refused"]);
});

test("a policy that fails its own cases is published only by force", async (t) => {
  const cases = (site) =>
    `[[case]]\nname = "prefers ${site}"\ngrid = "${GRID.slice("file:".length)}"\nparameters = { site = "ce2" }\nexpect = { first = "${site}.grid.test" }\n`;
  const files = { "channel/favourite.js": FAVOURITE, "channel/channel.toml": 'vo = "astro"\n[policies.favourite]' };
  const user = shellUser(t, { files: { ...files, "channel/favourite.test.toml": cases("ce3") } });
  await user.run("arcbroker", "policy", "keygen", "vo.key");
  const publish = (...flags) =>
    user.run("arcbroker", "policy", "publish", "channel", "--key", "vo.key", "--out", "www", ...flags);

  assert.match((await publish()).stderr, /favourite fails its case "prefers ce3".*--force/s);
  assert.equal(existsSync(user.path("www/bundle.json")), false);
  assert.match((await publish("--force")).stdout, /Published version 1/);
  writeFileSync(user.path("channel/favourite.test.toml"), cases("ce2"));
  assert.match((await publish()).stdout, /Published version 2/);
});
