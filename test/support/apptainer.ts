import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { needsPrograms } from "./programs.ts";

/** Outside any home, so that the user whom a site maps jobs to can run it. */
const PREFIX = "/var/tmp/arcbroker-apptainer";

export const NEEDS_APPTAINER = needsPrograms(
  "busybox",
  ...(existsSync(`${PREFIX}/bin/apptainer`) ? [] : ["micromamba"]),
);

/** Installs Apptainer from conda-forge if need be, and gives a PATH that has it. */
export function pathWithApptainer() {
  if (!existsSync(`${PREFIX}/bin/apptainer`)) {
    execFileSync("micromamba", [
      "create",
      "--yes",
      "--quiet",
      "--prefix",
      PREFIX,
      "--channel",
      "conda-forge",
      "apptainer=1.4.5",
    ]);
  }
  return `${process.env.PATH}:${PREFIX}/bin`;
}

/** An image of BusyBox, with `files` (content by name) at its root. */
export function buildImage(path, files = {}) {
  const root = `${path}.root`;
  mkdirSync(`${root}/bin`, { recursive: true });
  copyFileSync(execFileSync("sh", ["-c", "command -v busybox"], { encoding: "utf8" }).trim(), `${root}/bin/busybox`);
  const applets = execFileSync("busybox", ["--list"], { encoding: "utf8" }).split("\n");
  for (const name of applets.filter((each) => each && each !== "busybox"))
    symlinkSync("busybox", `${root}/bin/${name}`);
  mkdirSync(`${root}/usr`);
  symlinkSync("../bin", `${root}/usr/bin`);
  for (const [name, content] of Object.entries(files)) writeFileSync(`${root}/${name}`, content);
  execFileSync("apptainer", ["--silent", "build", path, root], { env: { ...process.env, PATH: pathWithApptainer() } });
  rmSync(root, { recursive: true });
}
