import { servicesNamed } from "../config/client-conf.ts";
import { createUrlMatcher } from "../config/url-pattern.ts";
import type { Ask, Gatherer, Question } from "../io/gather.ts";
import { sortedBy } from "../model/collections.ts";
import { failureOf, type Warn } from "../model/errors.ts";
import type { SiteSelection } from "../model/selection.ts";
import { createTarget, type Target } from "../model/target.ts";
import { HOUR } from "../model/time.ts";
import type { InformationEndpoint } from "./addresses.ts";
import { mergeCopies } from "./merge.ts";
import { applyOverrides } from "./overrides.ts";
import {
  groupIntoSites,
  type NamingContext,
  type Plan,
  planSelection,
  restrictListed,
  type SourceFailure,
} from "./plan.ts";
import type { SiteQueryContext } from "./query-site.ts";
import { isRecording, recordingQuestions } from "./recordings.ts";
import { walkRegistries } from "./registries/walk.ts";
import type { DiscoverySettings } from "./settings.ts";

export interface DiscoveryContext extends NamingContext, Omit<SiteQueryContext, "deadlineSeconds"> {
  readonly settings: DiscoverySettings;
  readonly gatherer: Gatherer;
  readonly warn: Warn;
  readonly signal?: AbortSignal;
  /** Ask every site again, whatever is cached or remembered. */
  readonly fresh?: boolean;
  /** Beats the settings and the `timeout` of client.conf. */
  readonly deadlineSeconds?: number;
}

export interface Discovery {
  /** A target stays the same object from call to call for as long as nothing about it changes. */
  readonly targets: readonly Target[];
  readonly failures: readonly SourceFailure[];
}

const DEFAULT_DEADLINE_SECONDS = 10;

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

/** One pass over the sources. */
interface Search {
  readonly selection: SiteSelection;
  readonly context: DiscoveryContext & SiteQueryContext;
  readonly failures: SourceFailure[];
  /** The questions that were not put, because their source failed a short while ago. */
  readonly skipped: Set<string>;
  isExcluded(url: string): boolean;
  readonly askSite: AskSource;
  readonly askRegistry: AskSource;
  readonly askRecording: AskSource;
}

type AskSource = <Answer>(source: string, question: Question<Answer>) => Promise<Answer | undefined>;

function startSearch(selection: SiteSelection, context: DiscoveryContext, insistOn: ReadonlySet<string>): Search {
  const { settings, clientConf, gatherer, warn, signal, fresh } = context;
  const deadlineSeconds =
    context.deadlineSeconds ?? settings.discovery.deadline ?? clientConf.timeoutSeconds ?? DEFAULT_DEADLINE_SECONDS;
  const failures: SourceFailure[] = [];
  const skipped = new Set<string>();
  const within = (seconds: number): AskSource => {
    const ask: Ask = gatherer.startRound({ deadlineSeconds: seconds, warn, signal, fresh });
    return async (source, question) => {
      const outcome = await ask(question, { insist: insistOn.has(question.id) });
      if (!outcome.failure) return outcome.answer;
      failures.push({ source, ...outcome.failure });
      if (outcome.skipped) skipped.add(question.id);
      return undefined;
    };
  };
  const excluded = (selection.exclude ?? []).flatMap(
    (name) => servicesNamed(clientConf, name)?.map(({ url }) => url) ?? [name],
  );
  return {
    selection,
    context: { ...context, deadlineSeconds },
    failures,
    skipped,
    isExcluded: createUrlMatcher([...excluded.filter((name) => !isRecording(name)), ...clientConf.rejectDiscovery]),
    askSite: within(deadlineSeconds),
    // A silent index must leave time for the sites that the others list.
    askRegistry: within(deadlineSeconds / 2),
    // A large file is slow without being silent.
    askRecording: within(HOUR),
  };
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
  const targets = mergeCopies(found.flat())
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
