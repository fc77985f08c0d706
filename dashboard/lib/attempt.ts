import { useState } from "preact/hooks";
import { describeError } from "./format.ts";
import { outage, ServiceError } from "./service.ts";

export interface Attempt {
  readonly isBusy: boolean;
  /** Why the last try failed, for as long as that holds. */
  readonly problem?: string;
  /** Does nothing while an earlier try is under way. */
  run(work: () => Promise<unknown>): Promise<void>;
}

/** For a request that the user makes. */
export function useAttempt(): Attempt {
  const [{ isBusy = false, error }, setState] = useState<{ isBusy?: boolean; error?: Error }>({});
  const hasRecovered = error instanceof ServiceError && error.status === undefined && !outage.value;
  return {
    isBusy,
    problem: hasRecovered ? "The service answers again, so you can try once more." : error && describeError(error),
    async run(work) {
      if (isBusy) return;
      setState({ isBusy: true });
      await work().then(
        () => setState({}),
        (error) => setState({ error }),
      );
    },
  };
}
