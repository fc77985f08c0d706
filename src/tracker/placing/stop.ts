import { mapInParallel } from "../../io/pacing/parallel.ts";
import { pause } from "../../io/pacing/pause.ts";
import { groupBy } from "../../model/collections.ts";
import { hasEnded } from "../../model/status.ts";
import type { Failures } from "../../sites/site.ts";
import type { Call } from "../call/call.ts";
import { reload } from "../call/refs.ts";
import { reportTroubles } from "../call/troubles.ts";
import { needsPlace, type TaskRecord } from "../record/record.ts";
import type { Report } from "../record/site-job.ts";
import { liveSiteJobsOf, type SiteJob, siteJobsOf } from "../record/site-job.ts";
import { pursued, sparesBegunJob } from "../record/transitions/stopping.ts";
import { withOutputsChecked } from "../results/outputs.ts";

const MAX_PROBES_PER_SITE = 200;
const PATIENCE_SECONDS = 20;
/** Enough for a quick site. A slower one's word is collected by the next command. */
export const KILL_PATIENCE_SECONDS = 2;
const FIRST_PAUSE_SECONDS = 0.1;
const LONGEST_PAUSE_SECONDS = 1;

/** Sends the kills for stops that have just been stored. */
export function killStopping(call: Call, records: readonly TaskRecord[]): Promise<Failures> {
  return call.sites.act("kill", liveSiteJobsOf(records.filter(({ stop }) => stop)));
}

/**
 * Hands on the tasks that are ours to place again: at once those that have no job, and the others as their kills are
 * confirmed. Kills that outlast the patience are left to the next round or command.
 */
export async function settleStops(
  call: Call,
  records: readonly TaskRecord[],
  onUnplaced: (records: readonly TaskRecord[]) => Promise<void>,
  patienceSeconds = Math.min(PATIENCE_SECONDS, call.manner.patienceSeconds ?? PATIENCE_SECONDS),
): Promise<void> {
  const handOn = (some: readonly TaskRecord[]): Promise<void> =>
    onUnplaced(some.filter((record) => needsPlace(record) && record.claim?.holder === call.claim().holder));
  const isAwaited = ({ record: { stop, state }, attempt }: SiteJob): boolean =>
    stop !== undefined && !(sparesBegunJob(stop) && state === "running") && !call.sites.isDown(attempt);
  const deadlineMs = performance.now() + patienceSeconds * 1000;
  const awaitKills = async (): Promise<void> => {
    let awaited = records.filter(({ stop }) => stop);
    for (
      let seconds = FIRST_PAUSE_SECONDS;
      awaited.length > 0;
      seconds = Math.min(2 * seconds, LONGEST_PAUSE_SECONDS)
    ) {
      await handOn(await pursueStops(call, awaited));
      const current = performance.now() < deadlineMs ? await reload(call, awaited) : [];
      awaited = siteJobsOf(current).flatMap((job) => (isAwaited(job) ? job.record : []));
      if (awaited.length > 0) await pause(seconds, call.signal);
    }
  };
  await mapInParallel([() => handOn(records), awaitKills], (step) => step());
}

/** Looks once at the jobs that are being stopped, and gives the tasks that changed. */
export async function pursueStops(call: Call, records: readonly TaskRecord[]): Promise<TaskRecord[]> {
  const reports = await call.sites.statusesOf(liveSiteJobsOf(records));
  // Asked after the status, so that it is never the older of the two.
  const probed = await call.sites.perJob(worthProbing(reports), async (report) => {
    return [report.uri, await call.sites.progressOf(report)] as const;
  });
  const progress = new Map(probed);
  const hasSucceeded = ({ uri, status }: Report): boolean =>
    status?.state === "Finished" || progress.get(uri) === "finished";
  const checked = await withOutputsChecked(call, reports, hasSucceeded);
  const isUnchecked = ({ uri, missing }: Report): boolean => progress.get(uri) === "finished" && !missing;
  const changed = await call.repository.change(
    checked.map((report) => pursued(call, report, isUnchecked(report) ? undefined : progress.get(report.uri))),
  );
  const askedAt = new Map(records.map(({ id, stop }) => [id, stop?.askedAt]));
  const askedAgain = changed.filter(({ id, stop }) => stop?.askedAt !== askedAt.get(id));
  await killStopping(call, askedAgain);
  reportTroubles(call, changed);
  return changed;
}

function worthProbing(reports: readonly Report[]): Report[] {
  const isSettled = ({ record: { stop }, status }: Report): boolean =>
    !stop || (!sparesBegunJob(stop) && status !== undefined && hasEnded(status.state));
  const isRunning = ({ record }: Report): number => Number(record.state === "running");
  const open = reports.filter((report) => !isSettled(report)).sort((a, b) => isRunning(a) - isRunning(b));
  return [...groupBy(open, ({ attempt }) => attempt.endpoint).values()].flatMap((group) =>
    group.slice(0, MAX_PROBES_PER_SITE),
  );
}
