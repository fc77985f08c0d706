import assert from "node:assert/strict";
import { readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { formatProblem } from "../../src/model/errors.ts";
import { createKeyFile, readPublicKey } from "../../src/policy/channels/key-file.ts";
import { publishChannel } from "../../src/policy/channels/publish.ts";
import { tryChannel } from "../../src/rank/pool/channel-trial.ts";
import { temporaryFolder } from "../support/files.ts";
import { NOW } from "./channel.ts";

const SCRIPT = 'export default { parameters: { weight: { type: "number", default: 1 } }, score: () => 1 };';
const MANIFEST = 'vo = "atlas"\n[policies.fast]\n';

async function admin(t, files = {}) {
  const folder = temporaryFolder(t, { "channel/channel.toml": MANIFEST, "channel/fast.js": SCRIPT, ...files });
  const path = (name) => join(folder, name);
  const { publicKey } = await createKeyFile(path("vo.key"));
  const publish = ({ key = "vo.key", ...options } = {}) =>
    publishChannel(path("channel"), {
      keyFile: path(key),
      out: path("www"),
      now: () => NOW,
      checkScripts() {},
      ...options,
    });
  return { path, publicKey, publish };
}

const checkScripts = (manifest) => tryChannel(manifest, assert.fail);
const saying = (pattern) => (error) => pattern.test(formatProblem(error));

test("a manifest from Windows becomes a bundle with its scripts inside", async (t) => {
  const manifest = `\uFEFFvo = "atlas"\r\nvalidFor = "2 weeks"\r\n[policies.quick]\r\nscript = "fast.js"\r
parameters = { weight = 3 }\r\n[[taskTypes]]\r\nname = "sim"\r\nscript = "types/sim.js"\r\nexecutable = "sim*"\r\n`;
  const estimator = "export default () => 60;";
  const { publish } = await admin(t, { "channel/channel.toml": manifest, "channel/types/sim.js": estimator });
  const { bundle, file } = await publish({ checkScripts });
  assert.deepEqual(bundle, {
    vo: "atlas",
    version: 1,
    publishedAt: NOW,
    expiresAt: NOW + 14 * 86_400,
    default: "quick",
    policies: [{ name: "quick", script: SCRIPT, parameters: { weight: 3 } }],
    taskTypes: [{ name: "sim", script: estimator, executable: "sim*" }],
  });
  assert.ok(!readFileSync(file, "utf8").includes("PRIVATE"));
});

test("a channel can carry a shipped policy with parameters of its own", async (t) => {
  const { publish } = await admin(t, {
    "channel/channel.toml": `${MANIFEST}parameters = { fetchMbps = 800 }`,
    "channel/fast.js": 'export { default } from "arcbroker:network-aware";',
  });
  assert.deepEqual((await publish({ checkScripts })).bundle.policies[0].parameters, { fetchMbps: 800 });
});

test("versions only rise", async (t) => {
  const { publish } = await admin(t);
  const version = async (version) => (await publish({ version })).bundle.version;
  assert.deepEqual([await version(), await version(), await version(10), await version()], [1, 2, 10, 11]);
  await assert.rejects(version(11), /members would refuse 11/);
  await assert.rejects(version(11.5), /version/);
});

test("only the newest key of the channel may publish", async (t) => {
  const { path, publish } = await admin(t);
  await publish();
  await createKeyFile(path("unrelated.key"));
  await assert.rejects(publish({ key: "unrelated.key" }), /cannot follow .*signature does not match/);
  await createKeyFile(path("next.key"), { replaces: path("vo.key") });
  assert.equal((await publish({ key: "next.key" })).bundle.version, 2);
  await assert.rejects(publish(), /this key was replaced/);
  await assert.rejects(publish({ key: "next.key.pub" }), /is not a signing key/);
});

test("a key is private and never overwritten, and its public half reads back", async (t) => {
  const { path, publicKey } = await admin(t);
  assert.equal(statSync(path("vo.key")).mode & 0o777, 0o600);
  await assert.rejects(createKeyFile(path("vo.key")), /never overwritten/);
  await assert.rejects(createKeyFile(path("vo.key/inside")), /cannot write/);
  writeFileSync(path("mailed.pub"), `\uFEFF ${publicKey}\r\n\r\n`);
  for (const given of [publicKey, path("vo.key.pub"), path("mailed.pub")]) {
    assert.equal(await readPublicKey(given), publicKey);
  }
  await assert.rejects(readPublicKey(publicKey.slice(0, -1)), /followed by 43 characters/);
  await assert.rejects(readPublicKey(path("vo.key")), (error) => !error.message.includes("PRIVATE"));
});

test("a mistake is named, and the published bundle stays", async (t) => {
  const { path, publish } = await admin(t, {
    "outside.js": SCRIPT,
    "channel/broken.js": "\n\nexport default {{",
    "channel/throws.js": "export default {\n  score: (job) => job.nothing.here,\n};",
    "channel/huge.js": `/*${"\n".repeat(600_000)}*/`,
  });
  symlinkSync(path("outside.js"), path("channel/link.js"));
  const { file } = await publish();
  const published = readFileSync(file, "utf8");
  for (const [addition, reason] of [
    ["[policies.broken]", /broken.js:3/],
    ["[policies.throws]", /throws.js:2/],
    ['[[taskTypes]]\nname = "sim"\nscript = "broken.js"', /broken.js:3.*task type "sim"/],
    ["parameters = { wieght = 2 }", /wieght.*did you mean "weight"/],
    ['script = "../outside.js"', /lies outside/],
    ["[policies.link]", /lies outside/],
    ["[policies.absent]", /absent.js does not exist/],
    ['[policies.FAST]\nscript = "fast.js"', /two have the same name/],
    ["[policies.huge]", /larger than 1 MB/],
    ["scirpt = 1", /unknown key policies.fast.scirpt/],
    ["script = ", /channel.toml:3/],
  ]) {
    writeFileSync(path("channel/channel.toml"), MANIFEST + addition);
    await assert.rejects(publish({ checkScripts }), saying(reason), addition);
  }
  writeFileSync(path("channel/channel.toml"), `default = "slow"\n${MANIFEST}`);
  await assert.rejects(publish(), /default names none/);
  assert.equal(readFileSync(file, "utf8"), published);
});
