import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { readTextFile, writeFileAtomically } from "../io/disk/files.ts";
import { packagePath } from "../io/disk/package.ts";
import { BrokerError, messageOf } from "../model/errors.ts";
import { type CatalogueOptions, userPolicyFolder } from "./catalogue.ts";

const EXAMPLE = "short-queue";
const MAX_EXAMPLE_BYTES = 64 * 1024;
const READABLE_BY_ALL = 0o644;

/** Where a script's test cases are kept. */
export function casesFileOf(scriptFile: string): string {
  return `${scriptFile.replace(/\.m?js$/i, "")}.test.toml`;
}

/** Copies the example policy and its cases under a new name: into the user's folder, or to a path that ends in `.js`. */
export async function scaffoldPolicy(
  nameOrPath: string,
  { home, directory = "" }: CatalogueOptions,
): Promise<{ file: string; casesFile: string }> {
  const isPath = nameOrPath.endsWith(".js");
  const name = isPath ? basename(nameOrPath, ".js") : nameOrPath;
  if (!/^[a-z\d][\w-]{0,63}$/i.test(name)) {
    const suggestion = "use letters, digits and hyphens, or give a path that ends in .js";
    throw new BrokerError("invalid-input", `"${name}" cannot be a policy's name`, { suggestion });
  }
  const file = isPath ? resolve(directory, nameOrPath) : join(userPolicyFolder(home), `${name}.js`);
  const casesFile = casesFileOf(file);
  const taken = [file, casesFile].find(existsSync);
  if (taken) throw new BrokerError("conflict", `${taken} exists already`);

  const example = packagePath("examples", "policies", `${EXAMPLE}.js`);
  const copy = async (from: string, to: string): Promise<void> => {
    const text = (await readTextFile(from, MAX_EXAMPLE_BYTES)).replaceAll(EXAMPLE, name);
    await writeFileAtomically(to, text, isPath ? READABLE_BY_ALL : undefined).catch((cause) => {
      throw new BrokerError("invalid-input", `cannot write ${to}: ${messageOf(cause)}`, { cause });
    });
  };
  await copy(example, file);
  await copy(casesFileOf(example), casesFile);
  return { file, casesFile };
}
