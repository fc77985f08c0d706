import { formatBytes, formatDuration } from "./format.ts";
import { HOUR } from "./time.ts";

// What runs asked for and used. A figure that no site told is absent.

/** Of one run. Memory is that of all its cores. */
export interface Amounts {
  readonly wallSeconds?: number;
  readonly memoryMb?: number;
}

export interface TaskUsage {
  /** These two are summed over the attempts that have ended. */
  readonly coreSeconds?: number;
  readonly cpuSeconds?: number;
  /** By the last of them. */
  readonly cores: number;
  readonly asked: Amounts;
  /** The most that any of them used. */
  readonly largest: Amounts;
}

export interface CampaignUsage {
  /** Cores times wall time, over all the attempts that have ended. */
  readonly coreSeconds: number;
  /** Of those, what went on runs that failed, were moved or were cancelled. */
  readonly lostCoreSeconds: number;
  readonly cpuSeconds?: number;
  /** Core-seconds by site. */
  readonly sites: Readonly<Record<string, number>>;
  /** How many runs are left out, as their sites did not say how long they took. */
  readonly unmeasured?: number;
  /** The most that a run which ended well asked for, and used. */
  readonly asked: Amounts;
  readonly largest: Amounts;
}

/** With three digits at least. */
export function formatCoreHours(coreSeconds: number): string {
  const hours = coreSeconds / HOUR;
  return String(hours >= 100 ? Math.round(hours) : Number(hours.toPrecision(3)));
}

export function formatAmounts({ wallSeconds, memoryMb }: Amounts): string {
  const memory = memoryMb !== undefined && formatBytes(memoryMb * 2 ** 20);
  return [memory, wallSeconds !== undefined && formatDuration(wallSeconds)].filter(Boolean).join(" and ");
}

/** As a clause. */
export function formatAdvice({ asked, largest }: Pick<CampaignUsage, "asked" | "largest">): string | undefined {
  const [wanted, used] = [asked, largest].map(formatAmounts);
  return used ? `${wanted ? `asked for ${wanted}; ` : ""}the largest used ${used}` : undefined;
}

export function percentLost({ coreSeconds, lostCoreSeconds }: CampaignUsage): number {
  return coreSeconds > 0 ? Math.ceil((100 * lostCoreSeconds) / coreSeconds) : 0;
}
