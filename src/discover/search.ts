import { servicesNamed } from "../config/client-conf.ts";
import { createUrlMatcher } from "../config/url-pattern.ts";
import type { Gatherer, Question } from "../io/net/gather.ts";
import type { Warn } from "../model/errors.ts";
import type { SiteSelection } from "../model/selection.ts";
import { HOUR } from "../model/time.ts";
import type { NamingContext, SourceFailure } from "./plan.ts";
import type { SiteQueryContext } from "./query-site.ts";
import { isRecording } from "./recordings.ts";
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

const DEFAULT_DEADLINE_SECONDS = 10;

/** One pass over the sources. */
export interface Search {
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

export function startSearch(
  selection: SiteSelection,
  context: DiscoveryContext,
  insistOn: ReadonlySet<string>,
): Search {
  const { settings, clientConf, gatherer, warn, signal, fresh } = context;
  const deadlineSeconds =
    context.deadlineSeconds ?? settings.discovery.deadline ?? clientConf.timeoutSeconds ?? DEFAULT_DEADLINE_SECONDS;
  const failures: SourceFailure[] = [];
  const skipped = new Set<string>();
  const within = (seconds: number): AskSource => {
    const ask = gatherer.withDeadline({ deadlineSeconds: seconds, warn, signal, fresh });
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
