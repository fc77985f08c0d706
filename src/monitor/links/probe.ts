import { join } from "node:path";
import { pause } from "../../io/pacing/pause.ts";
import { failureOf, type Warn } from "../../model/errors.ts";
import type { Clock } from "../../model/time.ts";
import type { ProbedSite, ProbeSettings } from "../settings.ts";
import type { LinkFigure, LinkHistory } from "./link-history.ts";
import { measureBandwidthMbps, measureLatencyMs } from "./measure.ts";
import { openTurns, type Turns } from "./turns.ts";

export interface ProbeOptions {
  /** Probes every site, however lately it was probed. */
  readonly all?: boolean;
  readonly signal?: AbortSignal;
}

export interface ProbeResult {
  readonly site: string;
  readonly latencyMs?: number;
  readonly bandwidthMbps?: number;
}

interface ProbeContext extends ProbeOptions {
  readonly home: string;
  readonly history: LinkHistory;
  readonly now: Clock;
  readonly warn: Warn;
}

/** Beyond its length, for connecting and for the exchange of results. */
const PROBE_SLACK_SECONDS = 15;
const TURN_POLL_SECONDS = 0.2;

/** Probes the sites that are due, one at a time. A probe that fails is a warning. */
export async function probeSites(settings: ProbeSettings, context: ProbeContext): Promise<ProbeResult[]> {
  const turns = await openTurns(join(context.home, "probes.db"), context.now);
  const results: ProbeResult[] = [];
  try {
    for (const probed of settings.sites) {
      if (!(await awaitTurn(turns, probed.site, settings, context))) continue;
      try {
        results.push(await probeSite(probed, settings, context));
      } finally {
        turns.release(probed.site);
      }
    }
    return results;
  } finally {
    turns.close();
  }
}

async function awaitTurn(turns: Turns, site: string, settings: ProbeSettings, options: ProbeOptions): Promise<boolean> {
  const limits = {
    intervalSeconds: options.all ? 0 : settings.interval,
    leaseSeconds: settings.length + PROBE_SLACK_SECONDS + 1,
  };
  for (;;) {
    const turn = turns.take(site, limits);
    if (turn !== "busy") return turn === "taken";
    await pause(TURN_POLL_SECONDS, options.signal);
  }
}

async function probeSite(probed: ProbedSite, settings: ProbeSettings, context: ProbeContext): Promise<ProbeResult> {
  const { site, host = site, port = settings.port, latencyPort = settings.latencyPort } = probed;
  const deadline = AbortSignal.timeout((settings.length + PROBE_SLACK_SECONDS) * 1000);
  const signal = AbortSignal.any(context.signal ? [deadline, context.signal] : [deadline]);

  const record = async (figure: LinkFigure, measuring: Promise<number>): Promise<number | undefined> => {
    try {
      const value = await measuring;
      await context.history.recordProbe(site, figure, value);
      return value;
    } catch (error) {
      context.signal?.throwIfAborted();
      const reason = deadline.aborted ? "the probe did not end in time" : failureOf(error).message;
      context.warn({ code: "probe-failed", message: `no ${figure} for ${site}: ${reason}` });
      return undefined;
    }
  };

  const latencyMs = await record("latencyMs", measureLatencyMs(host, latencyPort, signal));
  if (!probed.bandwidth) return { site, latencyMs };
  const measuring = measureBandwidthMbps({ host, port, seconds: settings.length }, signal);
  return { site, latencyMs, bandwidthMbps: await record("bandwidthMbps", measuring) };
}
