import type { Discovery } from "../../src/broker/broker.ts";
import type { AvoidedSite } from "../../src/model/decision.ts";
import type { Target } from "../../src/model/target.ts";
import { LONG_REST_MS, type Polled, usePolled } from "./polling.ts";
import { ask, now } from "./service.ts";
import type { Tone } from "./states.ts";

export interface Condition {
  readonly label: string;
  readonly tone: Tone;
  readonly reason?: string;
}

const AVOIDED_REST_MS = 4000;

export function useDiscovery(): Polled<Discovery> {
  return usePolled((signal) => ask("GET /sites", {}, { signal }), "", LONG_REST_MS);
}

export function useAvoided(): readonly AvoidedSite[] {
  return usePolled((signal) => ask("GET /sites/avoided", {}, { signal }), "", AVOIDED_REST_MS).data?.avoided ?? [];
}

export function avoidanceOf(site: string, avoided: readonly AvoidedSite[]): Condition | undefined {
  const found = avoided.find((each) => each.site === site);
  return found && { label: "avoided", tone: "bad", reason: `the ${found.message}` };
}

/** What keeps a queue from taking jobs as usual, by its own word or a monitor's. */
export function troubleOf({
  health = "ok",
  servingState = "production",
  downtime,
  figures,
}: Target): Condition | undefined {
  const { start = Number.POSITIVE_INFINITY, end = Number.POSITIVE_INFINITY } = downtime ?? {};
  if (start <= now() && now() <= end) return { label: "downtime", tone: "bad" };
  if (figures.health?.value === 0) {
    return { label: "critical", tone: "bad", reason: `avoided, as ${figures.health.source} reports a critical fault` };
  }
  if (health !== "ok") return { label: health, tone: health === "warning" ? "warning" : "bad" };
  return servingState === "production" ? undefined : { label: servingState, tone: "warning" };
}
