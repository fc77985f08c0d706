import { isDeepStrictEqual } from "node:util";
import * as v from "valibot";
import type { Watcher } from "../../model/campaign.ts";
import { idsOf, type Task } from "../../model/task.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { claimSchema } from "../record/claims.ts";
import type { Claim } from "../record/record.ts";
import type { Call, Services } from "./call.ts";

type RosterServices = Pick<Services, "repository" | "claims" | "now">;

const LEASES = "lease/";
const AGENTS = `${LEASES}agent/`;
const WAITERS = `${LEASES}waiter/`;
const TURNS = `${LEASES}turn/`;

/** An agent that runs from cron has no process between its rounds, and says when it will be back instead. */
const entrySchema = v.object({ owners: v.array(v.string()), claim: claimSchema, backBy: v.optional(v.number()) });

const waiterSchema = v.object({
  ...claimSchema.entries,
  ids: v.array(v.string()),
  owner: v.optional(v.string()),
  campaigns: v.optional(v.array(v.string())),
});

/** The agents that run now, in any process, or will be back. */
async function agentsOf({ repository, claims, now }: RosterServices) {
  const entries = (await repository.documents(AGENTS)).flatMap(({ value }) => (v.is(entrySchema, value) ? value : []));
  if (entries.length === 0) return [];
  const isAlive = await claims.liveness();
  return entries.filter(({ claim, backBy = 0 }) => isAlive(claim) || backBy > now());
}

async function waitersOf({ repository, claims }: RosterServices) {
  const waiters = (await repository.documents(WAITERS)).flatMap(({ value }) =>
    v.is(waiterSchema, value) ? value : [],
  );
  return waiters.length > 0 ? waiters.filter(await claims.liveness()) : [];
}

/** The owners whose tasks some agent is looking after. */
export async function watchedOwners(services: RosterServices): Promise<ReadonlySet<string>> {
  return new Set((await agentsOf(services)).flatMap(({ owners }) => owners));
}

export async function watchersOf(call: Call, campaign: string): Promise<Watcher[]> {
  const agents = (await agentsOf(call)).filter(({ owners }) => owners.includes(call.owner));
  const waiters = (await waitersOf(call)).filter(
    ({ owner, campaigns }) => owner === call.owner && campaigns?.includes(campaign),
  );
  const hostOf = ({ machine }: Claim): string => machine.split(" ")[0] ?? machine;
  // Each round from cron leaves an entry of its own.
  const fromCron = new Set(agents.flatMap(({ claim, backBy }) => (backBy ? hostOf(claim) : [])));
  return [
    ...Array.from(fromCron, (host): Watcher => ({ kind: "agent", host })),
    ...agents.flatMap(({ claim, backBy }): Watcher[] =>
      backBy ? [] : [{ kind: "agent", host: hostOf(claim), pid: claim.pid }],
    ),
    ...waiters.map((waiter): Watcher => ({ kind: "wait", host: hostOf(waiter), pid: waiter.pid })),
  ];
}

/** Whether something will come back for the owner's tasks. */
export async function isOwnerWatched(call: Call): Promise<boolean> {
  return call.manner.isWatching === true || (await watchedOwners(call)).has(call.owner);
}

/** Lets other processes know, while `work` lasts, that these tasks are looked after. */
export function whileWaitingFor<Result>(
  { repository, claims, owner }: Call,
  tasks: readonly Task[],
  work: () => Promise<Result>,
): Promise<Result> {
  return claims.during(async ({ claim }) => {
    const key = WAITERS + claim().holder;
    const campaigns = [...new Set(tasks.flatMap(({ campaign }) => campaign ?? []))];
    await repository.putDocument(key, { ...claim(), ids: idsOf(tasks), owner, campaigns }, 0);
    try {
      return await work();
    } finally {
      await repository.putDocument(key, undefined, 1);
    }
  });
}

async function areAllAwaited(services: RosterServices, ids: readonly string[]): Promise<boolean> {
  const awaited = new Set((await waitersOf(services)).flatMap((waiter) => waiter.ids));
  return ids.every((id) => awaited.has(id));
}

export async function enrol(
  { repository }: RosterServices,
  claim: Claim,
  owners: readonly string[],
  backBy?: EpochSeconds,
): Promise<void> {
  const key = AGENTS + claim.holder;
  const [stored] = await repository.documents(key);
  const listed = v.is(entrySchema, stored?.value) ? stored.value.owners : [];
  if (backBy === undefined && isDeepStrictEqual(listed, owners)) return;
  await repository.putDocument(key, owners.length > 0 ? { owners, claim, backBy } : undefined, stored?.version ?? 0);
}

/** Does `work` unless another process is busy with the same subject. That is how agents divide the owners among them. */
export async function takeTurn(
  { repository, claims }: RosterServices,
  subject: string | readonly string[],
  claim: Claim,
  work: () => Promise<void>,
): Promise<void> {
  const key = TURNS + JSON.stringify(subject);
  const [{ value, version } = { value: undefined, version: 0 }] = await repository.documents(key);
  if (v.is(claimSchema, value) && (await claims.liveness())(value)) return;
  if (!(await repository.putDocument(key, claim, version))) return;
  try {
    await work();
  } finally {
    await repository.putDocument(key, undefined, version + 1);
  }
}

/** Removes what killed processes left behind. */
export async function sweepClaims({ repository, claims, now }: RosterServices): Promise<void> {
  const documents = await repository.documents(LEASES);
  const isAlive = await claims.liveness();
  for (const { key, value, version } of documents) {
    const isKept = v.is(entrySchema, value)
      ? isAlive(value.claim) || (value.backBy ?? 0) > now()
      : v.is(claimSchema, value) && isAlive(value);
    if (!isKept) await repository.putDocument(key, undefined, version);
  }
}

/** Whether an agent looks after the owner's tasks, or else some `wait` after all those with these IDs. */
export async function hasAgent(services: RosterServices, owner: string, ids?: readonly string[]): Promise<boolean> {
  return (await watchedOwners(services)).has(owner) || (ids !== undefined && (await areAllAwaited(services, ids)));
}
