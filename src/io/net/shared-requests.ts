import pLimit from "p-limit";

const MAX_STARTING = 64;
/** A request that takes longer gives up its turn, so that silent servers cannot hold up the queue. */
const LONGEST_TURN_MS = 1000;

/** One caller's interest in a request. */
export interface Interest<Result, Progress> {
  readonly result: Promise<Result>;
  /** False where the caller joined a request that another had begun. */
  readonly isOwn: boolean;
  /** What the request last reported. */
  progress(): Progress | undefined;
  /** How long the request has been out of the queue. */
  runningSeconds(): number;
  /** Call once. The request is aborted when its last caller leaves. */
  leave(): void;
}

type Send<Result, Progress> = (signal: AbortSignal, report: (progress: Progress) => void) => Promise<Result>;

export type ShareRequest<Result, Progress> = (key: string, send: Send<Result, Progress>) => Interest<Result, Progress>;

interface Request<Result, Progress> {
  readonly result: Promise<Result>;
  readonly controller: AbortController;
  callers: number;
  startedMs?: number;
  progress?: Progress;
}

/** Callers that want the same thing at the same time share one request, and requests start a few at a time. */
export function createSharedRequests<Result, Progress>(): ShareRequest<Result, Progress> {
  const requests = new Map<string, Request<Result, Progress>>();
  const limit = pLimit(MAX_STARTING);

  function begin(key: string, send: Send<Result, Progress>): Request<Result, Progress> {
    const controller = new AbortController();
    const report = (progress: Progress): void => void Object.assign(request, { progress });
    const result = new Promise<Result>((resolve, reject) => {
      limit(async () => {
        controller.signal.throwIfAborted();
        request.startedMs = performance.now();
        await endOfTurn(send(controller.signal, report).then(resolve, reject), controller.signal);
      }).catch(reject);
    }).finally(() => forget(key, request));
    const request: Request<Result, Progress> = { result, controller, callers: 0 };
    requests.set(key, request);
    return request;
  }

  function forget(key: string, request: Request<Result, Progress>): boolean {
    return requests.get(key) === request && requests.delete(key);
  }

  return (key, send) => {
    const request = requests.get(key) ?? begin(key, send);
    return {
      result: request.result,
      progress: () => request.progress,
      isOwn: ++request.callers === 1,
      runningSeconds: () => (request.startedMs === undefined ? 0 : (performance.now() - request.startedMs) / 1000),
      leave() {
        if (--request.callers > 0) return;
        // A request that has ended is forgotten already, and has nothing left to abort.
        if (forget(key, request)) request.controller.abort();
      },
    };
  };
}

function endOfTurn(finished: Promise<void>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      resolve();
    };
    const timer = setTimeout(end, LONGEST_TURN_MS);
    signal.addEventListener("abort", end);
    void finished.then(end);
  });
}
