import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { COMMANDS } from "../../src/cli/catalogue.ts";
import { outlineCommands, programNames } from "../../src/cli/completion/outline.ts";
import * as library from "../../src/index.ts";
import { declarationSchema } from "../../src/policy/declaration.ts";
import { ROOT } from "../support/files.ts";
import { jsonFields } from "./json-fields.ts";
import { routes, settingsKeys } from "./schemas.ts";

export const PINNED_PATH = join(import.meta.dirname, "pinned.txt");

export function pinnedInterface() {
  return readFileSync(PINNED_PATH, "utf8").split("\n").filter(Boolean);
}

/** One line for each name that users can reach. */
export async function presentInterface() {
  const commands = (await outlineCommands(COMMANDS)).filter(({ path }) => path);
  const leaves = commands.filter(({ subcommands }) => subcommands.length === 0);
  const everywhere = leaves[0].flags.filter((flag) => leaves.every(({ flags }) => flags.includes(flag)));
  return [
    ...Object.keys(library).map((name) => `export ${name}`),
    ...exportedTypes().map((name) => `type ${name}`),
    ...(await brokerMethods()).map((name) => `method Broker.${name}`),
    ...programNames().map((name) => `program ${name}`),
    ...everywhere.map((flag) => `flag ${flag}`),
    ...commands.flatMap(({ path, flags }) => [
      `command ${path}`,
      ...flags.filter((flag) => !everywhere.includes(flag)).map((flag) => `command ${path} ${flag}`),
    ]),
    ...Object.keys(declarationSchema.entries).map((name) => `policy ${name}`),
    ...routes(),
    ...settingsKeys(),
    ...(await jsonFields()),
  ].sort();
}

function exportedTypes() {
  const lists = readFileSync(join(ROOT, "src/index.ts"), "utf8").matchAll(/export (type )?\{([^}]*)\}/g);
  return [...lists].flatMap(([, areTypes, names]) =>
    names.split(",").flatMap((name) => (areTypes || /\btype /.test(name) ? (/\w+(?=\s*$)/.exec(name) ?? []) : [])),
  );
}

async function brokerMethods() {
  const home = mkdtempSync(join(tmpdir(), "arcbroker-"));
  const broker = await library.createBroker({ environment: { HOME: home } });
  await broker.close();
  rmSync(home, { recursive: true });
  return Object.keys(broker);
}
