import type { Target } from "../model/target.ts";
import type { Host as Shell } from "../sites/shell/host.ts";
import type { SshHost } from "../sites/ssh/ssh-sites.ts";
import type { HostEntry } from "./platform-file.ts";

/** The site behind a host of a platform. Its `address` is what one would give to `arcsub -C`. */
export type HostSite = { readonly address: string } & (
  | { readonly kind: "arc" }
  | { readonly kind: "local"; readonly shell: Shell }
  | { readonly kind: "ssh"; readonly ssh: SshHost }
);

/** What prediction needs from a broker. */
export interface Sites {
  /** Contacts nothing. */
  locate(entry: HostEntry): HostSite;
  /** Throws unless the site answers with at least one queue. */
  discover(site: HostSite): Promise<readonly Target[]>;
  /** For a job of this many cores; `undefined` where it cannot be told. */
  expectedWaitSeconds(site: HostSite, cores: number): Promise<number | undefined>;
}
