import { randomUUID } from "node:crypto";
import { keepRecent } from "../../model/collections.ts";
import { type ErrorCode, type Failure, failureOf, type Warn, type Warning } from "../../model/errors.ts";
import { formatDuration } from "../../model/format.ts";
import type { QueryOptions } from "../../model/sources.ts";
import { type Clock, DAY, type EpochSeconds, MINUTE } from "../../model/time.ts";
import type { Cache } from "../disk/cache.ts";
import { createSharedRequests, type Interest } from "./shared-requests.ts";

export interface AskOptions extends QueryOptions {
  /** Says what has gone wrong so far, to be reported if the deadline passes. */
  explainSilence(failure: Failure): void;
}

export interface Question<Answer> {
  /** Names the source in the cache. Two questions with one ID must have the same type of answer. */
  readonly id: string;
  /** How long an answer may be reused; 0 for never. */
  readonly cacheSeconds: number;
  /** What is remembered of another version does not count. */
  readonly version?: string;
  /** The answer differs from call to call, so callers at the same moment do not share one. */
  readonly unshared?: boolean;
  /** Gives plain JSON or throws a `BrokerError`, and lets go of its sockets when the signal aborts. */
  ask(options: AskOptions): Promise<Answer>;
}

interface Answered<Answer> {
  /** The very same object for as long as it is reused. */
  readonly answer: Answer;
  readonly fetchedAt: EpochSeconds;
  readonly failure?: undefined;
}

interface Unanswered {
  readonly failure: Failure;
  /** The source was not asked, because it failed a short while ago. */
  readonly skipped?: boolean;
}

type Outcome<Answer> = Answered<Answer> | Unanswered;

interface DeadlineOptions {
  readonly deadlineSeconds: number;
  readonly warn: Warn;
  readonly signal?: AbortSignal;
  /** Ask again, whatever is remembered. */
  readonly fresh?: boolean;
}

/** Rejects only for a bug or a cancellation. With `insist`, a source that failed a short while ago is asked too. */
export type Ask = <Answer>(question: Question<Answer>, options?: { insist?: boolean }) => Promise<Outcome<Answer>>;

export interface Gatherer {
  /** All that is asked through the result shares one deadline, which counts from now. */
  withDeadline(options: DeadlineOptions): Ask;
}

interface Reply extends Answered<unknown> {
  readonly version?: string;
  readonly warnings: readonly Warning[];
}

interface Outage extends Unanswered {
  readonly version?: string;
  readonly failedAt: EpochSeconds;
  readonly failuresInARow: number;
  readonly wasSilent: boolean;
}

type Memo = Reply | Outage;

const MAX_IN_MEMORY = 10_000;
/** Faults of the source. Others, such as a refusal, may depend on who asks, and so are never remembered or shared. */
const OUTAGES: readonly ErrorCode[] = ["unreachable", "outcome-unknown", "bad-reply", "limit-exceeded", "unsupported"];
const FIRST_PAUSE_SECONDS = { afterSilence: 2 * MINUTE, afterError: 15 };
const MAX_PAUSE_DOUBLINGS = 4;
const BRIEF_RETRY_SECONDS = 2;
const FULL_RETRY_EVERY = 4;

