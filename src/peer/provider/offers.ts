import * as v from "valibot";
import { mergeCopies } from "../../discover/merge.ts";
import { hopsTo } from "../../model/load.ts";
import type { Target } from "../../model/target.ts";
import { MINUTE } from "../../model/time.ts";
import type { Network, Peer } from "../network.ts";
import type { Limits } from "../protocol/negotiation.ts";
import { MAX_HOPS, type Offer, offerSchema } from "../protocol/offer.ts";
import { UNLIMITED } from "../settings.ts";
import type { Backend } from "./backend.ts";

/** One queue, as our broker knows it and as a consumer is told of it. */
export interface Resource {
  readonly target: Target;
  readonly offer: Offer;
}

/**
 * All that we can offer to work that has come along `path`: our own sites, and our providers' offers that lead to no
 * broker on it. Those come from the copies that we hold, as asking for them now would go round a ring for ever.
 */
export async function offersFor(network: Network, backend: Backend): Promise<(path: readonly string[]) => Resource[]> {
  const own = await backend.ownTargets();
  const provided = [...network.peers.values()].flatMap((peer) =>
    isPassedOn(peer, network) ? peer.copy.targets() : [],
  );
  return (path) => {
    const leadsOn = (target: Target): boolean =>
      path.length + hopsTo(target) <= MAX_HOPS && !target.via?.some((name) => path.includes(name));
    return mergeCopies([...own, ...provided].filter(leadsOn)).flatMap((target) => {
      const offer = offerOf(target, network.own.name);
      return offer ? { target, offer } : [];
    });
  };
}

/** A connection that is merely closed, as for a moment after a restart, takes no offer away. */
function isPassedOn({ settings, connection, copy }: Peer, { now }: Network): boolean {
  const { state, agreed, retriedBy } = connection.record();
  const provides = settings.role !== "consumer" && agreed?.terms.role !== "provider";
  const isLost = connection.state() === "suspended" || (state !== "open" && retriedBy !== undefined);
  const isRecent = now() - (copy.receipt()?.receivedAt ?? 0) < 3 * settings.refresh + MINUTE;
  return settings.passOn && provides && !isLost && isRecent;
}

function offerOf(target: Target, ownName: string): Offer | undefined {
  // These two are of our own link to the site.
  const { bandwidthMbps: _bandwidth, latencyMs: _latency, ...measured } = target.figures;
  const figures = Object.entries(measured).flatMap(([name, figure]) =>
    figure ? [[name, { ...figure, source: ownName }]] : [],
  );
  // An ARC site has one name everywhere, by which its copies are recognised. Any other name is only ours.
  const isOursAlone = !target.via && !/^https?:/.test(target.endpoint);
  const result = v.safeParse(offerSchema, {
    ...target,
    site: isOursAlone ? `${target.site}@${ownName}` : target.site,
    via: [ownName, ...(target.via ?? [])],
    figures: Object.fromEntries(figures),
  });
  return result.success ? result.output : undefined;
}

/** Shows the quota in the offer itself, so that the consumer's matching heeds it. */
export function withinQuota(offer: Offer, quota: Limits, openJobs: number): Offer {
  const { maxWallSeconds = UNLIMITED } = offer.limits;
  return {
    ...offer,
    ...(quota.wallSeconds < maxWallSeconds && { limits: { ...offer.limits, maxWallSeconds: quota.wallSeconds } }),
    ...(openJobs >= quota.jobs && { servingState: "draining" }),
  };
}
