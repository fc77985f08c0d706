import pLimit from "p-limit";
import type { Cache } from "../../io/disk/cache.ts";
import { sumOf } from "../../model/collections.ts";
import type { Clock, EpochSeconds } from "../../model/time.ts";
import type { SiteFigure } from "../figures.ts";
import { forecast, SAMPLES_CONSIDERED, type Sample } from "../forecast.ts";

export type LinkFigure = "bandwidthMbps" | "latencyMs";

/** What probes and our own transfers have shown of the link to each site. */
export interface LinkHistory {
  recordProbe(site: string, figure: LinkFigure, value: number): Promise<void>;
  /** Call it as an upload ends. */
  recordTransfer(site: string, bytes: number, seconds: number): Promise<void>;
  /** The remote inputs of one job, as the site timed them. */
  recordFetches(site: string, fetches: readonly Burst[]): Promise<void>;
  forecasts(): Promise<readonly SiteFigure[]>;
}

/** Transfers that overlapped in time. They shared the link, so only their total says how fast it is. */
interface Burst {
  readonly start: EpochSeconds;
  readonly end: EpochSeconds;
  readonly bytes: number;
}

interface Series {
  readonly probes: readonly Sample[];
  readonly bursts: readonly Burst[];
}

/** The time of a smaller transfer goes on round trips and on TCP's slow start. */
const MIN_TRANSFER_BYTES = 2 ** 20;
/** A burst has reached the link's speed once it is either this long or this large. */
const TELLING_BURST = { seconds: 1, bytes: 16 * 2 ** 20 };

/** Apart from the series, so that a submission reads one small entry however many sites there are. */
const FORECASTS_KEY = "link-forecasts";

export function createLinkHistory(cache: Cache, now: Clock): LinkHistory {
  // Two processes may still overwrite each other's sample, which costs only that sample.
  const inTurn = pLimit(1);
  const forecasts = async (): Promise<SiteFigure[]> => (await cache.get<SiteFigure[]>(FORECASTS_KEY)) ?? [];

  const update = (site: string, figure: LinkFigure | "fetchMbps", change: (series: Series) => Series): Promise<void> =>
    inTurn(async () => {
      const key = `link-series:${figure}:${site}`;
      const series = change((await cache.get<Series>(key)) ?? { probes: [], bursts: [] });
      await cache.set(key, series);
      const next = forecast([...series.probes, ...series.bursts.filter(isTelling).map(rateSample)]);
      if (!next) return;
      const { value, measuredAt, predictor } = next;
      const others = (await forecasts()).filter((entry) => entry.site !== site || entry.figure !== figure);
      await cache.set(FORECASTS_KEY, [
        ...others,
        { site, figure, value, measuredAt, source: `measured (${predictor})` },
      ]);
    });

  return {
    forecasts,
    recordProbe(site, figure, value) {
      const sample: Sample = [now(), value];
      return update(site, figure, (series) => ({
        ...series,
        probes: [...series.probes, sample].slice(-SAMPLES_CONSIDERED),
      }));
    },
    async recordTransfer(site, bytes, seconds) {
      if (!(bytes >= MIN_TRANSFER_BYTES && seconds > 0 && Number.isFinite(bytes + seconds))) return;
      const end = now();
      await update(site, "bandwidthMbps", (series) => ({
        ...series,
        bursts: withTransfer(series.bursts, { start: end - seconds, end, bytes }),
      }));
    },
    async recordFetches(site, fetches) {
      // A site spends a second or more on arranging any transfer, which only a large one outweighs.
      if (sumOf(fetches, ({ bytes }) => bytes) < TELLING_BURST.bytes) return;
      await update(site, "fetchMbps", (series) => ({
        ...series,
        bursts: fetches.reduce(withTransfer, series.bursts).toSorted((a, b) => a.end - b.end),
      }));
    },
  };
}

function withTransfer(bursts: readonly Burst[], transfer: Burst): readonly Burst[] {
  const overlaps = ({ start, end }: Burst): boolean => start < transfer.end && transfer.start < end;
  const joined = [transfer, ...bursts.filter(overlaps)];
  const burst = {
    start: Math.min(...joined.map(({ start }) => start)),
    end: Math.max(...joined.map(({ end }) => end)),
    bytes: sumOf(joined, ({ bytes }) => bytes),
  };
  return [...bursts.filter((other) => !overlaps(other)), burst].slice(-SAMPLES_CONSIDERED);
}

function isTelling({ start, end, bytes }: Burst): boolean {
  return end > start && (end - start >= TELLING_BURST.seconds || bytes >= TELLING_BURST.bytes);
}

function rateSample({ start, end, bytes }: Burst): Sample {
  return [end, (bytes * 8) / 1e6 / (end - start)];
}
