import type { Warn } from "./errors.ts";
import type { Figures, Target } from "./target.ts";

export interface QueryOptions {
  /** Aborts at the deadline that all sources share. */
  readonly signal: AbortSignal;
  readonly warn: Warn;
}

/** Anything that describes targets: an information system, a recording, a machine of our own, a peer. */
export interface InformationSource {
  /** Names the source in messages and in the cache. */
  readonly id: string;
  /** How long an answer may be reused; 0 for never. */
  readonly cacheSeconds: number;
  query(options: QueryOptions): Promise<readonly Target[]>;
}

/** Anything that measures sites. */
export interface Monitor {
  /** Names the monitor in messages and in the cache. */
  readonly id: string;
  /** How long an answer may be reused; 0 for never. */
  readonly cacheSeconds: number;
  /** Figures measured longer ago are dropped with a warning. 15 minutes unless given. */
  readonly maxAgeSeconds?: number;
  /** Figures by site name. */
  read(options: QueryOptions): Promise<Readonly<Record<string, Figures>>>;
}
