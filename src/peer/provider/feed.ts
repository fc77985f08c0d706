import { sumOf } from "../../model/collections.ts";
import type { Peer } from "../network.ts";
import { REPLIES, type ResourceData } from "../protocol/messages.ts";
import type { Limits } from "../protocol/negotiation.ts";
import { changesSince, type Edition, editionOf } from "../resources/editions.ts";
import { summarise } from "../resources/summary.ts";
import type { Detail } from "../settings.ts";
import type { ProviderContext } from "./context.ts";
import { offersFor, withinQuota } from "./offers.ts";

/** What one consumer is told of our resources. */
export interface Feed {
  /** An increment if `have` is the last edition that was sent, and otherwise a full copy. */
  data(detail: Detail, quota: Limits, have?: string): Promise<ResourceData>;
  /** Sends what has changed, even if that is nothing, and a full copy if the consumer finds a gap. */
  push(detail: Detail, quota: Limits, signal: AbortSignal): Promise<void>;
}

export function createFeed({ name, client }: Peer, { network, backend, register, turnarounds }: ProviderContext): Feed {
  let sent: Edition | undefined;

  const data: Feed["data"] = async (detail, quota, have) => {
    const resources = (await offersFor(network, backend))([name]);
    const openJobs = register.countOpen(name);
    const offers = resources.map(({ offer }) => withinQuota(offer, quota, openJobs));
    const recent = turnarounds.get("") ?? [];
    const description = {
      policy: backend.policy,
      takesParallelJobs: offers.some(({ limits, totalSlots }) => (limits.maxSlotsPerJob ?? totalSlots) !== 1),
      jobCount: register.countOpen(),
      meanTurnaroundSeconds: recent.length > 0 ? sumOf(recent, Number) / recent.length : undefined,
    };
    const base = sent?.edition === have ? sent : undefined;
    sent = editionOf(detail === "summary" ? summarise(offers) : offers);
    return { type: "sendResourceData", detail, ...changesSince(base, sent), description };
  };

  return {
    data,
    async push(detail, quota, signal) {
      const send = async (have?: string) =>
        client.send(await data(detail, quota, have), REPLIES.sendResourceData, signal);
      if ((await send(sent?.edition)).needsFullCopy) await send();
    },
  };
}
