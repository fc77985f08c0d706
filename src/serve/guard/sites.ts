import type { Broker, CallOptions } from "../../broker/broker.ts";
import { namesSites } from "../../broker/brokering.ts";
import type { Configuration } from "../../broker/configuration.ts";
import type { ServiceSettings } from "../../broker/service-settings.ts";
import { servicesNamed } from "../../config/client-conf.ts";
import { isRecording } from "../../discover/recordings.ts";
import { BrokerError, hasCode } from "../../model/errors.ts";
import type { SiteSelection } from "../../model/selection.ts";
import type { Target } from "../../model/target.ts";
import { parsePolicySpec } from "../../policy/spec.ts";
import { arexEndpoint, parseJobUri } from "../../sites/uri.ts";

type Permission = keyof ServiceSettings & `allow${string}`;

/** Lets a request name only what the operator has configured or allowed. What passes is stored for the agent. */
export interface SiteGuard {
  selection(asked: SiteSelection, call: CallOptions): Promise<SiteSelection>;
  policy(asked: string | undefined): string | undefined;
  /** Leaves out the jobs that are not at one of the service's ARC sites. */
  adoptable<Job extends { readonly uri: string }>(jobs: readonly Job[], call: CallOptions): Promise<Job[]>;
}

/** Whether jobs there run as the service's own user. */
export function runsAsOperator(address: string): boolean {
  return /^(local|ssh):/i.test(address);
}

/** Only an ARC site knows whose a job is. Any other would hand one user the job of another. */
export function knowsOwners(address: string): boolean {
  return /^https?:/i.test(address);
}

export function forbidden(what: string, permission: Permission): BrokerError {
  return new BrokerError("forbidden", what, { suggestion: `the service's operator has not set ${permission}` });
}

export function createSiteGuard(broker: Broker, { settings, clientConf }: Configuration): SiteGuard {
  const { service } = settings;
  const defaults = { sites: service.sites, registries: service.registries };
  const configured = new Set([...service.sites, ...service.registries]);

  function lackingFor(name: string): Permission | undefined {
    if (configured.has(name) || servicesNamed(clientConf, name)) return undefined;
    return permissionsFor(name).find((permission) => !service[permission]);
  }

  function permissionsFor(name: string): Permission[] {
    if (isRecording(name)) return ["allowServerFiles", "allowAnyAddress"];
    const isOwnSite = Object.hasOwn(settings.local, name) || Object.hasOwn(settings.ssh, name);
    if (isOwnSite || /^local:/i.test(name)) return ["allowLocalSites"];
    return runsAsOperator(name) ? ["allowLocalSites", "allowAnyAddress"] : ["allowAnyAddress"];
  }

  async function offered(call: CallOptions): Promise<readonly Target[]> {
    try {
      return (await broker.discover({ ...call, ...defaults })).targets;
    } catch (error) {
      // The operator may have configured no default at all.
      if (hasCode(error, "invalid-input")) return [];
      throw error;
    }
  }

  function refuse(name: string): void {
    const lacking = lackingFor(name);
    if (lacking) throw forbidden(`${name} is not one of this service's sites or registries`, lacking);
  }

  return {
    async selection({ sites = [], registries = [], exclude = [], only, informationInterface }, call) {
      if (!namesSites({ sites, registries })) return { ...defaults, exclude, only, informationInterface };
      registries.forEach(refuse);
      const strangers = new Set(sites.filter(lackingFor));
      if (strangers.size === 0) return { sites, registries, exclude, only, informationInterface };

      // A site that the service knows from a registry or a recording is asked where the service found it.
      const targets = await offered(call);
      const chosen = targets.filter((target) => namesOf(target).some((name) => strangers.has(name)));
      const found = new Set(chosen.flatMap(namesOf));
      for (const name of strangers) if (!found.has(name)) refuse(name);
      const sources = new Set(chosen.map(({ source }) => source));
      const neighbours = targets.filter(({ site, source }) => sources.has(source) && !found.has(site));
      return {
        sites: [...sites.filter((name) => !strangers.has(name)), ...sources],
        registries,
        exclude: [...exclude, ...new Set(neighbours.map(({ site }) => site))],
        only,
        informationInterface,
      };
    },

    policy(asked) {
      if (asked === undefined || service.allowServerFiles || parsePolicySpec(asked).kind !== "file") return asked;
      throw forbidden(`the policy ${asked} would be a file on the server`, "allowServerFiles");
    },

    async adoptable(jobs, call) {
      const endpoints = new Set(service.allowAnyAddress ? [] : (await offered(call)).map(({ endpoint }) => endpoint));
      return jobs.filter(({ uri }) => {
        const endpoint = knowsOwners(uri) && parseJobUri(uri)?.endpoint;
        return endpoint && (service.allowAnyAddress || endpoints.has(arexEndpoint(endpoint)));
      });
    },
  };
}

function namesOf({ site, endpoint }: Target): string[] {
  return [site, endpoint, endpoint.replace(":443/", "/")];
}
