import { DAY, type EpochSeconds, MINUTE } from "../../model/time.ts";

export const FAILURES_BEFORE_BAN = 3;
const FIRST_BAN_SECONDS = 10 * MINUTE;
const LONGEST_BAN_SECONDS = DAY;
const MEMORY_SECONDS = 30 * DAY;

/** For how long a site is avoided after failing jobs in a row. */
export class Ban {
  failures = 0;
  /** 0 while there have been too few failures. */
  seconds = 0;
  until: EpochSeconds = Number.NEGATIVE_INFINITY;

  addFailure(at: EpochSeconds): void {
    this.failures++;
    // A batch that fails together is one fault. Only a site that fails its next chance gets a longer ban.
    if (this.failures < FAILURES_BEFORE_BAN || at < this.until) return;
    this.seconds = Math.min(LONGEST_BAN_SECONDS, 2 * this.seconds || FIRST_BAN_SECONDS);
    this.until = at + this.seconds;
  }

  /** Past this, the failures are too old to say anything of the site. */
  isForgotten(now: EpochSeconds): boolean {
    return now > this.until + MEMORY_SECONDS;
  }
}
