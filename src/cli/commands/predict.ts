import { basename, dirname } from "node:path";
import type { InferredOptionTypes } from "yargs";
import { parseDuration } from "../../io/text/quantities.ts";
import { maxOf } from "../../model/collections.ts";
import { BrokerError, type Warn } from "../../model/errors.ts";
import { MINUTE } from "../../model/time.ts";
import { writeFiles } from "../../predict/launch/files.ts";
import type { LaunchRequest } from "../../predict/launch/launch.ts";
import { openMpi } from "../../predict/launch/open-mpi.ts";
import { seatsOf } from "../../predict/placement/placement.ts";
import type { Platform } from "../../predict/platform.ts";
import { type PlatformFile, readPlatformFile, statedPlatform } from "../../predict/platform-file.ts";
import { type Candidate, DEFAULT_COMBINATIONS, predict } from "../../predict/predict.ts";
import { reportPage } from "../../predict/report.ts";
import { summarise, tabulate } from "../../predict/summary.ts";
import { readTrace } from "../../predict/trace/read.ts";
import type { Trace } from "../../predict/trace/steps.ts";
import { type CommandContext, defineCommand, type GlobalArguments } from "../command.ts";
import { jobListFlag } from "../flags/connection.ts";
import { figure, repeatable, toggle, value } from "../flags/kinds.ts";
import { print, printAside, printJson, printWarning } from "../output.ts";
import { formatTable } from "../table.ts";

/** A flag whose value may be left out. */
function path(describe: string, usual: string) {
  const flag = value(undefined, `${describe} (default ${usual})`);
  return { ...flag, requiresArg: false, coerce: (given: string) => flag.coerce(given) || usual } as const;
}

const flags = {
  trace: { ...repeatable(undefined, "From smpirun -trace-ti; repeat it to compare variants"), demandOption: true },
  platform: { ...value(undefined, "The hosts and links, as JSON"), demandOption: true },
  combinations: figure(undefined, `How many to try beyond the round-robin fills (default ${DEFAULT_COMBINATIONS})`),
  discover: toggle(undefined, "Ask every host for its free cores, whatever the platform says"),
  measure: toggle(undefined, "Measure the links between SSH hosts"),
  report: path("Draw the best candidate's timeline in this HTML file", "prediction.html"),
  emit: path("Write the best candidate's files for Open MPI into this folder", "."),
  launch: toggle(undefined, "Run the program on the best candidate"),
  input: repeatable(undefined, "A file to copy beside the program"),
  walltime: value(undefined, 'Stop the program after this long, such as "2 h"; a bare number is minutes'),
  ...jobListFlag,
} as const;

type Arguments = GlobalArguments & InferredOptionTypes<typeof flags>;

interface Inputs {
  readonly file: PlatformFile;
  readonly traces: readonly Trace[];
  /** Absent where no program is named, here or in the platform. */
  readonly request?: LaunchRequest;
  readonly warn: Warn;
}

export default defineCommand({
  options: (parser) =>
    parser
      .positional("command", { type: "string", array: true, describe: "The MPI program and its arguments, after --" })
      .options(flags)
      .example("arcbroker predict --trace run.txt --platform hosts.json", "Which machines would be fastest")
      .example("arcbroker predict --trace a.txt --trace b.txt --platform hosts.json", "And which variant")
      .example("arcbroker predict --trace run.txt --platform hosts.json --launch -- ./heat 64", "Run it there"),

  async run(args, context) {
    const inputs = await readInputs(args, [...(args.command ?? []), ...args._.slice(1).map(String)]);
    const needsSites = args.discover || args.measure || args.launch || (args.emit !== undefined && inputs.request);
    const platform = needsSites ? undefined : statedPlatform(inputs.file);
    if (!platform) return runWithSites(args, inputs, context);
    const { document } = await compare(args, inputs, platform);
    if (args.json) printJson(document);
    return 0;
  },
});

