import { chmod, copyFile, mkdir, stat, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { BrokerError, messageOf } from "../../model/errors.ts";
import type { InputFile } from "../../model/job.ts";
import { LAUNCH_SCRIPT, type LaunchFiles, RESULTS_FOLDER } from "./mpi.ts";

/** Puts the launch's files and the user's into `directory`, and lists them as a job's inputs. */
export async function gatherFiles(
  files: LaunchFiles,
  program: string | undefined,
  inputs: readonly string[],
  directory: string,
): Promise<InputFile[]> {
  const copies = program ? [program, ...inputs] : inputs;
  const names = [...Object.keys(files), ...copies.map((path) => basename(path))];
  const taken = new Set(["stdout", "stderr", "guards", RESULTS_FOLDER]);
  for (const name of names) {
    if (taken.has(name)) throw new BrokerError("invalid-input", `the launch already has a file named ${name}`);
    taken.add(name);
  }
  for (const path of copies) {
    if (!(await stat(path).catch(() => undefined))?.isFile())
      throw new BrokerError("not-found", `${path} is not a file`);
  }

  const executables = [LAUNCH_SCRIPT, ...(program ? [basename(program)] : [])];
  await writeFiles(files, directory);
  try {
    for (const path of copies) await copyFile(path, join(directory, basename(path)));
    for (const name of executables) await chmod(join(directory, name), 0o755);
  } catch (cause) {
    throw new BrokerError("invalid-input", `cannot copy into ${directory}: ${messageOf(cause)}`, { cause });
  }
  return names.map((name) => ({
    name,
    source: { kind: "local", path: join(directory, name) },
    executable: executables.includes(name),
  }));
}

export async function writeFiles(files: LaunchFiles, directory: string): Promise<void> {
  try {
    await mkdir(directory, { recursive: true });
    for (const [name, text] of Object.entries(files)) await writeFile(join(directory, name), text);
  } catch (cause) {
    throw new BrokerError("invalid-input", `cannot write in ${directory}: ${messageOf(cause)}`, { cause });
  }
}
