import { randomUUID } from "node:crypto";
import { parseJobs } from "../../describe/parse.ts";
import { createMatcher, isTemporary } from "../../match/match.ts";
import { isDefined } from "../../model/collections.ts";
import { BrokerError, failureOf } from "../../model/errors.ts";
import { formatCount } from "../../model/format.ts";
import type { Job } from "../../model/job.ts";
import type { SiteSelection } from "../../model/selection.ts";
import type { EpochSeconds } from "../../model/time.ts";
import type { Peer } from "../network.ts";
import type { NewJob, Reply } from "../protocol/messages.ts";
import type { Limits } from "../protocol/negotiation.ts";
import { idOf, MAX_HOPS } from "../protocol/offer.ts";
import { withPath } from "../protocol/path.ts";
import { summaryIdOf } from "../resources/summary.ts";
import { type OwnSettings, UNLIMITED } from "../settings.ts";
import type { ProviderContext } from "./context.ts";
import { guarded } from "./guard.ts";
import { offersFor, type Resource } from "./offers.ts";
import type { ForwardedJob } from "./register.ts";

export interface Order {
  readonly peer: Peer;
  readonly quota: Limits;
  readonly account: string;
  readonly jobs: readonly NewJob[];
}

/** Registers the jobs that we can take. None starts, and one that is registered already stays as it is. */
export async function takeIn(provider: ProviderContext, order: Order): Promise<Reply<"failures">> {
  const { network, backend, register } = provider;
  const { peer, quota } = order;
  const stock = await offersFor(network, backend);
  const stocks = new Map<string, Resource[]>();
  const failures: Reply<"failures">["failures"] = [];
  const drafts = new Map<string, ForwardedJob>();
  const isNew = ({ id }: Pick<NewJob, "id">): boolean => !register.get({ peer: peer.name, id });

  for (const sent of order.jobs.filter(isNew)) {
    const resources = stocks.get(sent.path.join()) ?? stock(sent.path);
    stocks.set(sent.path.join(), resources);
    try {
      drafts.set(sent.id, await draftOf(provider, order, sent, resources));
    } catch (error) {
      failures.push({ id: sent.id, ...failureOf(error) });
    }
  }

  // Nothing is awaited from here on, so two orders cannot both take the last of the quota.
  const fresh = [...drafts.values()].filter(isNew);
  const room = Math.max(0, quota.jobs - register.countOpen(peer.name));
  register.put(fresh.slice(0, room));
  const message = `the quota of ${formatCount(quota.jobs, "job")} at a time is used up`;
  return {
    failures: [...failures, ...fresh.slice(room).map(({ id }) => ({ id, code: "unreachable" as const, message }))],
  };
}

async function draftOf(
  { network: { own, now }, inbox }: ProviderContext,
  { peer, quota, account }: Order,
  { id, jsdl, target, path }: NewJob,
  stock: readonly Resource[],
): Promise<ForwardedJob> {
  checkPath(path, peer.name, own.name);
  const ticket = randomUUID();
  const pathOf = (position: number): string => inbox.pathOf(ticket, position);
  const sent = await guarded(await readJob(jsdl), { quota, lendCredentials: peer.settings.lendCredentials, pathOf });

  const exact = stock.filter(({ offer }) => idOf(offer) === target && !offer.parts);
  const chosen = exact.length > 0 ? exact : stock.filter(({ offer }) => !target || summaryIdOf(offer) === target);
  if (chosen.length === 0) throw new BrokerError("unreachable", `${target ?? "no resource"} is not on offer now`);
  // The consumer's expressions and queue are in its own names, and have done their work once it has chosen. Moving
  // or retrying the job is then its business too.
  const settled = exact.length > 0 ? { requirements: undefined, rank: undefined, pinned: true } : {};
  const placed = { ...sent, ...settled, ...(target && { queue: undefined }) };
  const fitting = fittingOf(placed, chosen, now());
  const job = withPath({ ...placed, wallSeconds: placed.wallSeconds ?? defaultWallSeconds(quota, fitting) }, path);
  return { peer: peer.name, id, account, ticket, job, selection: selectionOf(fitting, own), createdAt: now() };
}

function checkPath(path: readonly string[], sender: string, ownName: string): void {
  if (path.at(-1) !== sender) throw new BrokerError("invalid-input", "a job's path must end with its sender");
  if (path.includes(ownName)) throw new BrokerError("refused", `the job would loop: ${[...path, ownName].join(" > ")}`);
  if (path.length > MAX_HOPS) throw new BrokerError("refused", `the job has passed more than ${MAX_HOPS} brokers`);
}

async function readJob(jsdl: string): Promise<Job> {
  const [job, ...others] = jsdl.trimStart().startsWith("<") ? (await parseJobs(jsdl)).jobs : [];
  if (job && others.length === 0) return job;
  throw new BrokerError("invalid-input", "expected one job, in JSDL");
}

/** A job can fit a summary and none of its parts. Saying so now spares the consumer the upload. */
function fittingOf(job: Job, resources: readonly Resource[], now: EpochSeconds): Resource[] {
  const match = createMatcher(job, { now });
  const mismatches = resources.map(({ target }) => match(target));
  const fitting = resources.filter((_, index) => !mismatches[index] || isTemporary(mismatches[index]));
  if (fitting.length > 0) return fitting;
  const reasons = [...new Set(mismatches.filter(isDefined).map(({ message }) => message))];
  throw new BrokerError("refused", `no resource takes the job: ${reasons.slice(0, 3).join("; ")}`);
}

/** A job that states no wall time must not outrun the quota, nor be barred from a queue by it. */
function defaultWallSeconds({ wallSeconds }: Limits, resources: readonly Resource[]): number | undefined {
  const limits = resources.map(({ target }) => target.limits.maxWallSeconds ?? UNLIMITED);
  return limits.some((limit) => limit > wallSeconds) ? limits.reduce((a, b) => Math.min(a, b), wallSeconds) : undefined;
}

function selectionOf(resources: readonly Resource[], own: OwnSettings): SiteSelection {
  const targets = resources.map(({ target }) => target);
  const providers = new Set(targets.flatMap(({ via, endpoint }) => (via ? endpoint : [])));
  const { sites = [], registries = [] } = targets.some(({ via }) => !via) ? own : {};
  return { sites: [...sites, ...providers], registries, only: targets.map(({ id }) => id) };
}