async function readInputs(args: Arguments, [program, ...words]: readonly string[]): Promise<Inputs> {
  const warn: Warn = /^(error|fatal)$/i.test(args.debug ?? "") ? () => {} : printWarning;
  const file = await readPlatformFile(args.platform);
  const hasProgram = program !== undefined || file.hosts.some((host) => host.program);
  if (args.launch && !hasProgram) {
    throw new BrokerError("invalid-input", "--launch needs a program", { suggestion: "name it after --" });
  }
  if (program !== undefined && !args.launch && args.emit === undefined) {
    throw new BrokerError("invalid-input", `${program} would not be used`, {
      suggestion: "a program goes with --launch or --emit, and each trace needs its own --trace",
    });
  }
  if (args.launch && args.trace.length > 1) {
    throw new BrokerError("invalid-input", "--launch takes one trace, that of the program which it runs");
  }
  const traces: Trace[] = [];
  for (const name of args.trace) traces.push(await readTrace(name, warn));
  const wallSeconds = args.walltime === undefined ? undefined : parseDuration(args.walltime, MINUTE);
  const request = { program, arguments: words, inputs: args.input ?? [], wallSeconds };
  return { file, traces, warn, request: hasProgram ? request : undefined };
}

/** Predicts, prints the table, and writes the files that need no site. */
async function compare(
  args: Arguments,
  inputs: Inputs,
  platform: Platform,
): Promise<{ best: Candidate; document: object }> {
  const candidates = predict(inputs.traces, platform, { combinations: args.combinations, warn: inputs.warn });
  const [best] = candidates;
  if (!best) throw new BrokerError("invalid-input", "name a trace");
  if (!args.json) {
    const { headings, rows } = tabulate(candidates);
    print(formatTable(headings, rows));
  }
  if (args.report !== undefined) {
    const page = reportPage(best, candidates, platform, platformFlagsOf(args));
    await writeFiles({ [basename(args.report)]: page }, dirname(args.report));
  }
  if (args.emit !== undefined && !inputs.request) {
    await writeFiles(openMpi.placementFiles(seatsOf(best.placement)), args.emit);
  }
  const hosts = platform.hosts.map(({ name, cores, speed }) => ({ name, cores, speed }));
  return { best, document: { candidates: candidates.map(summarise), hosts, links: platform.links } };
}

/** Those that another command needs to reach the same choice. */
function platformFlagsOf({ platform, combinations, discover, measure }: Arguments): string[] {
  return [
    ...["--platform", platform],
    ...(combinations === undefined ? [] : ["--combinations", `${combinations}`]),
    ...(discover ? ["--discover"] : []),
    ...(measure ? ["--measure"] : []),
  ];
}

/** Loads the broker, which a platform that states everything can do without. */
async function runWithSites(args: Arguments, inputs: Inputs, context: CommandContext): Promise<number> {
  const [{ withBroker }, { openPrediction }] = await Promise.all([
    import("../command-env.ts"),
    import("../../tools/mpi-launch.ts"),
  ]);
  return withBroker(args, context, async ({ broker, configuration, jobList, warn, signal }) => {
    const prediction = openPrediction(inputs.file, broker, configuration, signal);
    const processes = maxOf(inputs.traces, ({ ranks }) => ranks.length);
    const platform = await prediction.survey({ processes, discover: args.discover, measure: args.measure, warn });
    for (const { between, latencyMs, bandwidthMBps } of args.measure && !args.json ? platform.links : []) {
      printAside(`${between.join(" to ")}: ${latencyMs} ms, ${bandwidthMBps} MB/s`);
    }

    const { best, document } = await compare(args, inputs, platform);
    const { request } = inputs;
    if (request && args.emit !== undefined) await prediction.emit(best, request, args.emit);
    const task = request && args.launch ? await prediction.launch(best, request, jobList.path) : undefined;
    if (args.json) printJson({ ...document, job: task && { task: task.id, uri: task.uri } });
    else if (task) print("", `Job submitted with jobid: ${task.uri ?? task.id}`);
    return 0;
  });
}
