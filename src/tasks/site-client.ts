import { mapInParallel } from "../io/parallel.ts";
import { groupBy } from "../model/collections.ts";
import { type Failure, failureOf } from "../model/errors.ts";
import { type EpochSeconds, HOUR } from "../model/time.ts";
import type { Failures, LiveProgress, Site } from "../sites/site.ts";
import type { Session } from "./call.ts";
import { jobOf } from "./record.ts";
import type { Presence } from "./site-job.ts";

export interface SiteAddress {
  readonly site: string;
  readonly endpoint: string;
}

export type Answer<Value> = { value: Value; failure?: undefined } | { value?: undefined; failure: Failure };

/** Turns a site's failure into a value. A site that is down, or rejects our credential, is not asked again. */
export async function askSite<Value>(
  session: Session,
  address: SiteAddress,
  ask: (site: Site) => Promise<Value>,
): Promise<Answer<Value>> {
  const known = session.down.get(address.endpoint);
  if (known) return { failure: known };
  try {
    session.signal?.throwIfAborted();
    return { value: await ask(await session.grid.site(address.endpoint)) };
  } catch (error) {
    session.signal?.throwIfAborted();
    const failure = failureOf(error);
    if (failure.code === "unreachable" || failure.code === "credentials") markDown(session, address, failure);
    return { failure };
  }
}

export function markDown(session: Session, { site, endpoint }: SiteAddress, failure: Failure): void {
  session.down.set(endpoint, failure);
  session.avoided.set(site, failure.message);
}

/** The longer a site has been silent, the less often it may cost a command a timeout. */
export function nextTry({ now, settings }: Pick<Session, "now" | "settings">, troubleSince = now()): EpochSeconds {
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
  session: Session,
  action: "kill" | "clean" | "resume" | "renew",
  jobs: readonly { readonly attempt: SiteAddress; readonly uri: string }[],
): Promise<Failures> {
  const failures = await perSite(jobs, async (address, group) => {
    const uris = group.map(({ uri }) => uri);
    const { value, failure } = await askSite(session, address, (site) => site[action](uris, session.signal));
    return failure ? uris.map((uri): [string, Failure] => [uri, failure]) : [...value];
  });
  return new Map(failures);
}

/** Absent where the site gave no answer. */
export async function liveProgressOf(
  session: Session,
  { record, attempt, uri }: Presence,
): Promise<LiveProgress | undefined> {
  const ask = (site: Site): Promise<LiveProgress> => site.progress(uri, jobOf(record, attempt), session.signal);
  return (await askSite(session, attempt, ask)).value;
}

/** For requests that each concern one job: a bounded number at a time per site. */
export function perJob<Item extends { readonly attempt: SiteAddress }, Result>(
  { settings }: Session,
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  return perSite(items, (_, group) => mapInParallel(group, work, settings.tracking.transfersPerSite));
}
