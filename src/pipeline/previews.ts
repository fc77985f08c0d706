import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import type { Decision } from "../model/decision.ts";
import type { Target } from "../model/target.ts";
import type { News, Scheduler } from "../rank/scheduler.ts";

/** One round of a scheduler, ready to be played. */
export interface Hearing {
  readonly policy: string;
  readonly targets: readonly Target[];
  withScheduler<Result>(use: (scheduler: Scheduler) => Promise<Result>): Promise<Result>;
  news(): Promise<News>;
  play(scheduler: Scheduler, isTrial?: boolean): Promise<readonly Decision[]>;
}

export async function hearAlone({ withScheduler, news, play }: Hearing): Promise<readonly Decision[]> {
  const told = await news();
  return withScheduler((scheduler) => {
    scheduler.learn(told);
    return play(scheduler);
  });
}

/** Hears a round of one job whose decision will not be carried out. */
export type Previews = (hearing: Hearing) => Promise<readonly Decision[]>;

interface Member {
  readonly hearing: Hearing;
  resolve(decisions: readonly Decision[]): void;
  reject(error: unknown): void;
}

type Group = [Member, ...Member[]];

/**
 * Telling a policy about the grid costs far more than ranking one job. So previews that are waiting for their turn at
 * the same time share the telling, where the policy is pure and would give each the same answer as alone.
 */
export function createPreviews(): Previews {
  const inTurn = pLimit(availableParallelism());
  const waiting = new Set<Group>();

  async function hearGroup(group: Group): Promise<void> {
    waiting.delete(group);
    const unheard = new Set(group);
    // One job's failure ends the rounds after it too, so each of those gets a turn alone, and its own error.
    if (group.length > 1) await hearTogether(group, unheard).catch(() => {});
    await Promise.all([...unheard].map(({ hearing, resolve, reject }) => hearAlone(hearing).then(resolve, reject)));
  }

  return (hearing) =>
    new Promise((resolve, reject) => {
      const member = { hearing, resolve, reject };
      for (const group of waiting) {
        if (isAlike(group[0].hearing, hearing)) return void group.push(member);
      }
      const group: Group = [member];
      waiting.add(group);
      void inTurn(hearGroup, group);
    });
}

async function hearTogether(group: Group, unheard: Set<Member>): Promise<void> {
  const [{ hearing: first }] = group;
  await first.withScheduler(async (scheduler) => {
    if (!scheduler.isPure) return;
    scheduler.learn(await first.news());
    await Promise.allSettled(
      group.map(async (member) => {
        member.resolve(await member.hearing.play(scheduler, true));
        unheard.delete(member);
      }),
    );
  });
}

function isAlike(a: Hearing, b: Hearing): boolean {
  const hasSameTargets = a.targets.length === b.targets.length && a.targets.every((it, at) => it === b.targets[at]);
  return a.policy === b.policy && hasSameTargets;
}
