import { mapInParallel } from "../../io/pacing/parallel.ts";
import { groupBy } from "../../model/collections.ts";
import { BrokerError, type Failure, failureOf, hasCode } from "../../model/errors.ts";
import { type Clock, MINUTE } from "../../model/time.ts";
import { withPackedTasks } from "../../sites/launcher/packed-tasks.ts";
import type { Failures, LiveProgress, Site } from "../../sites/site.ts";
import type { Grid } from "../record/grid.ts";
import { jobOf } from "../record/record.ts";
import type { Report } from "../record/site-job.ts";
import { type SiteJob, urisOf } from "../record/site-job.ts";

export interface SiteAddress {
  readonly site: string;
  readonly endpoint: string;
}

export type Answer<Value> = { value: Value; failure?: undefined } | { value?: undefined; failure: Failure };

interface AtSite {
  readonly attempt: SiteAddress;
}

interface SiteClientOptions {
  readonly grid: Grid;
  readonly signal?: AbortSignal;
  readonly requestsPerSite: number;
  readonly now: Clock;
  warn(code: string, message: string): void;
}

const LOST_REPLIES_BORNE = 3;
/** No time-out is this long. A request that breaks later may have been cut by this machine's sleep, and says nothing of the site. */
const LONGEST_TELLING_SECONDS = 2 * MINUTE;

/** The way to the sites for one call. It remembers which have failed, so that a dead one costs a single time-out. */
export class SiteClient {
  private readonly reasonsToAvoid = new Map<string, string>();
  private readonly failuresByEndpoint = new Map<string, Failure>();
  private readonly lostReplies = new Map<string, number>();

  /** Whether a site is avoided only because it has as many jobs as it allows. */
  lacksRoom = false;

  constructor(private readonly options: SiteClientOptions) {}

  /** The sites that get no further jobs, with the reason. */
  get avoided(): ReadonlyMap<string, string> {
    return this.reasonsToAvoid;
  }

  get lacksCredential(): boolean {
    return [...this.failuresByEndpoint.values()].some(({ code }) => code === "credentials");
  }

  isDown({ endpoint }: SiteAddress): boolean {
    return this.failuresByEndpoint.has(endpoint);
  }

  avoid({ site }: SiteAddress, reason: string): void {
    this.reasonsToAvoid.set(site, reason);
  }

  markDown(address: SiteAddress, failure: Failure): void {
    this.failuresByEndpoint.set(address.endpoint, failure);
    this.avoid(address, failure.message);
  }

  /** Counts the requests in a row that were sent to the site in vain, and gives whether that is now too many. */
  countLostReply({ site }: SiteAddress, wasInVain: boolean): boolean {
    const losses = wasInVain ? (this.lostReplies.get(site) ?? 0) + 1 : 0;
    this.lostReplies.set(site, losses);
    return losses >= LOST_REPLIES_BORNE;
  }

  /** A site that is down, or rejects our credential, is not asked again. */
  async use<Value>(address: SiteAddress, request: (site: Site) => Promise<Value>): Promise<Value> {
    const { grid, signal, now } = this.options;
    const known = this.failuresByEndpoint.get(address.endpoint);
    if (known) throw new BrokerError(known.code, known.message);
    const beganAt = now();
    try {
      signal?.throwIfAborted();
      return await request(withPackedTasks(await grid.site(address.endpoint)));
    } catch (error) {
      signal?.throwIfAborted();
      const isDown = hasCode(error, "unreachable") && now() - beganAt < LONGEST_TELLING_SECONDS;
      if (isDown || hasCode(error, "credentials")) this.markDown(address, failureOf(error));
      throw error;
    }
  }

  /** As `use`, with a failure as a value. */
  ask<Value>(address: SiteAddress, request: (site: Site) => Promise<Value>): Promise<Answer<Value>> {
    return answerOf(this.use(address, request));
  }

  /** Asks each site about all its jobs at once. */
  statusesOf(jobs: readonly SiteJob[]): Promise<Report[]> {
    return perSite(jobs, async (address, group) => {
      const { value, failure } = await this.ask(address, (site) => site.status(urisOf(group), this.options.signal));
      if (failure) {
        this.markDown(address, failure);
        this.options.warn("site-silent", `no news of the jobs at ${address.site}: ${failure.message}`);
      }
      return group.map(({ record, attempt, uri }) => ({ record, attempt, uri, status: value?.get(uri), failure }));
    });
  }

  /** Absent where the site gave no answer. */
  async progressOf({ record, attempt, uri }: SiteJob): Promise<LiveProgress | undefined> {
    return (await this.ask(attempt, (site) => site.progress(uri, jobOf(record, attempt), this.options.signal))).value;
  }

  /** One bulk request per site. A failure of the whole site becomes a failure of each of its jobs. */
  async act(
    action: "kill" | "clean" | "resume" | "renew",
    jobs: readonly (AtSite & { readonly uri: string })[],
  ): Promise<Failures> {
    const failures = await perSite(jobs, async (address, group) => {
      const uris = urisOf(group);
      const { value, failure } = await this.ask(address, (site) => site[action](uris, this.options.signal));
      return failure ? uris.map((uri): [string, Failure] => [uri, failure]) : [...value];
    });
    return new Map(failures);
  }

  /** For requests that each concern one job: a bounded number at a time per site. */
  perJob<Item extends AtSite, Result>(
    items: readonly Item[],
    work: (item: Item) => Promise<Result>,
  ): Promise<Result[]> {
    return perSite(items, (_, group) => mapInParallel(group, work, this.options.requestsPerSite));
  }
}

export function answerOf<Value>(asking: Promise<Value>): Promise<Answer<Value>> {
  return asking.then(
    (value) => ({ value }),
    (error) => ({ failure: failureOf(error) }),
  );
}

/** Works on all sites at once, so that a slow one holds up none of the others, and joins the results. */
export async function perSite<Item extends AtSite, Result>(
  items: readonly Item[],
  work: (address: SiteAddress, items: Item[]) => Promise<readonly Result[]>,
): Promise<Result[]> {
  const groups = groupBy(items, ({ attempt }) => attempt.endpoint).values();
  return (await mapInParallel(groups, async (group) => (group[0] ? work(group[0].attempt, group) : []))).flat();
}
