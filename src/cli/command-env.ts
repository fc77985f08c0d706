import { join, resolve } from "node:path";
import type { Broker } from "../broker/broker.ts";
import { type Configuration, loadConfiguration } from "../broker/configuration.ts";
import { openBroker } from "../broker/create-broker.ts";
import type { BrokerOptions } from "../broker/options.ts";
import type { ClientConf } from "../config/client-conf.ts";
import { userHome } from "../io/disk/home.ts";
import type { Warn, Warning } from "../model/errors.ts";
import { MINUTE } from "../model/time.ts";
import { withoutRepeats } from "../model/warnings.ts";
import { JobList } from "../tools/jobs-dat/listed-tasks.ts";
import type { CommandContext, GlobalArguments } from "./command.ts";
import { type ConnectionArguments, connectionOf } from "./flags/connection.ts";
import { printAside, printWarning } from "./output.ts";

/** What a command works with. */
export interface CommandEnv {
  readonly broker: Broker;
  readonly configuration: Configuration;
  readonly clientConf: ClientConf;
  readonly jobList: JobList;
  readonly warn: Warn;
  /** Says what is worth knowing only at `-d INFO` and beyond. */
  inform(message: string): void;
  readonly signal: AbortSignal;
}

export type Verbosity = "quiet" | "usual" | "talkative";

interface Configured extends Pick<CommandEnv, "configuration" | "warn" | "inform"> {
  readonly options: BrokerOptions;
  readonly verbosity: Verbosity;
}

type EnvArguments = GlobalArguments & ConnectionArguments;

const REPEAT_WARNING_SECONDS = 10 * MINUTE;
const QUIET_LEVELS = ["FATAL", "ERROR"];
const TALKATIVE_LEVELS = ["INFO", "VERBOSE", "DEBUG"];

export async function withBroker(
  args: EnvArguments,
  { signal }: CommandContext,
  use: (env: CommandEnv) => Promise<number>,
): Promise<number> {
  const { options, configuration, warn, inform } = await configure(args);
  const { clientConf, environment, user, home, server } = configuration;
  if (args.listplugins) return (await import("./plugins.ts")).listPlugins(home);
  const broker = server
    ? await (await import("../serve/client/remote-broker.ts")).openRemoteBroker(configuration, options)
    : await openBroker({ ...configuration, sharesRecords: true }, options);

  const defaultList = resolve(clientConf.jobList ?? join(userHome(environment), ".arc", "jobs.dat"));
  const path = resolve(args.joblist ?? defaultList);
  const jobList = new JobList(path, { broker, isDefault: path === defaultList, warn, signal });
  broker.subscribe((event) => {
    if (event.type === "task" && (server || event.owner === user)) jobList.record(event.task, event.previousState);
  });
  try {
    return await use({ broker, configuration, clientConf, jobList, warn, inform, signal });
  } finally {
    await jobList.flush();
    await broker.close();
  }
}

/** Reads the configuration that the global flags select, for a command that needs no broker or makes its own. */
export async function configure(args: EnvArguments): Promise<Configured> {
  const chosen = { clientConf: args.conffile, timeoutSeconds: args.timeout, ...connectionOf(args) };
  const early: Warning[] = [];
  const configuration = await loadConfiguration(chosen, (warning) => early.push(warning));

  const level = args.debug?.toUpperCase() ?? configuration.clientConf.verbosity ?? "WARNING";
  const verbosity = verbosityOf(level);
  const warn: Warn = verbosity === "quiet" ? () => {} : withoutRepeats(printWarning, REPEAT_WARNING_SECONDS);
  for (const warning of early) warn(warning);
  const options: BrokerOptions = { ...chosen, onEvent: (event) => event.type === "warning" && warn(event.warning) };
  const inform = (message: string): void => {
    if (verbosity === "talkative") printAside(`INFO: ${message}`);
  };
  return { options, configuration, warn, inform, verbosity };
}

function verbosityOf(level: string): Verbosity {
  if (QUIET_LEVELS.includes(level)) return "quiet";
  return TALKATIVE_LEVELS.includes(level) ? "talkative" : "usual";
}
