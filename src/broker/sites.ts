import type { InformationSource } from "../model/sources.ts";
import type { Clock } from "../model/time.ts";
import { createPeerSites } from "../peer/consumer/peer-sites.ts";
import { createLocalSites } from "../sites/local/local-sites.ts";
import type { Site } from "../sites/site.ts";
import { createSshSites } from "../sites/ssh/ssh-sites.ts";
import type { Configuration } from "./configuration.ts";

/** A kind of site that needs no grid credential, and describes itself. */
export interface SiteKind {
  /** Of its endpoints. */
  readonly scheme: string;
  /** Absent where the name is not of this kind. */
  sourceNamed(name: string): InformationSource | undefined;
  /** Used when a call names no site. */
  readonly defaultSources: readonly InformationSource[];
  site(endpoint: string, owner: string): Site | Promise<Site>;
  close?(): Promise<void>;
}

/** Every kind but A-REX. */
export function createSiteKinds(
  { home, settings, environment, timeoutSeconds }: Configuration,
  now: Clock,
): SiteKind[] {
  return [
    { scheme: "local", ...createLocalSites({ home, settings: settings.local, environment, now }) },
    { scheme: "ssh", ...createSshSites({ home, settings: settings.ssh, environment, timeoutSeconds, now }) },
    { scheme: "peer", ...createPeerSites({ home, settings, timeoutSeconds, now }) },
  ];
}
