import { BrokerError } from "../../model/errors.ts";
import { formatBytes } from "../../model/format.ts";
import type { EpochSeconds } from "../../model/time.ts";
import { storedBytes } from "../record/codec.ts";
import type { Charge, TrackerContext } from "../record/context.ts";
import { spooledBytes } from "./spool.ts";

const TASKS_PER_PAGE = 500;
/** Measuring reads all of an owner's tasks, so one who keeps asking gets a tenth of our time at the most. */
const REST_PER_SECOND_MEASURED = 10;

interface Usage {
  /** As last measured, plus all that was charged since. */
  bytes: number;
  readonly staleAt: EpochSeconds;
}

/** Nothing is ever refunded. Instead, an owner who seems to be out of room is measured again. */
export function createQuota(
  { store, spoolDirectory, now }: Pick<TrackerContext, "store" | "spoolDirectory" | "now">,
  quotaBytes: number,
): Charge {
  const usages = new Map<string, Promise<Usage>>();

  async function measure(owner: string): Promise<Usage> {
    const startedAt = now();
    let bytes = await spooledBytes({ spoolDirectory, owner });
    let after: string | undefined;
    do {
      const page = await store.find({ owner, after, oldestFirst: true, limit: TASKS_PER_PAGE });
      bytes += storedBytes(page);
      after = page[TASKS_PER_PAGE - 1]?.id;
    } while (after !== undefined);
    return { bytes, staleAt: now() + REST_PER_SECOND_MEASURED * (now() - startedAt) };
  }

  return async (owner, bytes) => {
    const fits = (usage: Usage): boolean => usage.bytes + bytes <= quotaBytes;
    // Chained, so that charges which come together wait for one measurement. One that failed is made again.
    const current = Promise.resolve(usages.get(owner)).then(
      (known) => (known && (fits(known) || now() < known.staleAt) ? known : measure(owner)),
      () => measure(owner),
    );
    usages.set(owner, current);
    const usage = await current;
    if (!fits(usage)) {
      const message = `your tasks and their inputs would pass the storage quota of ${formatBytes(quotaBytes)}`;
      throw new BrokerError("limit-exceeded", message, {
        suggestion: "clean ended tasks, whose inputs then go within two hours, or give large inputs as URLs",
      });
    }
    usage.bytes += bytes;
  };
}
