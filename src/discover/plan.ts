import { type ClientConf, servicesNamed } from "../config/client-conf.ts";
import type { Service } from "../config/services.ts";
import { groupBy } from "../model/collections.ts";
import { BrokerError, type Failure, failureOf } from "../model/errors.ts";
import type { SiteSelection } from "../model/selection.ts";
import type { InformationSource } from "../model/sources.ts";
import {
  endpointAt,
  endpointsNamed,
  type InformationEndpoint,
  QUERY_INTERFACES,
  type QueryInterface,
  queryInterfaceNamed,
} from "./addresses.ts";
import { isRecording } from "./recordings.ts";
import { registryNamed } from "./registries/walk.ts";

export interface SourceFailure extends Failure {
  /** The site, registry or recording that gave nothing. */
  readonly source: string;
}

export interface NamingContext {
  readonly clientConf: ClientConf;
  /** Finds a source that is not an ARC site, such as a local or SSH site or a peer. */
  sourceNamed?(name: string): InformationSource | undefined;
  /** Used beside the defaults of client.conf when the selection names nothing. */
  readonly defaultSources?: readonly InformationSource[];
}

/** What a selection comes to, before anything is asked. */
export interface Plan {
  readonly endpoints: InformationEndpoint[];
  readonly registries: string[];
  readonly recordings: string[];
  readonly sources: InformationSource[];
  /** Entries of client.conf that cannot be used; they do not stop the others. */
  readonly failures: SourceFailure[];
}

export function planSelection(selection: SiteSelection, context: NamingContext): Plan {
  const { sites = [], registries = [] } = selection;
  const { clientConf, defaultSources = [] } = context;
  const only = onlyInterface(selection);
  const plan: Plan = { endpoints: [], registries: [], recordings: [], sources: [], failures: [] };

  function add(service: Service): void {
    const { kind, url, interfaceName } = service;
    const source = kind === "computing" && context.sourceNamed?.(url);
    if (isRecording(url)) plan.recordings.push(url);
    else if (source) plan.sources.push(source);
    else if (kind === "registry") plan.registries.push(registryNamed(url, interfaceName));
    else plan.endpoints.push(...endpointsNamed(url, only ?? configuredInterface(service)));
  }

  function addConfigured(service: Service): void {
    try {
      add(service);
    } catch (error) {
      plan.failures.push({ source: service.url, ...failureOf(error) });
    }
  }

  function addNamed(kind: Service["kind"], name: string): void {
    const configured = servicesNamed(clientConf, name);
    if (configured) configured.forEach(addConfigured);
    else add({ kind, url: name });
  }

  for (const name of sites) addNamed("computing", name);
  for (const name of registries) addNamed("registry", name);
  if (sites.length > 0 || registries.length > 0) return plan;
  if (clientConf.defaults.length === 0 && defaultSources.length === 0) throw nothingNamed(clientConf);
  clientConf.defaults.forEach(addConfigured);
  return { ...plan, sources: [...plan.sources, ...defaultSources] };
}

function onlyInterface({ informationInterface }: SiteSelection): QueryInterface | undefined {
  return informationInterface === "none" ? "arcrest" : informationInterface;
}

function configuredInterface({ interfaceName, submissionInterface }: Service): QueryInterface | undefined {
  const unsupported = (name: string) =>
    new BrokerError("unsupported", `client.conf asks for ${name}, which is not supported`, {
      suggestion: "use org.nordugrid.arcrest",
    });
  if (submissionInterface && queryInterfaceNamed(submissionInterface) !== "arcrest")
    throw unsupported(submissionInterface);
  if (interfaceName === undefined) return undefined;
  const kind = queryInterfaceNamed(interfaceName);
  if (!kind) throw unsupported(interfaceName);
  return kind;
}

function nothingNamed({ systemDefaults }: ClientConf): BrokerError {
  const ways = 'name one with -C HOST, a registry with -Y NAME, or mark one "default = yes" in ~/.arc/client.conf';
  const ignored = systemDefaults.map(({ url }) => url).join(", ");
  const suggestion = ignored ? `${ways} (the system's defaults are contacted only when named: ${ignored})` : ways;
  return new BrokerError("invalid-input", "no site is configured", { suggestion });
}

/** Keeps the interface that the selection asks for, at its usual address where a site is listed without it. */
export function restrictListed(
  listed: readonly InformationEndpoint[],
  selection: SiteSelection,
): InformationEndpoint[] {
  const only = onlyInterface(selection);
  if (!only) return [...listed];
  return [...groupBy(listed, ({ host }) => host)].flatMap(([host, endpoints]) => {
    const fitting = endpoints.filter((endpoint) => endpoint.interface === only);
    return fitting.length > 0 ? fitting : [endpointAt({ host }, only)];
  });
}

/** The endpoints of one host are one site, best first, unless the host has the same interface twice. */
export function groupIntoSites(endpoints: readonly InformationEndpoint[]): InformationEndpoint[][] {
  return [...groupBy(endpoints, ({ host }) => host).values()].flatMap((all) => {
    const distinct = [...new Map(all.map((endpoint) => [endpoint.url.toLowerCase(), endpoint])).values()];
    const byInterface = QUERY_INTERFACES.map((kind) => distinct.filter((endpoint) => endpoint.interface === kind));
    const isOneSite = byInterface.every(({ length }) => length <= 1);
    return isOneSite ? [byInterface.flat()] : [...groupBy(distinct, ({ url }) => url.split("/")[2]).values()];
  });
}
