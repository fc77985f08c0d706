import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import type { Decision } from "../../model/decision.ts";
import type { Target } from "../../model/target.ts";
import type { News, Scheduler } from "../../rank/scheduler.ts";
import type { Services } from "../call/call.ts";
import type { TaskRepository } from "../record/repository.ts";

/** One batch for a scheduler, ready to be played. */
export interface Deciding {
  readonly policy: string;
  readonly targets: readonly Target[];
  withScheduler<Result>(use: (scheduler: Scheduler) => Promise<Result>): Promise<Result>;
  news(): Promise<News>;
  play(scheduler: Scheduler, isTrial?: boolean): Promise<readonly Decision[]>;
}

export async function decideAlone({ withScheduler, news, play }: Deciding): Promise<readonly Decision[]> {
  const told = await news();
  return withScheduler((scheduler) => {
    scheduler.learn(told);
    return play(scheduler);
  });
}

/** Decides a batch of one job whose decision will not be carried out. */
type Previews = (deciding: Deciding) => Promise<readonly Decision[]>;

interface Member {
  readonly deciding: Deciding;
  resolve(decisions: readonly Decision[]): void;
  reject(error: unknown): void;
}

type Group = [Member, ...Member[]];

const previewsByTracker = new WeakMap<TaskRepository, Previews>();

/**
 * Telling a policy about the grid costs far more than ranking one job. So previews that are waiting for their turn at
 * the same time share the telling, where the policy is pure and would give each the same answer as alone.
 */
export function previewsOf({ repository }: Services): Previews {
  const previews = previewsByTracker.get(repository) ?? createPreviews();
  previewsByTracker.set(repository, previews);
  return previews;
}

function createPreviews(): Previews {
  const inTurn = pLimit(availableParallelism());
  const waiting = new Set<Group>();

  async function decideGroup(group: Group): Promise<void> {
    waiting.delete(group);
    const undecided = new Set(group);
    // One job's failure ends the rounds after it too, so each of those gets a turn alone, and its own error.
    if (group.length > 1) await decideTogether(group, undecided).catch(() => {});
    await Promise.all(
      [...undecided].map(({ deciding, resolve, reject }) => decideAlone(deciding).then(resolve, reject)),
    );
  }

  return (deciding) =>
    new Promise((resolve, reject) => {
      const member = { deciding, resolve, reject };
      for (const group of waiting) {
        if (isAlike(group[0].deciding, deciding)) return void group.push(member);
      }
      const group: Group = [member];
      waiting.add(group);
      void inTurn(decideGroup, group);
    });
}

async function decideTogether(group: Group, undecided: Set<Member>): Promise<void> {
  const [{ deciding: first }] = group;
  await first.withScheduler(async (scheduler) => {
    if (!scheduler.isPure) return;
    scheduler.learn(await first.news());
    await Promise.allSettled(
      group.map(async (member) => {
        member.resolve(await member.deciding.play(scheduler, true));
        undecided.delete(member);
      }),
    );
  });
}

function isAlike(a: Deciding, b: Deciding): boolean {
  const hasSameTargets = a.targets.length === b.targets.length && a.targets.every((it, at) => it === b.targets[at]);
  return a.policy === b.policy && hasSameTargets;
}
