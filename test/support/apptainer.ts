import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { condaPackage, needsConda } from "./conda.ts";
import { needsPrograms } from "./programs.ts";

export const NEEDS_APPTAINER = { skip: needsPrograms("busybox").skip || needsConda("apptainer").skip };

export function pathWithApptainer() {
  return `${process.env.PATH}:${condaPackage("apptainer")}/bin`;
}

/** An image of BusyBox, with `files` (content by name) at its root, and with this machine's `programs` and folders. */
export function buildImage(path, files, programs) {
  const root = `${path}.root`;
  buildRoot(root, files, programs);
  execFileSync("apptainer", ["--silent", "build", path, root], { env: { ...process.env, PATH: pathWithApptainer() } });
  rmSync(root, { recursive: true });
}

/** The same as a folder. */
export function buildRoot(root, files = {}, programs = []) {
  mkdirSync(`${root}/bin`, { recursive: true });
  copyFileSync(execFileSync("sh", ["-c", "command -v busybox"], { encoding: "utf8" }).trim(), `${root}/bin/busybox`);
  const applets = execFileSync("busybox", ["--list"], { encoding: "utf8" }).split("\n");
  for (const name of applets.filter((each) => each && each !== "busybox"))
    symlinkSync("busybox", `${root}/bin/${name}`);
  mkdirSync(`${root}/usr`);
  symlinkSync("../bin", `${root}/usr/bin`);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(`${root}/${name}`), { recursive: true });
    writeFileSync(`${root}/${name}`, content, { mode: 0o755 });
  }
  for (const each of [...programs, ...librariesOf(programs)]) {
    mkdirSync(root + dirname(each), { recursive: true });
    execFileSync("cp", ["-RLT", "--remove-destination", each, root + each]);
  }
}

function librariesOf(paths) {
  const binaries = ["(", "-name", "*.so", "-o", "-perm", "-u+x", ")"];
  const { stdout } = spawnSync("find", [
    "-L",
    "/dev/null",
    ...paths,
    "-type",
    "f",
    ...binaries,
    "-exec",
    "ldd",
    "{}",
    "+",
  ]);
  return new Set(String(stdout).match(/\/\S+(?= \(0x)/g));
}
