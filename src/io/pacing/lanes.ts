/** Work in one lane is done in turn, and lanes go on side by side. */
export interface Lanes {
  /** A failure does not stop the work behind it. */
  add<Result>(lane: string, work: () => Promise<Result>): Promise<Result>;
  isBusy(lane: string): boolean;
  /** Waits until no lane has work. */
  drain(): Promise<void>;
}

export function createLanes(): Lanes {
  const lastInLane = new Map<string, Promise<unknown>>();
  return {
    add(lane, work) {
      const result = Promise.resolve(lastInLane.get(lane)).then(work);
      const leave = (): boolean => lastInLane.get(lane) === turn && lastInLane.delete(lane);
      const turn = result.then(leave, leave);
      lastInLane.set(lane, turn);
      return result;
    },
    isBusy: (lane) => lastInLane.has(lane),
    async drain() {
      while (lastInLane.size > 0) await Promise.all(lastInLane.values());
    },
  };
}
