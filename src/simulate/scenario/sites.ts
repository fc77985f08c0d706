import { resolve } from "node:path";
import { readTextFile } from "../../io/disk/files.ts";
import { COMMENTS } from "../../io/text/comments.ts";
import { didYouMean } from "../../io/text/suggest.ts";
import { BrokerError, type Warn } from "../../model/errors.ts";
import { systemClock } from "../../model/time.ts";
import { parseMachines } from "./machines.ts";
import { frontEndNames, type SiteDescription } from "./scenario.ts";
import { MAX_SITES, type ScenarioFile } from "./schema.ts";

const MAX_MACHINE_FILE_BYTES = 64 * 1024 ** 2;

/** The sites that a scenario lists, or those of the file that it names. */
export async function loadSites(scenario: ScenarioFile, directory: string, warn: Warn): Promise<SiteDescription[]> {
  const sites = await readSites(scenario, directory, warn);
  if (sites.length === 0) throw new BrokerError("invalid-input", "sites: the file describes no site with cores");
  if (sites.length > MAX_SITES) throw new BrokerError("limit-exceeded", `sites: there are more than ${MAX_SITES}`);
  const names = new Set<string>();
  for (const name of sites.flatMap((site) => [...new Set([site.name, ...frontEndNames(site)])])) {
    if (names.has(name)) throw new BrokerError("invalid-input", `sites: two are named "${name}"`);
    names.add(name);
  }
  if (sites.every((site) => site.blackHole)) throw new BrokerError("invalid-input", "sites: all are black holes");
  const overdrawn = sites.find(({ busy, cores }) => busy && busy.ourCores > cores);
  if (overdrawn) throw new BrokerError("invalid-input", `sites: "${overdrawn.name}" has fewer cores than its ourCores`);
  return sites;
}

async function readSites({ sites, regions }: ScenarioFile, directory: string, warn: Warn): Promise<SiteDescription[]> {
  if (Array.isArray(sites)) {
    return sites.map(({ name, cores, speed, region, busy, ...others }) => ({
      name,
      cores,
      ...others,
      ...(busy && { busy: { ourCores: busy.ourCores, backlog: busy.backlog, jobLengthSeconds: busy.jobLength } }),
      speedPercent: speed,
      utcOffsetHours: region === undefined ? undefined : utcOffsetOf(region, regions),
    }));
  }
  const { machines, recording } = sites;
  if (recording && !machines) return readRecordedSites(resolve(directory, recording), warn);
  if (!machines || recording) throw new BrokerError("invalid-input", 'sites: give either "machines" or "recording"');
  const file = resolve(directory, machines);
  return parseMachines(await readTextFile(file, MAX_MACHINE_FILE_BYTES, COMMENTS.lines), file);
}

/** Each queue becomes a site, and starts empty. */
async function readRecordedSites(file: string, warn: Warn): Promise<SiteDescription[]> {
  const { recordingQuestions } = await import("../../discover/recordings.ts");
  const questions = await recordingQuestions(`file:${file}`, systemClock);
  const { signal } = new AbortController();
  const targets = await Promise.all(questions.map((question) => question.ask({ signal, warn })));
  return targets.flat().flatMap(({ id, totalSlots, speed = 1, utcOffsetHours }) => {
    if (totalSlots)
      return [{ name: id, cores: totalSlots, speedPercent: Math.round(speed * 100) || 1, utcOffsetHours }];
    warn({ code: "size-unknown", message: `${id} is left out, since it does not say how many cores it has` });
    return [];
  });
}

export function utcOffsetOf(region: string | number, regions: ScenarioFile["regions"]): number {
  if (typeof region === "number") return region;
  const [, hours] = Object.entries(regions).find(([name]) => name.toLowerCase() === region.toLowerCase()) ?? [];
  if (hours !== undefined) return hours;
  const suggestion = didYouMean(region, Object.keys(regions)) ?? 'give its hours from UTC in "regions"';
  throw new BrokerError("invalid-input", `unknown region "${region}"`, { suggestion });
}
