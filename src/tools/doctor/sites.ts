import { devNull } from "node:os";
import { namesSites } from "../../broker/brokering.ts";
import type { Connection } from "../../broker/connection.ts";
import { createGrid } from "../../broker/grid.ts";
import type { Workspace } from "../../broker/workspace.ts";
import { loadClientConf } from "../../config/client-conf.ts";
import type { Service } from "../../config/services.ts";
import { identityOf } from "../../credentials/identity.ts";
import { expectSuccess } from "../../io/net/http.ts";
import { groupBy, isDefined, sumOf } from "../../model/collections.ts";
import { formatCount } from "../../model/format.ts";
import type { Credentials } from "../../model/identity.ts";
import type { SiteSelection } from "../../model/selection.ts";
import type { Target } from "../../model/target.ts";
import { rejectIfForbidden } from "../../sites/arex/refusal.ts";
import { examineClock } from "./clock.ts";
import { examine, type Finding, ok, problem, warning } from "./finding.ts";

export interface SiteCheck {
  readonly workspace: Workspace;
  readonly connection: Connection;
  readonly signal?: AbortSignal;
}

const SILENT_SITE = "check its address and your network; if it is down for good, take it out of the configuration";

/** The sites that are named, or else all that the user has configured. */
export async function examineSites(named: SiteSelection, check: SiteCheck): Promise<readonly Finding[]> {
  const selections = namesSites(named) ? [named] : await configuredSelections(check.workspace, named);
  if (selections.length === 0) {
    const remedy = 'name one with -C HOST, or mark one "default = yes" in ~/.arc/client.conf';
    return [warning("sites", "no site is configured, so none was asked", remedy)];
  }
  return examine("sites", "correct the name", async () => {
    const { targets, failures } = await discoverAll(selections, check);
    const skews = new Map<string, number>();
    const sites = [...groupBy(targets, ({ site }) => site)];
    const findings = await Promise.all(sites.map(([site, queues]) => examineSite(site, queues, skews, check)));
    return [
      ...findings.flat(),
      ...failures.map(({ source, code, message }) =>
        problem("sites", `${source}: ${message}`, code === "unsupported" ? "correct the site's settings" : SILENT_SITE),
      ),
      ...examineClock(skews, targets),
    ];
  });
}

async function configuredSelections(workspace: Workspace, { exclude }: SiteSelection): Promise<SiteSelection[]> {
  const { configuration, options, siteKinds } = workspace;
  const { settings, environment, clientConf } = configuration;
  // The system's file lists public services that the user never asked for.
  const own = await loadClientConf({ path: options.clientConf, systemPath: devNull, environment, warn: () => {} });
  const aliases = (kind: Service["kind"]): string[] =>
    [...own.aliases].flatMap(([name, service]) => (service.kind === kind ? [name] : []));
  const sites = [
    ...aliases("computing"),
    ...Object.keys(settings.local).map((name) => `local:${name}`),
    ...Object.keys(settings.ssh).map((name) => `ssh://${name}`),
  ];
  const listed = { sites, registries: aliases("registry"), exclude };
  const hasDefaults = clientConf.defaults.length > 0 || siteKinds.some((kind) => kind.defaultSources.length > 0);
  return [...(hasDefaults ? [{ exclude }] : []), ...(namesSites(listed) ? [listed] : [])];
}

async function discoverAll(selections: readonly SiteSelection[], { workspace, connection, signal }: SiteCheck) {
  const viewpoint = { owner: workspace.configuration.user, connection, fresh: true };
  const found = await Promise.all(selections.map((each) => createGrid(viewpoint, workspace).survey(each, signal)));
  const distinct = <Item>(items: readonly Item[], keyOf: (item: Item) => string): Item[] => [
    ...new Map(items.map((item) => [keyOf(item), item])).values(),
  ];
  return {
    targets: distinct(
      found.flatMap(({ targets }) => targets),
      ({ id }) => id,
    ),
    failures: distinct(
      found.flatMap(({ failures }) => failures),
      ({ source }) => source,
    ),
  };
}

async function examineSite(site: string, queues: readonly Target[], skews: Map<string, number>, check: SiteCheck) {
  const findings = await examine("sites", "ask the site, or your VO, to admit you", async () => {
    const { skew, identity } = await knock(queues, check);
    if (skew !== undefined && !Number.isNaN(skew)) skews.set(site, skew);
    const health = [...new Set(queues.map((queue) => queue.health).filter(isDefined))];
    const slots = sumOf(queues, ({ totalSlots = 0 }) => totalSlots);
    const size = `${formatCount(queues.length, "queue")}, ${formatCount(slots, "slot")}${identity ? `; ${identity}` : ""}`;
    if (health.every((word) => word === "ok")) return [ok("sites", size)];
    return [warning("sites", `${size}; its health is ${health.join(", ")}`, "tell its administrators if this lasts")];
  });
  return findings.map((finding) => ({ ...finding, message: `${site}: ${finding.message}` }));
}

interface Admission {
  /** The seconds by which the site's clock is ahead. */
  readonly skew?: number;
  readonly identity?: string;
}

/** LDAP answers anyone, so only a request for the user's jobs shows that an ARC site admits them. */
async function knock([target]: readonly Target[], { workspace, connection, signal }: SiteCheck): Promise<Admission> {
  if (!target || !/^https?:/.test(target.endpoint) || target.source.startsWith("file:")) return {};
  const { hostname } = new URL(target.endpoint);
  const { proxy, token } = await connection.shownAt(hostname);
  const path = "jobs?state=ACCEPTED";
  const reply = await connection.client().request(`${target.endpoint}/rest/1.0/${path}`, { signal });
  const skew = Date.parse(String(reply.headers.date)) / 1000 - workspace.now();
  await rejectIfForbidden(reply, hostname, { path, token });
  await expectSuccess(reply, "the request for your jobs");
  await reply.discard();
  return { skew, identity: describeIdentity({ proxy, token }) };
}

/** A-REX takes the name from a certificate if it is shown one, even where it is the token that admits the user. */
function describeIdentity({ proxy, token }: Credentials): string {
  const nameIn = (credentials: Credentials): string => identityOf(credentials)?.subject ?? "whoever holds the token";
  if (!proxy) return `it knows you by the token, as ${nameIn({ token })}`;
  const byToken = token ? `, but ARC 7's client would be known by the token, as ${nameIn({ token })}` : "";
  return `it knows you by the proxy, as ${nameIn({ proxy })}${byToken}`;
}
