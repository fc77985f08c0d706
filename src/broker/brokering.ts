import { resolve } from "node:path";
import { isRecording } from "../discover/recordings.ts";
import type { SiteSelection } from "../model/selection.ts";
import { DEFAULT_POLICY } from "../policy/settings.ts";
import { parsePolicySpec } from "../policy/spec.ts";
import type { Configuration } from "./configuration.ts";

export interface ChosenPolicy {
  /** With any path made absolute, since an agent in another folder will read it from the store. */
  readonly spec: string;
  /** Which setting chose it. */
  readonly origin: string;
}

/** What makes ARC's own client ask us. A policy may follow, after a colon. */
export const PLUGIN_BROKER = "PythonBroker:arcbroker_plugin.Broker";

export function choosePolicy(asked: string | undefined, configuration: Configuration): ChosenPolicy {
  return namedPolicy(asked, configuration) ?? { spec: DEFAULT_POLICY, origin: "the default" };
}

/** Absent where neither the call nor the configuration names one. */
export function namedPolicy(asked: string | undefined, configuration: Configuration): ChosenPolicy | undefined {
  const { directory, home, settings, clientConf } = configuration;
  const named = asked === undefined ? undefined : withoutPlugin(asked);
  if (named !== undefined) return { spec: absolutePolicy(named, directory), origin: "the command" };
  if (settings.policy !== undefined) return { spec: absolutePolicy(settings.policy, home), origin: "the settings" };
  const { broker } = clientConf;
  const configured = broker && withoutPlugin(broker.arguments ? `${broker.name}:${broker.arguments}` : broker.name);
  if (!broker || configured === undefined) return undefined;
  const { file, line } = broker.location;
  return { spec: absolutePolicy(configured, directory), origin: `brokername in ${file}:${line}` };
}

/** Both clients read one client.conf, so a broker that is our plugin stands for the plugin's policy, if it has one. */
function withoutPlugin(spec: string): string | undefined {
  return `${spec}:`.startsWith(`${PLUGIN_BROKER}:`) ? spec.slice(PLUGIN_BROKER.length + 1) || undefined : spec;
}

function absolutePolicy(text: string, directory: string): string {
  const spec = parsePolicySpec(text);
  if (spec.kind !== "file") return text;
  return resolve(directory, spec.path) + (spec.argumentText && `:${spec.argumentText}`);
}

/** The selection alone out of a call's options, in a form that means the same in any folder. */
export function chooseSites(options: SiteSelection, { directory }: Configuration): SiteSelection {
  const { sites, registries, exclude, only, informationInterface } = options;
  const absolute = (name: string): string =>
    isRecording(name) && !/^file:\//i.test(name) ? `file:${resolve(directory, name.slice("file:".length))}` : name;
  return { sites: sites?.map(absolute), registries, exclude, only, informationInterface };
}

export function namesSites({ sites = [], registries = [] }: SiteSelection): boolean {
  return sites.length + registries.length > 0;
}
