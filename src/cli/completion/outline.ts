import { readFileSync } from "node:fs";
import yargs from "yargs";
import { packagePath } from "../../io/disk/package.ts";
import type { Catalogue, CatalogueEntry } from "../catalogue.ts";
import { GLOBAL_FLAGS } from "../flags/global.ts";

declare module "yargs" {
  interface Argv<T> {
    /** Public in yargs, and missing from its types. */
    getOptions(): { key: Record<string, unknown>; alias: Record<string, string[]>; hiddenOptions: string[] };
    getGroups(): Record<string, string[]>;
  }
}

/** What may follow a command's name. */
export interface CommandOutline {
  /** Such as `policy list`; empty for `arcbroker` itself. */
  readonly path: string;
  readonly subcommands: readonly string[];
  /** With their hyphens. */
  readonly flags: readonly string[];
}

/** The installed programs, `arcbroker` among them. */
export function programNames(): string[] {
  return Object.keys(JSON.parse(readFileSync(packagePath("package.json"), "utf8")).bin);
}

/** Every command, from the very declarations that parse its arguments. */
export async function outlineCommands(entries: Catalogue, path = ""): Promise<CommandOutline[]> {
  const outlines: CommandOutline[] = [{ path, subcommands: entries.map(nameOf), flags: ["--help", "--version"] }];
  for (const entry of entries) {
    const own = `${path} ${nameOf(entry)}`.trim();
    if ("subcommands" in entry) outlines.push(...(await outlineCommands(await entry.subcommands(), own)));
    else outlines.push({ path: own, subcommands: [], flags: await flagsOf(entry) });
  }
  return outlines;
}

function nameOf({ usage }: Pick<CatalogueEntry, "usage">): string {
  return String(usage.split(" ")[0]);
}

async function flagsOf(entry: CatalogueEntry): Promise<string[]> {
  const parser = (await entry.load()).default.options(yargs().locale("en").options(GLOBAL_FLAGS));
  const { key, alias, hiddenOptions } = parser.getOptions();
  const unoffered = [...hiddenOptions, ...(parser.getGroups()["Positionals:"] ?? [])];
  const names = Object.keys(key).flatMap((name) => (unoffered.includes(name) ? [] : [name, ...(alias[name] ?? [])]));
  return [...new Set(names)].map((name) => (name.length > 1 ? `--${name}` : `-${name}`)).sort();
}
