import { formatDuration } from "../../model/format.ts";
import type { Outcome } from "../../model/history.ts";
import type { Target } from "../../model/target.ts";
import { DAY, type EpochSeconds, MINUTE } from "../../model/time.ts";
import type { AvoidanceRow } from "../guest/protocol.ts";

const FAILURES_BEFORE_BAN = 3;
const FIRST_BAN_SECONDS = 10 * MINUTE;
const LONGEST_BAN_SECONDS = DAY;

interface Streak {
  failures: number;
  banSeconds: number;
  bannedUntil: EpochSeconds;
}

/** Which sites to keep away from, under every policy, while any other will take the job. */
export class Avoidance {
  private readonly streaks = new Map<string, Streak>();

  learn({ site, result, endedAt }: Outcome): void {
    if (result !== "site-failed") {
      this.streaks.delete(site);
      return;
    }
    const streak = this.streaks.get(site) ?? { failures: 0, banSeconds: 0, bannedUntil: Number.NEGATIVE_INFINITY };
    this.streaks.set(site, streak);
    streak.failures++;
    // A batch that fails together is one fault. Only a site that fails its next chance gets a longer ban.
    if (streak.failures < FAILURES_BEFORE_BAN || endedAt < streak.bannedUntil) return;
    streak.banSeconds = Math.min(LONGEST_BAN_SECONDS, 2 * streak.banSeconds || FIRST_BAN_SECONDS);
    streak.bannedUntil = endedAt + streak.banSeconds;
  }

  rowsFor(targets: readonly Target[]): AvoidanceRow[] {
    const rows: AvoidanceRow[] = [];
    for (const [index, { site, figures }] of targets.entries()) {
      const streak = this.streaks.get(site);
      if (figures.health?.value === 0) {
        rows.push([index, { code: "health-critical", message: `${figures.health.source} reports a critical fault` }]);
      } else if (streak?.banSeconds) {
        const ban = formatDuration(streak.banSeconds);
        const message = `site failed ${streak.failures} of our jobs in a row, and is avoided for ${ban}`;
        rows.push([index, { code: "site-failing", message }, streak.bannedUntil]);
      }
    }
    return rows;
  }
}
