import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { readTextFile, writeFileAtomically } from "../io/disk/files.ts";
import { packagePath } from "../io/disk/package.ts";
import { BrokerError, messageOf } from "../model/errors.ts";
import { type CatalogueOptions, type LoadedPolicy, userPolicyFolder } from "./catalogue.ts";
import { asOneScript } from "./imports.ts";

const EXAMPLE = "short-queue";
const MAX_EXAMPLE_BYTES = 64 * 1024;
const READABLE_BY_ALL = 0o644;

/** Where a script's test cases are kept. */
export function casesFileOf(scriptFile: string): string {
  return `${scriptFile.replace(/\.m?js$/i, "")}.test.toml`;
}

/** Copies the example policy and its cases under a new name. */
export async function scaffoldPolicy(
  nameOrPath: string,
  options: CatalogueOptions,
): Promise<{ file: string; casesFile: string }> {
  const { name, file, mode } = destinationOf(nameOrPath, options);
  const casesFile = casesFileOf(file);
  refuseIfTaken(file, casesFile);
  const example = packagePath("examples", "policies", `${EXAMPLE}.js`);
  const renamed = async (from: string) => (await readTextFile(from, MAX_EXAMPLE_BYTES)).replaceAll(EXAMPLE, name);
  await write(file, await renamed(example), mode);
  await write(casesFile, await renamed(casesFileOf(example)), mode);
  return { file, casesFile };
}

/** Writes a policy out under a new name, as one script that needs no private helper. Gives its path. */
export async function copyPolicy(policy: LoadedPolicy, nameOrPath: string, options: CatalogueOptions): Promise<string> {
  const { name, file, mode } = destinationOf(nameOrPath, options);
  refuseIfTaken(file);
  await write(file, asOneScript(policy).replace(`  name: "${policy.name}",`, `  name: "${name}",`), mode);
  return file;
}

/** A name means the user's policy folder, and a path ends in `.js`. */
function destinationOf(nameOrPath: string, { home, directory = "" }: CatalogueOptions) {
  const isPath = nameOrPath.endsWith(".js");
  const name = isPath ? basename(nameOrPath, ".js") : nameOrPath;
  if (!/^[a-z\d][\w-]{0,63}$/i.test(name)) {
    const suggestion = "use letters, digits and hyphens, or give a path that ends in .js";
    throw new BrokerError("invalid-input", `"${name}" cannot be a policy's name`, { suggestion });
  }
  if (isPath) return { name, file: resolve(directory, nameOrPath), mode: READABLE_BY_ALL };
  return { name, file: join(userPolicyFolder(home), `${name}.js`) };
}

function refuseIfTaken(...files: string[]): void {
  const taken = files.find(existsSync);
  if (taken) throw new BrokerError("conflict", `${taken} exists already`);
}

async function write(file: string, text: string, mode?: number): Promise<void> {
  await writeFileAtomically(file, text, mode).catch((cause) => {
    throw new BrokerError("invalid-input", `cannot write ${file}: ${messageOf(cause)}`, { cause });
  });
}
