import { dirname, resolve } from "node:path";
import { readTextFile } from "../../io/disk/files.ts";
import { parseJson } from "../../io/text/json.ts";
import { didYouMean } from "../../io/text/suggest.ts";
import { validate } from "../../io/text/validate.ts";
import { withoutUndefined } from "../../model/collections.ts";
import { BrokerError, type Warn } from "../../model/errors.ts";
import { type Random, seededRandom } from "../../model/random.ts";
import { generateLocalLoad, generateOutages, generateWorkload, withChangingShares } from "./generate.ts";
import type { DraftJob, Outage, Scenario, SiteDescription } from "./scenario.ts";
import { type ScenarioFile, type ScenarioInput, scenarioSchema } from "./schema.ts";
import { loadSites, utcOffsetOf } from "./sites.ts";
import { readTrace } from "./trace.ts";

const MAX_SCENARIO_BYTES = 4 * 1024 ** 2;

export interface ScenarioOptions {
  readonly seed: number;
  readonly warn?: Warn;
  /** These take the place of the file's own keys. */
  readonly overrides?: Partial<ScenarioInput>;
}

/** Reads a scenario file, and the files that it names relative to its own folder. */
export async function loadScenario(file: string, options: ScenarioOptions): Promise<Scenario> {
  const { seed, warn = () => {}, overrides = {} } = options;
  const written = parseObject(await readTextFile(file, MAX_SCENARIO_BYTES), file);
  const scenario = validate(scenarioSchema, { ...written, ...withoutUndefined(overrides) }, file);
  const directory = dirname(file);
  const random = seededRandom(seed);

  const sites = await loadSites(scenario, directory, warn);
  const utcOffsetHours = utcOffsetOf(scenario.home ?? Object.values(scenario.regions)[0] ?? 0, scenario.regions);
  const workload = await loadWorkload(scenario, { directory, sites, random, warn });
  if (!workload.some((job) => job.localSite === undefined)) {
    const suggestion = "a job needs a positive run time and number of cores, and must fit the largest site";
    throw new BrokerError("invalid-input", "no job is left to broker", { location: { file }, suggestion });
  }
  const spanSeconds = workload.at(-1)?.submitSeconds ?? 0;
  const { localLoad, away, shareChange } = scenario;
  const localJobs = localLoad ? generateLocalLoad(localLoad, sites, { spanSeconds, utcOffsetHours }, random) : [];

  return {
    sites: shareChange ? withChangingShares(shareChange, sites, spanSeconds, random) : sites,
    jobs: workload
      .concat(localJobs)
      // Other people's jobs at a busy site are in its figures already.
      .filter(({ localSite }) => localSite === undefined || !sites[localSite]?.busy)
      .sort((a, b) => a.submitSeconds - b.submitSeconds)
      .map((job, id) => ({ id, ...job })),
    refreshSeconds: scenario.refresh,
    utcOffsetHours,
    backfilling: scenario.backfilling,
    fairShare: scenario.fairShare
      ? { halfLifeSeconds: scenario.usageHalfLife, hasOneAccount: scenario.oneAccount }
      : undefined,
    killsAtLimit: scenario.killAtLimit,
    inputBytes: scenario.inputSize,
    submitDelaySeconds: scenario.submitDelay,
    cancelDelaySeconds: scenario.cancelDelay,
    showDelaySeconds: scenario.showDelay,
    away: away && { startSeconds: away.start, lengthSeconds: away.length, everySeconds: away.every },
    outages: outagesOf(scenario, sites, spanSeconds, random),
    brokers: scenario.brokers,
  };
}

function parseObject(text: string, file: string): object {
  const document = parseJson(text, file);
  if (typeof document === "object" && document !== null && !Array.isArray(document)) return document;
  throw new BrokerError("invalid-input", "a scenario is one JSON object", { location: { file } });
}

interface WorkloadContext {
  readonly directory: string;
  readonly sites: readonly SiteDescription[];
  readonly random: Random;
  readonly warn: Warn;
}

async function loadWorkload(scenario: ScenarioFile, context: WorkloadContext): Promise<DraftJob[]> {
  const { trace, generate, records, ourUsers } = scenario;
  const { directory, sites, random, warn } = context;
  if (trace && !generate) return readTrace(resolve(directory, trace), scenario, sites, warn);
  if (trace || !generate) throw new BrokerError("invalid-input", 'a scenario needs either "trace" or "generate"');
  if (records || ourUsers) throw new BrokerError("invalid-input", '"records" and "ourUsers" need a "trace"');
  return generateWorkload(generate, sites, random);
}

function outagesOf(
  { outages }: ScenarioFile,
  sites: readonly SiteDescription[],
  spanSeconds: number,
  random: Random,
): Outage[] {
  if (!Array.isArray(outages)) return generateOutages(outages, sites, spanSeconds, random);
  const indices = new Map(sites.map(({ name }, index) => [name, index]));
  return outages.map(({ site: name, start, length }) => {
    const site = indices.get(name);
    if (site !== undefined) return { site, startSeconds: start, lengthSeconds: length };
    const suggestion = didYouMean(name, indices.keys());
    throw new BrokerError("invalid-input", `outages: there is no site "${name}"`, { suggestion });
  });
}
