import pLimit from "p-limit";

const MAX_STARTING = 64;
/** A request that takes longer gives up its turn, so that silent servers cannot hold up the queue. */
const LONGEST_TURN_MS = 1000;

/** One caller's interest in a request. */
export interface Interest<Result> {
  readonly result: Promise<Result>;
  /** False where the caller joined a request that another had begun. */
  readonly isOwn: boolean;
  /** How long the request has been out of the queue. */
  runningSeconds(): number;
  /** Call once. The request is aborted when its last caller leaves. */
  leave(): void;
}

export type ShareRequest = <Result>(key: string, send: (signal: AbortSignal) => Promise<Result>) => Interest<Result>;

interface Request {
  readonly result: Promise<unknown>;
  readonly controller: AbortController;
  callers: number;
  startedMs?: number;
}

/** Callers that want the same thing at the same time share one request, and requests start a few at a time. */
export function createSharedRequests(): ShareRequest {
  const requests = new Map<string, Request>();
  const limit = pLimit(MAX_STARTING);

  function begin(key: string, send: (signal: AbortSignal) => Promise<unknown>): Request {
    const controller = new AbortController();
    const result = new Promise((resolve, reject) => {
      limit(async () => {
        controller.signal.throwIfAborted();
        request.startedMs = performance.now();
        await endOfTurn(send(controller.signal).then(resolve, reject), controller.signal);
      }).catch(reject);
    }).finally(() => forget(key, request));
    const request: Request = { result, controller, callers: 0 };
    requests.set(key, request);
    return request;
  }

  function forget(key: string, request: Request): void {
    if (requests.get(key) === request) requests.delete(key);
  }

  return <Result>(key: string, send: (signal: AbortSignal) => Promise<Result>) => {
    const request = requests.get(key) ?? begin(key, send);
    return {
      // A key always names a request for the same type.
      result: request.result as Promise<Result>,
      isOwn: ++request.callers === 1,
      runningSeconds: () => (request.startedMs === undefined ? 0 : (performance.now() - request.startedMs) / 1000),
      leave() {
        if (--request.callers > 0) return;
        forget(key, request);
        request.controller.abort();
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
