import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Broker } from "../../broker/broker.ts";
import { chooseSites } from "../../broker/brokering.ts";
import { type Configuration, loadConfiguration } from "../../broker/configuration.ts";
import { createConnections } from "../../broker/connections.ts";
import type { BrokerOptions } from "../../broker/options.ts";
import { readSettings, type Settings } from "../../broker/settings.ts";
import { openWorkspace } from "../../broker/workspace.ts";
import { EMPTY_CLIENT_CONF, loadClientConf } from "../../config/client-conf.ts";
import { brokerHome } from "../../io/disk/home.ts";
import { formatProblem, type Warning } from "../../model/errors.ts";
import type { SiteSelection } from "../../model/selection.ts";
import { systemClock } from "../../model/time.ts";
import { examineAuthorities } from "./authorities.ts";
import { examineCredentials } from "./credentials.ts";
import { examine, type Finding, ok, warning } from "./finding.ts";
import { examineCommands, examinePolicy, examineStore } from "./installation.ts";
import { examineMonitors } from "./monitors.ts";
import { examineService } from "./service.ts";
import { examineSites } from "./sites.ts";

export interface Examination extends Omit<BrokerOptions, "home" | "directory" | "settings"> {
  /** In place of the configured sites. */
  readonly selection: SiteSelection;
  readonly signal?: AbortSignal;
  /** Connects to the service, for a user whose work is done by one. */
  connect?(configuration: Configuration): Promise<Broker>;
}

const MEND_FILE = "correct that line";

/** Checks all that a submission relies on. It contacts only what the user has configured or named. */
export async function diagnose(examination: Examination): Promise<readonly Finding[]> {
  const { environment = process.env, trust: kind } = examination;
  const home = brokerHome(environment);
  let clientConf = EMPTY_CLIENT_CONF;
  let settings: Settings | undefined;
  const files = [
    ...(await examine("settings", MEND_FILE, async () => {
      const warnings: Warning[] = [];
      const warn = (heard: Warning) => warnings.push(heard);
      clientConf = await loadClientConf({ path: examination.clientConf, environment, warn });
      if (warnings.length === 0) return [ok("settings", "client.conf has no fault")];
      return warnings.map((heard) => warning("settings", formatProblem(heard), MEND_FILE));
    })),
    ...(await examine("settings", MEND_FILE, async () => {
      const path = join(home, "settings.toml");
      settings = await readSettings(path);
      return [ok("settings", existsSync(path) ? `${path} has no fault` : `there is no ${path}, so the defaults hold`)];
    })),
  ];
  const now = systemClock();
  const local = [
    ...files,
    ...(await examineCommands(environment)),
    ...(await examineCredentials({ environment, clientConf, home, settings }, now)),
    ...(await examineAuthorities({ environment, clientConf, kind }, now)),
  ];
  if (!files.some(({ status }) => status === "problem")) return [...local, ...(await examineConfigured(examination))];
  const skipped = "the policy, the store, sites and monitors were not checked";
  return [...local, warning("settings", skipped, "mend the configuration, and run this again")];
}

async function examineConfigured({ selection, signal, connect, ...options }: Examination): Promise<readonly Finding[]> {
  const configuration = await loadConfiguration(options, () => {});
  if (configuration.server && connect) return examineService(() => connect(configuration), { ...selection, signal });
  const workspace = await openWorkspace(configuration, options);
  const connections = createConnections(workspace);
  try {
    const connection = await connections.forCall({});
    // In turn, so that a busy moment of ours does not make a monitor miss its short deadline.
    return [
      ...(await examinePolicy(workspace)),
      ...(await examineStore(workspace)),
      ...(await examineSites(chooseSites(selection, configuration), { workspace, connection, signal })),
      ...(await examineMonitors(workspace, signal)),
    ];
  } finally {
    await connections.close();
    await workspace.close();
  }
}
