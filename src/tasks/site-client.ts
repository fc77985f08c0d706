import { mapInParallel } from "../io/parallel.ts";
import { groupBy } from "../model/collections.ts";
import { type Failure, failureOf } from "../model/errors.ts";
import { type EpochSeconds, HOUR } from "../model/time.ts";
import type { Failures, LiveProgress, Site } from "../sites/site.ts";
import type { Call } from "./call.ts";
import { jobOf } from "./record.ts";
import type { SiteJob } from "./site-job.ts";

export interface SiteAddress {
  readonly site: string;
  readonly endpoint: string;
}

export type Answer<Value> = { value: Value; failure?: undefined } | { value?: undefined; failure: Failure };

/** Turns a site's failure into a value. A site that is down, or rejects our credential, is not asked again. */
export async function askSite<Value>(
  call: Call,
  address: SiteAddress,
  ask: (site: Site) => Promise<Value>,
): Promise<Answer<Value>> {
  const known = call.down.get(address.endpoint);
  if (known) return { failure: known };
  try {
    call.signal?.throwIfAborted();
    return { value: await ask(await call.grid.site(address.endpoint)) };
  } catch (error) {
    call.signal?.throwIfAborted();
    const failure = failureOf(error);
    if (failure.code === "unreachable" || failure.code === "credentials") markDown(call, address, failure);
    return { failure };
  }
}

export function markDown(call: Call, { site, endpoint }: SiteAddress, failure: Failure): void {
  call.down.set(endpoint, failure);
  call.avoided.set(site, failure.message);
}

/** The longer a site has been silent, the less often it may cost a command a timeout. */
export function nextTry({ now, settings }: Pick<Call, "now" | "settings">, troubleSince = now()): EpochSeconds {
  return now() + Math.max(settings.tracking.retryPause, Math.min(HOUR, (now() - troubleSince) / 4));
}

/** Works on all sites at once, so that a slow one holds up none of the others, and joins the results. */
export async function perSite<Item extends { readonly attempt: SiteAddress }, Result>(
  items: readonly Item[],
  work: (address: SiteAddress, items: Item[]) => Promise<readonly Result[]>,
): Promise<Result[]> {
  const groups = groupBy(items, ({ attempt }) => attempt.endpoint).values();
  return (await mapInParallel(groups, async (group) => (group[0] ? work(group[0].attempt, group) : []))).flat();
}

/** One bulk request per site. A failure of the whole site becomes a failure of each of its jobs. */
export async function actOnJobs(
  call: Call,
  action: "kill" | "clean" | "resume" | "renew",
  jobs: readonly { readonly attempt: SiteAddress; readonly uri: string }[],
): Promise<Failures> {
  const failures = await perSite(jobs, async (address, group) => {
    const uris = group.map(({ uri }) => uri);
    const { value, failure } = await askSite(call, address, (site) => site[action](uris, call.signal));
    return failure ? uris.map((uri): [string, Failure] => [uri, failure]) : [...value];
  });
  return new Map(failures);
}

/** Absent where the site gave no answer. */
export async function liveProgressOf(call: Call, { record, attempt, uri }: SiteJob): Promise<LiveProgress | undefined> {
  const ask = (site: Site): Promise<LiveProgress> => site.progress(uri, jobOf(record, attempt), call.signal);
  return (await askSite(call, attempt, ask)).value;
}

/** For requests that each concern one job: a bounded number at a time per site. */
export function perJob<Item extends { readonly attempt: SiteAddress }, Result>(
  { settings }: Call,
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  return perSite(items, (_, group) => mapInParallel(group, work, settings.tracking.transfersPerSite));
}
