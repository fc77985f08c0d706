import { htmlTable, textElement } from "../../io/pages/page.ts";
import { sumOf } from "../../model/collections.ts";
import { formatBytes, formatCount, formatDuration } from "../../model/format.ts";
import type { Scenario, SiteDescription } from "../scenario/scenario.ts";
import type { Result, SimulationOptions } from "../simulate.ts";

export type RunFlags = Pick<SimulationOptions, "seed" | "oneShot">;

const MAX_SHOWN_SITES = 60;

export function shownSites({ sites }: Scenario): SiteDescription[] {
  return sites.toSorted((a, b) => b.cores - a.cores).slice(0, MAX_SHOWN_SITES);
}

/** All that a reader needs to run the simulation again, or to judge it. */
export function describeSetting(scenario: Scenario, results: readonly Result[], flags: RunFlags): string[] {
  const shown = shownSites(scenario);
  const told = results.filter(({ isClairvoyant }) => isClairvoyant).map(({ policy }) => policy);
  const rows = shown.map((site) => [site.name, site.cores, `${site.speedPercent} %`, traitsOf(site)]);
  return [
    textElement("p", factsOf(scenario, flags)),
    textElement("p", `Told every job's true run time: ${told.join(", ") || "no policy"}.`),
    htmlTable(
      [shown.length < scenario.sites.length ? `The ${shown.length} largest sites` : "Site", "Cores", "Speed", ""],
      rows,
    ),
  ];
}

function factsOf(scenario: Scenario, { seed, oneShot }: RunFlags): string {
  const { sites, jobs, refreshSeconds, submitDelaySeconds, cancelDelaySeconds, outages, brokers, fairShare } = scenario;
  const { showDelaySeconds, away } = scenario;
  const otherJobs = jobs.filter((job) => job.localSite !== undefined).length;
  const cores = sumOf(sites, (site) => site.cores);
  const facts = [
    `${formatCount(jobs.length - otherJobs, "job")} on ${formatCount(sites.length, "site")} with ${formatCount(cores, "core")}`,
    otherJobs > 0 && `${formatCount(otherJobs, "job")} of other people's`,
    `a refresh every ${formatDuration(refreshSeconds)}`,
    oneShot ? "--one-shot, so no job is held or moved" : "jobs may be held and moved",
    scenario.backfilling && "EASY backfilling",
    fairShare && `fair share with a half-life of ${formatDuration(fairShare.halfLifeSeconds)}`,
    fairShare?.hasOneAccount && "one account for all our jobs",
    scenario.killsAtLimit && "kills at the time limit",
    scenario.inputBytes && `${formatBytes(scenario.inputBytes)} of input a job`,
    submitDelaySeconds > 0 && `${formatDuration(submitDelaySeconds)} to submit`,
    cancelDelaySeconds > 0 && `${formatDuration(cancelDelaySeconds)} to cancel`,
    showDelaySeconds && `${formatDuration(showDelaySeconds)} for a start or an end to show`,
    away && `the client away for ${formatDuration(away.lengthSeconds)} in ${formatDuration(away.everySeconds)}`,
    outages.length > 0 && formatCount(outages.length, "outage"),
    brokers > 1 && `${brokers} independent brokers`,
    `--seed ${seed}`,
  ];
  return `${facts.filter(Boolean).join("; ")}.`;
}

function traitsOf({ busy, blackHole, linkMbps, frontEnds = 1, hidesStarts }: SiteDescription): string {
  const traits = [
    busy && `full; ${busy.ourCores} for us${busy.laterShares ? " at first" : ""}`,
    hidesStarts && "hides starts",
    blackHole?.replaceAll("-", " "),
    linkMbps && `${linkMbps} Mbit/s`,
    frontEnds > 1 && `${frontEnds} front ends`,
  ];
  return traits.filter(Boolean).join("; ");
}
