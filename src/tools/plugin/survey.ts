import type { OwnerGrid } from "../../broker/grid.ts";
import { BrokerError, failureOf, type Warn } from "../../model/errors.ts";
import type { SiteSelection } from "../../model/selection.ts";
import type { Target } from "../../model/target.ts";
import type { Question } from "./protocol.ts";

export interface SurveyOptions {
  /** What arcsub's command line names, where that is known. */
  readonly foreseen?: SiteSelection;
  readonly warn: Warn;
  readonly signal?: AbortSignal;
}

/** Gives our own view of ARC's candidates. Like ARC, it asks each site once in a run. */
export function startSurvey(
  grid: OwnerGrid,
  { foreseen, warn, signal }: SurveyOptions,
): (question: Question) => Promise<readonly Target[]> {
  let known: readonly Target[] | undefined;
  const asked = new Set<string>();

  async function foresee(): Promise<readonly Target[]> {
    // What only ARC can make of its command line turns up among the candidates.
    const discovery = foreseen && (await grid.survey(foreseen, signal).catch(failureOf));
    return discovery && "targets" in discovery ? discovery.targets : [];
  }

  async function lookUp({ host, source }: Question["candidates"][number]): Promise<readonly Target[]> {
    asked.add(host);
    try {
      const { targets, failures } = await grid.survey({ sites: [source] }, signal);
      if (targets.length > 0) return targets;
      throw new BrokerError("unreachable", failures[0]?.message ?? "it publishes no queue");
    } catch (error) {
      warn({ code: "site-silent", message: `arcbroker leaves out ${host}: ${failureOf(error).message}` });
      return [];
    }
  }

  return async ({ job, candidates }) => {
    known ??= await foresee();
    for (const { site } of known) asked.add(site);
    const found = await Promise.all(candidates.filter(({ host }) => !asked.has(host)).map(lookUp));
    known = [...known, ...found.flat()];
    // ARC has shown all its candidates only once the first job is through.
    const hosts = new Set(candidates.map(({ host }) => host));
    return job.number === 1 ? known : known.filter(({ site }) => hosts.has(site));
  };
}
