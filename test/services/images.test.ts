import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { chmodSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { buildImage, buildRoot, NEEDS_APPTAINER, pathWithApptainer } from "../support/apptainer.ts";
import { temporaryFolder } from "../support/files.ts";
import { filesIn } from "../support/launcher-contract.ts";
import { freePort } from "../support/programs.ts";
import { LOCAL_SITE, startService } from "../support/service.ts";
import { shellUser } from "../support/shell-user.ts";
import { shell, tesClient } from "../support/tes.ts";
import { serveOnLoopback } from "../support/web-server.ts";

const OCI = "application/vnd.oci.image";
const digestOf = (bytes) => `sha256:${hash("sha256", bytes)}`;

/** What a registry serves for the image `tool:1`, by path. */
function registryFor(root) {
  const layer = execFileSync("tar", ["-C", root, "-c", "."], { maxBuffer: 2 ** 26 });
  const architecture = process.arch === "x64" ? "amd64" : process.arch;
  const rootfs = { type: "layers", diff_ids: [digestOf(layer)] };
  const blobs = [Buffer.from(JSON.stringify({ architecture, os: "linux", config: {}, rootfs })), gzipSync(layer)];
  const [config, ...layers] = [`${OCI}.config.v1+json`, `${OCI}.layer.v1.tar+gzip`].map((mediaType, index) => ({
    mediaType,
    digest: digestOf(blobs[index]),
    size: blobs[index].length,
  }));
  const manifest = JSON.stringify({ schemaVersion: 2, mediaType: `${OCI}.manifest.v1+json`, config, layers });
  return {
    "/v2/": "{}",
    ...Object.fromEntries(["1", digestOf(manifest)].map((name) => [`/v2/tool/manifests/${name}`, manifest])),
    ...Object.fromEntries(blobs.map((blob) => [`/v2/tool/blobs/${digestOf(blob)}`, blob])),
  };
}

test("an image may be a path on the node, a URL or a name in a registry", NEEDS_APPTAINER, async (t) => {
  // The registry here has no TLS, which the site's Apptainer must be told.
  const script = `#!/bin/sh\nTMPDIR=/not/in/the/image APPTAINER_TMPDIR=/tmp APPTAINER_NOHTTPS=true PATH=${pathWithApptainer()} exec apptainer "$@"`;
  const programs = temporaryFolder(t, { apptainer: script });
  chmodSync(`${programs}/apptainer`, 0o755);
  const environment = { PATH: `${programs}:${process.env.PATH}` };
  const user = shellUser(t, { environment, files: { "state/settings.toml": "tracking = { retryPause = 0.1 }" } });
  buildRoot(user.path("root"), { mark: "inside\n" });
  buildImage(user.path("tool.sif"), { mark: "inside\n" });
  const pages = { ...registryFor(user.path("root")), "/tool.sif": readFileSync(user.path("tool.sif")) };
  const layerPath = Object.keys(pages).findLast((path) => path.includes("/blobs/"));
  const requests = [];
  const origin = await serveOnLoopback(t, ({ url }, response) => {
    requests.push(url);
    const page = pages[url] ?? JSON.stringify({ errors: [{ code: "MANIFEST_UNKNOWN", message: "manifest unknown" }] });
    const headers = { "content-length": page.length, "docker-content-digest": digestOf(page) };
    response.writeHead(pages[url] ? 200 : 404, { ...headers, "content-type": `${OCI}.manifest.v1+json` }).end(page);
  });
  const { host } = new URL(origin);

  const runIn = (image) => user.run("arcbroker", "run", "-C", "local:here", "--container", image, "--", "cat", "/mark");
  const good = [user.path("root"), `${origin}/tool.sif`, `docker://${host}/tool:1`];
  for (const { stdout, stderr } of await Promise.all(good.map(runIn))) assert.equal(stdout, "inside\n", stderr);
  // No other site would find these, so the exit code is the job's own.
  for (const { status, stderr } of await Promise.all([`docker://${host}/tool:2`, `${origin}/tol.sif`].map(runIn))) {
    assert.deepEqual([status, /manifest unknown|not found/.test(stderr)], [255, true], stderr);
  }
  const unreachable = await runIn(`docker://127.0.0.1:${await freePort()}/tool:1`);
  assert.deepEqual([unreachable.status, /the container did not start/.test(unreachable.stderr)], [125, true]);

  requests.length = 0;
  const job = `&(jobname="t"#$(INDEX))(container="docker://${host}/tool:1")(executable=/bin/sh)(stdout=out)
    (arguments=-c "cat /mark >$(mktemp) && cat /mark")(outputfiles=("/" ""))`;
  const flags = ["-C", "local:here", "--array", "1-3", "--pack", "3", "--fetch", "got"];
  const packed = await user.run("arcsub", ...flags, "-e", job);
  const expected = { "t1/out": "inside\n", "t2/out": "inside\n", "t3/out": "inside\n" };
  assert.deepEqual(filesIn(user.path("got")), expected, packed.stderr);
  assert.equal(requests.filter((url) => url === layerPath).length, 1);

  const service = await startService(t, { settings: LOCAL_SITE, environment, users: ["ann"] });
  const executors = [user.path("root"), `${host}/tool:1`].map((image) => shell("cat /mark", { image }));
  const { log } = await tesClient(service, service.users.ann).run({ executors });
  assert.deepEqual(
    log.logs.map(({ stdout }) => stdout),
    ["inside\n", "inside\n"],
    JSON.stringify(log),
  );
});
