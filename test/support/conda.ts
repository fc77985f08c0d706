import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { needsPrograms } from "./programs.ts";

// Programs from conda-forge. Run as a script, this installs those that it is given.

const PACKAGES = {
  apptainer: ["apptainer=1.4.5"],
  sprocket: ["sprocket=0.17.1"],
  // These two use the machine's own Java and Python.
  cromwell: ["--no-deps", "cromwell=89"],
  "py-tes": ["--no-deps", "py-tes=0.4.2"],
};

/** Outside any home, so that the user whom a site maps jobs to can run it. */
const prefixOf = (name) => `/var/tmp/arcbroker-${name}`;
const isInstalled = (name) => existsSync(`${prefixOf(name)}/conda-meta/history`);

export function needsConda(...names) {
  return names.every(isInstalled) ? { skip: false } : needsPrograms("micromamba");
}

/** Installs the package if need be, and gives its folder. */
export function condaPackage(name) {
  const options = ["--yes", "--quiet", "--prefix", prefixOf(name), "--channel", "conda-forge"];
  if (!isInstalled(name)) execFileSync("micromamba", ["create", ...options, ...PACKAGES[name]]);
  return prefixOf(name);
}

if (process.argv[1] === import.meta.filename) process.argv.slice(2).forEach(condaPackage);
