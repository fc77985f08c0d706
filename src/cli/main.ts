import yargs, { type Argv } from "yargs";
import { Parser } from "yargs/helpers";
import { packageVersion } from "../io/disk/package.ts";
import { didYouMean } from "../io/text/suggest.ts";
import { BrokerError, failureOf, formatProblem } from "../model/errors.ts";
import { ENGINE_THREAD } from "../rank/host/engine-thread.ts";
import { startSpareThread } from "../sandbox/thread.ts";
import { type CatalogueEntry, type CatalogueGroup, COMMANDS } from "./catalogue.ts";
import type { CommandContext, GlobalArguments } from "./command.ts";
import { GLOBAL_FLAGS, PARSING } from "./flags/global.ts";
import { print, printError, printJsonError, watchOutput } from "./output.ts";

const INTERRUPTED = 130;

/** Runs `arcbroker`, or the drop-in for one of its subcommands, such as `sub` for `arcsub`. */
export async function main(dropIn?: string): Promise<void> {
  const interruption = new AbortController();
  // Only the first signal is caught, so a second one ends the process at once.
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => interruption.abort());
  // From address-space.ts. Ctrl-C reaches both processes, so one that is passed on must not count as a second.
  process.on("message", () => interruption.abort()).channel?.unref();
  watchOutput();

  const typed = process.argv.slice(2);
  const words = !dropIn && typed[0] === "help" ? [...typed.slice(1), "--help"] : typed;
  // The sandbox takes as long to start as all the rest, and can do so on another core.
  if (["sub", "rank", "run"].includes(dropIn ?? String(words[0]))) startSpareThread(ENGINE_THREAD);
  if (!dropIn && words.length === 1 && ["--help", "-h"].includes(String(words[0]))) {
    print((await import("./overview.ts")).formatOverview());
    return;
  }
  try {
    // yargs would drop it without a word.
    if (words.slice(0, words.includes("--") && words[0] === "run" ? words.indexOf("--") : undefined).includes("-")) {
      throw new BrokerError("invalid-input", '"-" names no file', { suggestion: "use /dev/stdin or /dev/stdout" });
    }
    await createParser(dropIn, { signal: interruption.signal, catalogue: COMMANDS }).parseAsync(withBarePack(words));
  } catch (error) {
    if (interruption.signal.aborted) {
      process.exitCode = INTERRUPTED;
      return;
    }
    if (!(error instanceof BrokerError)) throw error;
    printError(formatProblem(error));
    if (ownWords(words).includes("--json")) printJsonError(failureOf(error));
    process.exitCode = 1;
  }
}

/** What follows `--` is a command to run. */
function ownWords(words: readonly string[]): readonly string[] {
  return words.includes("--") ? words.slice(0, words.indexOf("--")) : words;
}

/** The number after `--pack` may be left out, and yargs would then take a job file's name for it. */
function withBarePack(words: readonly string[]): string[] {
  const end = ownWords(words).length;
  return words.map((word, at) =>
    word === "--pack" && at < end && !/^\d+$/.test(words[at + 1] ?? "") ? "--pack=" : word,
  );
}

function createParser(dropIn: string | undefined, context: CommandContext): Argv<GlobalArguments> {
  const program = dropIn ? `arc${dropIn}` : "arcbroker";
  const entered: string[] = [];
  const parser: Argv<GlobalArguments> = yargs()
    .scriptName(program)
    .locale("en")
    .parserConfiguration(PARSING)
    .options({
      ...GLOBAL_FLAGS,
      // arcproxy has another use for -P.
      listplugins: { alias: dropIn ? "P" : [], type: "boolean", hidden: true },
    })
    .version("version", "Show the version", `${program} version ${packageVersion()}`)
    .alias({ version: "v", help: "h" })
    .wrap(Math.min(120, process.stdout.columns ?? 120))
    .strict()
    .exitProcess(false)
    .fail((message, error) => {
      if (error && error.name !== "YError") throw error;
      throw usageError(message, parser, [program, ...(dropIn ? [] : entered)].join(" "));
    });

  for (const entry of COMMANDS) {
    const [name, ...positionals] = entry.usage.split(" ");
    if (!dropIn) register(parser, entry, context, entered);
    else if (name === dropIn) register(parser, { ...entry, usage: ["$0", ...positionals].join(" ") }, context, entered);
  }
  return dropIn ? parser : parser.demandCommand(1, "name a command").recommendCommands();
}

function usageError(message: string, parser: object, program: string): BrokerError {
  const [, command] = /^Did you mean (.+)\?$/.exec(message) ?? [];
  if (command) return new BrokerError("invalid-input", "Unknown command", { suggestion: `did you mean "${command}"?` });
  const [, typed] = /^Unknown arguments?: ([\w-]{3,})/.exec(message) ?? [];
  const flags = Object.keys((parser as { getOptions(): { key: object } }).getOptions().key).map((name) => `--${name}`);
  const suggestion = (typed && didYouMean(`--${typed}`, flags)) || `see ${program} --help`;
  return new BrokerError("invalid-input", withEachNameOnce(message), { suggestion });
}

/** yargs lists an unknown `--pack-cores` again as `packCores`. */
function withEachNameOnce(message: string): string {
  const listed = /^Unknown arguments: (.+)$/.exec(message)?.[1]?.split(", ");
  if (!listed) return message;
  const twins = listed.flatMap((name) => (name.includes("-") ? Parser.camelCase(name) : []));
  const names = listed.filter((name) => !twins.includes(name));
  return `Unknown argument${names.length > 1 ? "s" : ""}: ${names.join(", ")}`;
}

/** `entered` is told the name of each command whose flags are loaded, and so of the one that was typed. */
function register(
  parser: Argv<GlobalArguments>,
  entry: CatalogueEntry | CatalogueGroup,
  context: CommandContext,
  entered: string[],
): void {
  const [name = ""] = entry.usage.split(" ");
  if ("subcommands" in entry) {
    parser.command(entry.usage, entry.summary, async (subparser) => {
      entered.push(name);
      for (const subcommand of await entry.subcommands()) register(subparser, subcommand, context, entered);
      return subparser.demandCommand(1, `name one of the commands of ${entry.usage}`).recommendCommands();
    });
    return;
  }
  parser.command(
    entry.usage,
    entry.summary,
    async (subparser) => {
      entered.push(name);
      return (await entry.load()).default.options(subparser);
    },
    async (args) => {
      process.exitCode = await (await entry.load()).default.run(args, context);
    },
  );
}
