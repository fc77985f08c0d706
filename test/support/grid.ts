import assert from "node:assert/strict";
import { join } from "node:path";
import { createGridClient } from "../../src/credentials/grid-client.ts";
import { findTrust } from "../../src/credentials/trust.ts";
import { writeAdl } from "../../src/describe/adl/write.ts";
import { memoryCache } from "../../src/io/disk/cache.ts";
import { createArexSite } from "../../src/sites/arex/arex-site.ts";
import { ROOT } from "./files.ts";
import { logIn } from "./login.ts";
import { run } from "./programs.ts";
import { shellUser } from "./shell-user.ts";

// For code that runs under `minigrid run`.

export const STORAGE = {
  xrootd: "https://xrootd.grid.test:1094",
  se: "https://se.grid.test:1095",
  dav: "https://dav.grid.test",
};

/** A shell user's files, with which the commands outwait a machine that is running a whole grid. */
export const PATIENT = {
  ".arc/client.conf": "[common]\ntimeout = 120\n",
  "state/settings.toml": "[discovery]\ndeadline = 120\n",
};

const ISSUER = "https://login.grid.test";

export function minigrid(...args) {
  return run(join(ROOT, "test/grid/minigrid"), args.map(String));
}

/** Our `Site` for one of the grid's. `options` are those of `createArexSite`. */
export function openSite(name, credentials, options = {}) {
  const client = createGridClient({ credentials, trust: findTrust({ environment: process.env }), timeoutSeconds: 120 });
  const endpoint = `https://${name}.grid.test/arex`;
  return createArexSite({ endpoint, client, credentials, writeJobs: writeAdl, cache: memoryCache(), ...options });
}

/** By default, with all of `compute.*`. */
export async function gridToken({ seconds = 3600, subject = "token-user", scopes = "" } = {}) {
  return (await minigrid("token", seconds, subject, scopes)).stdout.trim();
}

/** A shell user who has nothing but a device login. */
export async function loggedInUser(t, name, files = {}) {
  const user = shellUser(t, { files: { ...PATIENT, ...files } });
  Object.assign(user.env, { X509_USER_PROXY: "", TMPDIR: user.home, XDG_RUNTIME_DIR: user.home });
  const approve = (code) =>
    run("curl", ["--capath", process.env.X509_CERT_DIR, `${ISSUER}/approve?user=${name}&code=${code}`]);
  const { status, stderr } = await logIn(user, [ISSUER], approve);
  assert.equal(status, 0, stderr);
  return user;
}
