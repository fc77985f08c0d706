import { sortedBy } from "../model/collections.ts";
import { failureOf } from "../model/errors.ts";
import type { SiteSelection } from "../model/selection.ts";
import { createTarget, type Target } from "../model/target.ts";
import type { InformationEndpoint } from "./addresses.ts";
import { mergeCopies } from "./merge.ts";
import { applyOverrides } from "./overrides.ts";
import { groupIntoSites, type Plan, planSelection, restrictListed, type SourceFailure } from "./plan.ts";
import { recordingQuestions } from "./recordings.ts";
import { walkRegistries } from "./registries/walk.ts";
import { type DiscoveryContext, type Search, startSearch } from "./search.ts";

export interface Discovery {
  /** A target stays the same object from call to call for as long as nothing about it changes. */
  readonly targets: readonly Target[];
  readonly failures: readonly SourceFailure[];
}

/**
 * Finds the queues of the selected sites. A source that fails is reported and stops nothing; it throws only where the
 * selection names nothing, or something that can be no site.
 */
export async function discoverTargets(selection: SiteSelection, context: DiscoveryContext): Promise<Discovery> {
  const plan = planSelection(selection, context);
  const first = startSearch(selection, context, new Set());
  const found = await findTargets(plan, first);
  if (found.targets.length > 0 || first.skipped.size === 0) return found;
  // With nothing else to use, even the sites that failed a moment ago are worth the wait.
  return findTargets(plan, startSearch(selection, context, first.skipped));
}

async function findTargets(plan: Plan, search: Search): Promise<Discovery> {
  const { settings, now, warn } = search.context;
  const found = await Promise.all([
    querySites(plan.endpoints, search),
    queryListedSites(plan, search),
    ...plan.recordings.map((name) => readRecording(name, search)),
    ...plan.sources.map(async (source) => {
      const { id, cacheSeconds } = source;
      return (
        (await search.askSite(id, { id: `source:${id}`, cacheSeconds, ask: (options) => source.query(options) })) ?? []
      );
    }),
  ]);
  const only = search.selection.only && new Set(search.selection.only);
  const targets = mergeCopies(found.flat())
    .filter(({ id }) => only?.has(id) ?? true)
    .filter(({ site, endpoint }) => !search.isExcluded(endpoint) && !search.isExcluded(site))
    .map((target) => applyOverrides(target, settings.sites, now()));
  const failures = sortedBy([...plan.failures, ...search.failures], ({ source }) => source);
  if (targets.length === 0 && plan.endpoints.some(({ url }) => search.isExcluded(url))) {
    warn({ code: "site-excluded", message: "a site that was named is also excluded, by -R or by rejectdiscovery" });
  }
  return { targets, failures };
}

async function queryListedSites(plan: Plan, search: Search): Promise<Target[]> {
  const { settings, warn } = search.context;
  const cacheSeconds = settings.discovery.registryCacheTime;
  const { isExcluded, askRegistry: ask } = search;
  const listed = await walkRegistries(plan.registries, { cacheSeconds, warn, isExcluded, ask });
  const named = new Set(plan.endpoints.map(({ host }) => host));
  const others = listed.filter(({ host }) => !named.has(host));
  return querySites(restrictListed(others, search.selection), search);
}

async function querySites(endpoints: readonly InformationEndpoint[], search: Search): Promise<Target[]> {
  const sites = groupIntoSites(endpoints.filter(({ url }) => !search.isExcluded(url)));
  return (await Promise.all(sites.map((site) => querySite(site, search)))).flat();
}

async function querySite(endpoints: readonly InformationEndpoint[], search: Search): Promise<readonly Target[]> {
  const { context, selection } = search;
  const [best] = endpoints;
  if (!best) return [];
  if (selection.informationInterface === "none") {
    return [
      createTarget({ site: best.host, queue: "", endpoint: best.url, source: best.url, fetchedAt: context.now() }),
    ];
  }
  const targets = await search.askSite(endpoints.length > 1 ? best.host : best.url, {
    // No credential is part of the key: A-REX gives one and the same document to everyone whom it admits.
    id: `site:${endpoints.map(({ url }) => url).join(" ")}`,
    cacheSeconds: context.settings.discovery.cacheTime,
    ask: async (options) => (await import("./query-site.ts")).querySite(endpoints, context, options),
  });
  return targets ?? [];
}

async function readRecording(name: string, { context, failures, askRecording }: Search): Promise<Target[]> {
  const questions = await recordingQuestions(name, context.now).catch((error) => {
    failures.push({ source: name, ...failureOf(error) });
    return [];
  });
  const answers = await Promise.all(questions.map((question) => askRecording(question.id, question)));
  return answers.flatMap((targets) => targets ?? []);
}
