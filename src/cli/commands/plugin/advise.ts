import { createInterface } from "node:readline";
import yargs from "yargs";
import type { Failure } from "../../../model/errors.ts";
import { type Advice, advise } from "../../../tools/plugin/advise.ts";
import { requireProtocol } from "../../../tools/plugin/protocol.ts";
import { defineCommand } from "../../command.ts";
import { configure, type Verbosity } from "../../command-env.ts";
import { GLOBAL_FLAGS, PARSING } from "../../flags/global.ts";
import { figure, value } from "../../flags/kinds.ts";
import { clusterFlag, selectionOf, siteFlags } from "../../flags/sites.ts";
import { print, printAside, printError } from "../../output.ts";
import { formatDecisions, formatVerdict } from "../../render/decisions.ts";

const IN_TURN = "ARC's client offers its broker the sites of -C one at a time; to rank them together, use -c or -Y";

export default defineCommand({
  options: (parser) =>
    parser
      .options({
        protocol: { ...figure(undefined, "The version that the plugin speaks"), demandOption: true },
        broker: { ...value(undefined, "The broker that ARC's client was given"), demandOption: true },
      })
      .example("$0 plugin advise --protocol 1 --broker Random -- arcsub -C HOST", "Answer lines of JSON"),

  async run(args, { signal }) {
    requireProtocol(args.protocol);
    const [program, ...words] = args._.slice(2).map(String);
    const arcsub = readArcsub(words);
    const { configuration, options, warn, verbosity } = await configure(arcsub);
    const takenInTurn = arcsub["computing-element"] ?? [];
    if (takenInTurn.length > 1) warn({ code: "plugin-one-site", message: IN_TURN });
    await advise(configuration, options, {
      broker: args.broker,
      foreseen: program && takenInTurn.length === 0 ? selectionOf(arcsub) : undefined,
      questions: () => createInterface({ input: process.stdin, signal }),
      explain: (advice) => explain(advice, verbosity),
      answer: (answer) => print(JSON.stringify(answer)),
      warn,
      signal,
    }).finally(() => process.stdin.destroy());
    return 0;
  },
});

/** ARC has accepted its command line, so whatever we do not know in it is passed over. */
function readArcsub(words: readonly string[]) {
  const { conffile, debug, timeout, ...sites } = yargs(words)
    .parserConfiguration(PARSING)
    .options({ ...siteFlags, ...clusterFlag, conffile: GLOBAL_FLAGS.conffile, debug: GLOBAL_FLAGS.debug })
    .options({ timeout: value("t", "") })
    .help(false)
    .version(false)
    .parseSync();
  const { cluster, registry, index, rejectdiscovery } = sites;
  const named = { "computing-element": sites["computing-element"], cluster, registry, index, rejectdiscovery };
  return { ...named, conffile, debug, timeout: Number(timeout) > 0 ? Number(timeout) : undefined };
}

function explain(advice: Advice | Failure, verbosity: Verbosity): void {
  if (!("decision" in advice)) {
    printError(`arcbroker: ${advice.message}`);
    return;
  }
  if (verbosity === "quiet") return;
  const { number, job, decision, targets } = advice;
  const decided = { job: { ...job, name: job.name ?? `job ${number}` }, decision };
  const isInFull = number === 1 || decision.action === "reject" || verbosity === "talkative";
  printAside(isInFull ? `${formatDecisions([decided], targets)}\n` : formatVerdict(decided, 0));
}
