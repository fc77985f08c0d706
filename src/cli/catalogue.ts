import type { Command } from "./command.ts";

export interface CatalogueEntry {
  /** In yargs's notation; the first word is the command's name. */
  readonly usage: string;
  readonly summary: string;
  // biome-ignore lint/suspicious/noExplicitAny: each command has arguments of its own type.
  load(): Promise<{ readonly default: Command<any> }>;
}

export const COMMANDS: readonly CatalogueEntry[] = [
  {
    usage: "parse <file>",
    summary: "Check a job file and show how it is read",
    load: () => import("./commands/parse.ts"),
  },
];
