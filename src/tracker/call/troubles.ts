import { lastAttempt, type TaskRecord } from "../record/record.ts";
import type { Call } from "./call.ts";

/** Warns of the tasks whose latest change is for the worse, and does not end them. */
export function reportTroubles(call: Call, changed: readonly TaskRecord[]): void {
  for (const record of changed) {
    const { site, silentSince, isDenied } = lastAttempt(record) ?? {};
    if (record.state === "doubtful") {
      call.warn("doubtful", `jobs at ${site} are doubtful: it has long said nothing of them, and they may be running`);
    } else if (silentSince) {
      if (isDenied)
        call.warn(
          "job-unknown",
          `${site} does not know some jobs, whose states may be stale; were they sent under another identity?`,
        );
    } else if (record.reason && !record.stop && (record.state === "queued" || record.state === "running")) {
      call.warn("stuck", `task ${record.id}: ${record.reason}`);
    }
  }
}
