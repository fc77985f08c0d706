import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before, describe, test } from "node:test";
import { ROOT, temporaryFolder } from "../support/files.ts";
import { eventually, freePort, run } from "../support/programs.ts";

const MANIFEST = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const QUICK = ["--prefer-offline", "--no-audit", "--no-fund"];
const JOB = '&(executable="/bin/echo")(arguments="installed")(stdout="out.txt")';
const hasRegistry =
  spawnSync("npm", ["view", "libsql", "name", "--prefer-online", "--fetch-retries=0", "--fetch-timeout=20000"])
    .status === 0;

const scratch = temporaryFolder({ after });
const repository = join(scratch, "repository");
const gitUrl = `git+file://${repository}`;
let packing;

/** `npm test` passes on its own settings, and a PATH with the checkout's tools, which a user's shell has not. */
const USER = {
  ...Object.fromEntries(
    Object.keys(process.env).flatMap((name) =>
      /^npm_(package|config_(local_|global_)?prefix)/.test(name) ? [[name, undefined]] : [],
    ),
  ),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.includes("node_modules"))
    .join(delimiter),
};

async function succeed(program, args, { env, ...options } = {}) {
  const { stdout, stderr, status } = await run(program, args, { ...options, env: { ...USER, ...env } });
  assert.equal(status, 0, `${program} ${args.join(" ")}\n${stdout}${stderr}`);
  return stdout;
}

/** The working tree as one commit, so that what is tested need not be committed, and the checkout is left alone. */
async function commitCopy(cwd) {
  const listing = await succeed("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: ROOT });
  for (const name of listing.split("\0").filter((name) => name && existsSync(join(ROOT, name)))) {
    cpSync(join(ROOT, name), join(cwd, name));
  }
  const identity = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], [...identity, "commit", "-m", "Copy"]])
    await succeed("git", args, { cwd });
}

function tarball() {
  packing ??= succeed("npm", ["pack", ...QUICK, gitUrl], { cwd: scratch });
  return packing.then((said) => join(scratch, said.trim().split("\n").at(-1)));
}

async function installGlobally(t, ...source) {
  const prefix = temporaryFolder(t);
  await succeed("npm", ["install", "--global", "--prefix", prefix, ...QUICK, ...source], { cwd: prefix });
  return { bin: join(prefix, "bin"), root: join(prefix, "lib/node_modules/arcbroker") };
}

async function installAsDependency(t, ...source) {
  const project = temporaryFolder(t, { "package.json": '{ "type": "module" }' });
  const types = `@types/node@${MANIFEST.devDependencies["@types/node"]}`;
  await succeed("npm", ["install", ...QUICK, ...source, types], { cwd: project });
  return { project, bin: join(project, "node_modules/.bin"), root: join(project, "node_modules/arcbroker") };
}

async function tryCommands(t, { bin }) {
  const cwd = temporaryFolder(t);
  const env = { HOME: cwd, ARCBROKER_HOME: join(cwd, "state") };
  const command = (name, ...args) => succeed(join(bin, name), args, { cwd, env });
  for (const name of Object.keys(MANIFEST.bin)) assert.ok(statSync(join(bin, name)).mode & 0o100, name);

  await command("arcsub", "-C", "local:here", "--fetch", "results", "-e", JOB);
  const [folder] = readdirSync(join(cwd, "results"));
  assert.equal(readFileSync(join(cwd, "results", folder, "out.txt"), "utf8"), "installed\n");
  await command("arcbroker", "plugin", "install", "--directory", "python");
  await tryDashboard(join(bin, "arcbroker"), { cwd, env: { ...process.env, ...env } });
}

async function tryDashboard(program, options) {
  const port = await freePort();
  const service = spawn(program, ["serve", "--port", String(port)], { ...options, stdio: "ignore" });
  const ended = once(service, "exit");
  try {
    const home = `http://127.0.0.1:${port}/`;
    await eventually(() =>
      fetch(home).then(
        ({ ok }) => ok,
        () => assert.equal(service.exitCode, null),
      ),
    );
    const page = await (await fetch(home)).text();
    const names = [...page.matchAll(/(?:href|src)="([^"]+)"/g)].map(([, name]) => name);
    assert.deepEqual(names, ["icon.svg", "main.css", "main.js"]);
    for (const name of names) assert.equal((await fetch(home + name)).status, 200, name);
  } finally {
    service.kill();
    await ended;
  }
}

async function tryLibrary({ project }) {
  cpSync(join(import.meta.dirname, "consumer.ts"), join(project, "consumer.ts"));
  const strictly = ["--strict", "--module", "nodenext", "--target", "es2022", "--types", "node"];
  await succeed(join(ROOT, "node_modules/.bin/tsc"), [...strictly, "consumer.ts"], { cwd: project });
  const ranked = await succeed(process.execPath, ["consumer.js"], { cwd: project, env: { HOME: project } });
  assert.equal(ranked, "fast slow\n");
}

function filesIn(folder) {
  return readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());
}

describe("installed outside the checkout", {
  skip: !hasRegistry && "needs the npm registry",
  concurrency: true,
}, () => {
  before(() => commitCopy(repository));

  // With no script run, nothing can have been compiled or downloaded.
  test("from a tarball, globally", async (t) => {
    const installed = await installGlobally(t, "--ignore-scripts", await tarball());
    await tryCommands(t, installed);
    assert.deepEqual(filesIn(join(installed.root, "policies")), filesIn(join(repository, "policies")));

    const dist = join(installed.root, "dist");
    const ofThisMachine = [ROOT, scratch, "_cacache"];
    for (const name of filesIn(dist)) {
      const content = readFileSync(join(dist, name), "latin1");
      assert.deepEqual(
        ofThisMachine.filter((path) => content.includes(path)),
        [],
        name,
      );
    }
    const notices = readFileSync(join(dist, "THIRD-PARTY-NOTICES.txt"), "utf8");
    for (const name of ["undici", "yargs", "@jitl/quickjs-wasmfile-release-sync"]) {
      assert.match(notices, new RegExp(`^${name} [\\d.]+ \\(MIT\\)\n\n[^]{0,400}Copyright`, "mi"));
    }
  });

  test("from a tarball, as a dependency", async (t) => {
    const installed = await installAsDependency(t, "--ignore-scripts", await tarball());
    await tryCommands(t, installed);
    await tryLibrary(installed);
  });

  test("from git, globally", async (t) => {
    await tryCommands(t, await installGlobally(t, "--install-links", gitUrl));
  });

  test("from git, globally, in the way that npm gets wrong, is refused", async (t) => {
    await assert.rejects(installGlobally(t, gitUrl), /add --install-links/);
  });

  test("from git, as a dependency", async (t) => {
    const installed = await installAsDependency(t, gitUrl);
    await tryCommands(t, installed);
    await tryLibrary(installed);
  });
});
