import { groupBy } from "../../model/collections.ts";
import { formatDuration } from "../../model/format.ts";
import type { Outcome } from "../../model/history.ts";
import type { Target } from "../../model/target.ts";
import type { EpochSeconds } from "../../model/time.ts";
import type { AvoidanceRow } from "../guest/protocol.ts";
import { Ban } from "./ban.ts";
import { BlackHoles, describeSuspect, type LiveJob, type Suspect } from "./black-holes.ts";

/** Which sites to keep away from, under every policy, while any other will take the job. */
export class Avoidance {
  /** By site, for the failures that it has admitted. */
  private readonly bans = new Map<string, Ban>();
  private readonly blackHoles = new BlackHoles();

  learn(outcome: Outcome): void {
    const { site, result, endedAt } = outcome;
    this.blackHoles.learn(outcome);
    if (result !== "site-failed") {
      this.bans.delete(site);
      return;
    }
    const ban = this.bans.get(site) ?? new Ban();
    this.bans.set(site, ban);
    ban.addFailure(endedAt);
  }

  rowsFor(
    targets: readonly Pick<Target, "site" | "figures">[],
    liveJobs: () => readonly LiveJob[],
    now: EpochSeconds,
  ): AvoidanceRow[] {
    const suspects = groupBy(this.blackHoles.suspects(liveJobs, now), ({ site }) => site);
    const rows: AvoidanceRow[] = [];
    for (const [index, { site, figures }] of targets.entries()) {
      const ban = this.bans.get(site);
      if (figures.health?.value === 0) {
        const message = `${figures.health.source} reports a critical fault`;
        rows.push({ index, reason: { code: "health-critical", message } });
      } else if (ban?.seconds && !ban.isForgotten(now)) {
        const message = `site failed ${ban.failures} of our jobs in a row, ${sentence(ban)}`;
        rows.push({ index, reason: { code: "site-failing", message }, until: ban.until });
      }
      for (const suspect of suspects.get(site) ?? []) rows.push(rowFor(index, suspect));
    }
    return rows;
  }
}

function sentence(ban: Ban): string {
  return `and is avoided for ${formatDuration(ban.seconds)}, then tried with one job`;
}

/** What rests on one owner's jobs binds only that owner, who could have made them fail. */
function rowFor(index: number, suspect: Suspect): AvoidanceRow {
  const { owner, kind, ban, succeedsAt, runsOtherKinds } = suspect;
  const isProven = succeedsAt !== undefined;
  return {
    index,
    reason: {
      code: isProven ? "black-hole" : "failing-quickly",
      message: `site ${describeSuspect(suspect)}, ${sentence(ban)}`,
    },
    until: ban.until,
    owner,
    kind: isProven && !runsOtherKinds ? undefined : kind,
  };
}
