import type { ArgumentsCamelCase, Argv } from "yargs";
import type { Catalogue } from "./catalogue.ts";

/** A subcommand of `arcbroker`. Its module is loaded only when it is the one asked for. */
export interface Command<Arguments = unknown> {
  /** Declares flags, positionals and examples. */
  options(parser: Argv<GlobalArguments>): Argv<Arguments>;
  /** Resolves to the exit code. */
  run(args: ArgumentsCamelCase<Arguments>, context: CommandContext): Promise<number>;
}

export interface GlobalArguments {
  readonly json?: boolean;
  readonly conffile?: string;
  readonly timeout?: number;
  readonly debug?: string;
  readonly listplugins?: boolean;
}

export interface CommandContext {
  /** Aborts on Ctrl-C or SIGTERM. */
  readonly signal: AbortSignal;
  readonly catalogue: Catalogue;
}

export function defineCommand<Arguments>(command: Command<Arguments>): Command<Arguments> {
  return command;
}