/** Asks sources through the cache, and remembers those that fail. Keep one per process: it is also a memory cache. */
export function createGatherer({ cache, now }: { readonly cache: Cache; readonly now: Clock }): Gatherer {
  const memory = new Map<string, Memo>();
  const share = createSharedRequests<Reply | Unanswered, Failure>();

  const keep = (id: string, memo: Memo): void => keepRecent(memory, id, memo, MAX_IN_MEMORY);

  async function remember({ id, cacheSeconds }: Question<unknown>, memo: Memo): Promise<void> {
    const endsOutage = memory.get(id)?.failure !== undefined;
    const lifetimeSeconds = memo.failure ? DAY : cacheSeconds;
    keep(id, memo);
    if (lifetimeSeconds > 0) await cache.set(`gather:${id}`, memo, lifetimeSeconds * 1000);
    else if (endsOutage) await cache.delete(`gather:${id}`);
  }

  async function recall(question: Question<unknown>): Promise<Memo | undefined> {
    const known = memory.get(question.id);
    if (known && isCurrent(known, question, now())) return known;
    if (known && !known.failure && question.cacheSeconds === 0) return undefined;
    // Another process may have asked since.
    const stored = await cache.get<Memo>(`gather:${question.id}`);
    if (stored && memory.get(question.id) === known) keep(question.id, stored);
    const memo = memory.get(question.id);
    return memo?.version === question.version ? memo : undefined;
  }

  async function send(question: Question<unknown>, options: Omit<AskOptions, "warn">): Promise<Reply | Unanswered> {
    const warnings: Warning[] = [];
    try {
      const answer = await question.ask({ ...options, warn: (warning) => warnings.push(warning) });
      options.signal.throwIfAborted();
      const reply = { answer, fetchedAt: now(), version: question.version, warnings };
      await remember(question, reply);
      return reply;
    } catch (error) {
      return { failure: failureOf(error) };
    }
  }

  async function askSource(question: Question<unknown>, wait: Wait, before?: Outage): Promise<Reply | Unanswered> {
    const key = question.unshared ? randomUUID() : `${question.id} ${question.version}`;
    const request = share(key, (signal, explainSilence) => send(question, { signal, explainSilence }));
    const reply = await awaitReply(request, wait);
    if (reply && !reply.failure) return reply;
    const failure = reply?.failure ?? silence(wait, request.progress());
    if (!OUTAGES.includes(failure.code))
      return request.isOwn || !reply ? { failure } : askSource(question, wait, before);
    // A source whose turn came late is not to blame.
    if (reply || request.runningSeconds() >= wait.seconds / 3) {
      const failuresInARow = (before?.failuresInARow ?? 0) + 1;
      const { version } = question;
      await remember(question, { failure, failedAt: now(), failuresInARow, wasSilent: !reply, version });
    }
    return { failure };
  }

  async function settle(question: Question<unknown>, deadline: Wait, insist: boolean): Promise<Reply | Unanswered> {
    const memo = await recall(question);
    const isUsable = memo !== undefined && isCurrent(memo, question, now());
    if (!memo?.failure) return isUsable ? memo : askSource(question, deadline);
    if (insist) return askSource(question, deadline, memo);
    return isUsable ? skipped(memo, now()) : askSource(question, waitForRetry(memo, deadline), memo);
  }

  return {
    withDeadline({ deadlineSeconds, warn, signal, fresh }) {
      const deadline = { seconds: deadlineSeconds, endMs: performance.now() + deadlineSeconds * 1000, signal };
      return async <Answer>(question: Question<Answer>, { insist = false } = {}) => {
        signal?.throwIfAborted();
        const outcome = await (fresh ? askSource(question, deadline) : settle(question, deadline, insist));
        if (outcome.failure) return outcome;
        for (const warning of outcome.warnings) warn(warning);
        return outcome as Answered<Answer>;
      };
    },
  };
}

interface Wait {
  readonly seconds: number;
  readonly endMs: number;
  readonly signal?: AbortSignal;
}

/** Resolves to `undefined` when the time is up. */
async function awaitReply<Result>(
  request: Interest<Result, Failure>,
  { endMs, signal }: Wait,
): Promise<Result | undefined> {
  // A signal of our own, so that hundreds of waits do not all listen to the caller's.
  const cancelled = AbortSignal.any(signal ? [signal] : []);
  let stopWaiting = (): void => {};
  try {
    return await new Promise((resolve, reject) => {
      const timer = setTimeout(() => resolve(undefined), Math.max(0, endMs - performance.now()));
      const cancel = (): void => reject(cancelled.reason);
      cancelled.addEventListener("abort", cancel);
      stopWaiting = () => {
        clearTimeout(timer);
        cancelled.removeEventListener("abort", cancel);
      };
      request.result.then(resolve, reject);
      cancelled.throwIfAborted();
    });
  } finally {
    stopWaiting();
    request.leave();
  }
}

/** A source that was silent mostly still is. Now and then it gets the whole deadline, in case it is merely slow. */
function waitForRetry({ wasSilent, failuresInARow }: Outage, deadline: Wait): Wait {
  const endMs = performance.now() + BRIEF_RETRY_SECONDS * 1000;
  const isBrief = wasSilent && failuresInARow % FULL_RETRY_EVERY !== 0 && endMs < deadline.endMs;
  return isBrief ? { ...deadline, seconds: BRIEF_RETRY_SECONDS, endMs } : deadline;
}

function isCurrent(memo: Memo, { version, cacheSeconds }: Question<unknown>, now: EpochSeconds): boolean {
  const age = now - (memo.failure ? memo.failedAt : memo.fetchedAt);
  return memo.version === version && age >= 0 && age < (memo.failure ? pauseSeconds(memo) : cacheSeconds);
}

function pauseSeconds({ wasSilent, failuresInARow }: Outage): number {
  const first = wasSilent ? FIRST_PAUSE_SECONDS.afterSilence : FIRST_PAUSE_SECONDS.afterError;
  return first * 2 ** Math.min(failuresInARow - 1, MAX_PAUSE_DOUBLINGS);
}

function skipped(outage: Outage, now: EpochSeconds): Unanswered {
  const age = now - outage.failedAt;
  const when = `${formatDuration(age)} ago; next try in ${formatDuration(pauseSeconds(outage) - age)}`;
  return { failure: { ...outage.failure, message: `${outage.failure.message} (${when})` }, skipped: true };
}

function silence({ seconds }: Wait, soFar: Failure | undefined): Failure {
  const message = `no answer in ${seconds} s`;
  return soFar ? { code: soFar.code, message: `${message}; ${soFar.message}` } : { code: "unreachable", message };
}
