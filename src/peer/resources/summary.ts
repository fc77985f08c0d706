import { groupBy, isDefined, maxOf, sumOf } from "../../model/collections.ts";
import { loadOf, totalLoadOf } from "../../model/load.ts";
import type { QueueLimits } from "../../model/target.ts";
import { LIMIT_NAMES } from "../../model/target.ts";
import { idOf, type Offer } from "../protocol/offer.ts";

/** The queue of a summary, whose site is the name of the broker that has the resources. */
const SUMMARY_QUEUE = "all";

/** They count jobs, or tell what a queue does unasked, and so bound no single job. */
const UNSUMMED = /Jobs$|^default/;

export function summaryIdOf({ via }: Pick<Offer, "via">): string {
  return idOf({ site: via.at(-1) ?? "", queue: SUMMARY_QUEUE });
}

/** One offer for each broker that has resources. Whatever job fits one of them fits their summary. */
export function summarise(offers: readonly Offer[]): Offer[] {
  return [...groupBy(offers, ({ via }) => via.at(-1) ?? "")].map(([site, all]) => {
    const serving = all.filter(isServing);
    return summaryOf(site, serving.length > 0 ? serving : all);
  });
}

function isServing({ health = "ok", servingState = "production" }: Offer): boolean {
  return health === "ok" && servingState === "production";
}

function summaryOf(site: string, offers: readonly Offer[]): Offer {
  const parts = offers.flatMap((offer) => offer.parts ?? { id: idOf(offer), ...loadOf(offer) });
  const [first] = offers;
  return {
    site,
    queue: SUMMARY_QUEUE,
    via: offers.map(({ via }) => via).reduce((shortest, via) => (via.length < shortest.length ? via : shortest)),
    parts,
    ...totalLoadOf(parts),
    publishedAt: offers.reduce((oldest, { publishedAt }) => Math.min(oldest, publishedAt), Number.POSITIVE_INFINITY),
    health: first?.health,
    servingState: first?.servingState,
    speed: meanSpeed(offers),
    // A queue that describes no nodes takes any job, and so must its summary.
    nodeTypes: offers.every(({ nodeTypes }) => nodeTypes.length > 0)
      ? offers.flatMap(({ nodeTypes }) => nodeTypes)
      : [],
    limits: widestLimits(offers),
    runtimeEnvironments: distinct(offers.flatMap(({ runtimeEnvironments }) => runtimeEnvironments)),
    middleware: offers.find(({ middleware }) => middleware)?.middleware,
    networks: offers.every(({ networks }) => networks)
      ? distinct(offers.flatMap(({ networks = [] }) => networks))
      : undefined,
    gpus: maxOf(offers, ({ gpus = 0 }) => gpus) || undefined,
    containers: offers.every(({ containers }) => containers === false) ? false : undefined,
    figures: {},
  };
}

function meanSpeed(offers: readonly Offer[]): number | undefined {
  const measured = offers.filter(({ speed }) => speed !== undefined);
  const slotsOf = ({ totalSlots }: Offer): number => totalSlots || 1;
  return sumOf(measured, (offer) => (offer.speed ?? 0) * slotsOf(offer)) / sumOf(measured, slotsOf) || undefined;
}

function widestLimits(offers: readonly Offer[]): QueueLimits {
  // No job spans two queues, however many slots they have together.
  const all = offers.map(({ limits, totalSlots }) => ({
    ...limits,
    maxSlotsPerJob: limits.maxSlotsPerJob ?? totalSlots,
  }));
  const widest = LIMIT_NAMES.filter((name) => !UNSUMMED.test(name)).flatMap((name) => {
    const values = all.map((limits) => limits[name]).filter(isDefined);
    if (values.length < offers.length) return [];
    return [[name, name.startsWith("min") ? values.reduce((a, b) => Math.min(a, b)) : maxOf(values, Number)]];
  });
  return Object.fromEntries(widest);
}

function distinct<Item>(items: readonly Item[]): Item[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}
