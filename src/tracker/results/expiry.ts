import { sumOf } from "../../model/collections.ts";
import { failureOf } from "../../model/errors.ts";
import { formatBytes } from "../../model/format.ts";
import { DAY, type EpochSeconds } from "../../model/time.ts";
import type { Call } from "../call/call.ts";
import { transferUnlessBusy } from "../call/transfers.ts";
import { label } from "../record/labels.ts";
import { expiryOf, lastAttempt, type TaskRecord, withCourse } from "../record/record.ts";
import { copyFiles } from "./copy.ts";
import { savedBytes, savedFolderOf, sweepSaved } from "./saved.ts";
import { sourceOf } from "./source.ts";

// Results that are only at their sites, which will delete them.

/** Results are saved halfway through their life at the site, or this long before its end if that is later. */
const LEAD_SECONDS = 2 * DAY;
/** So that looking through very many results takes only this share of a watcher's time. */
const REST_PER_SECOND_LOOKED = 100;
/** Tasks are sent in order, so the first to expire are among a campaign's oldest. */
const TASKS_READ = 1_000;

/** When each owner's results are next looked through, by the tracker that watches them. */
const nextLooks = new WeakMap<object, Map<string, number>>();

function deadlineOf(record: TaskRecord): EpochSeconds {
  const attempt = lastAttempt(record);
  return (attempt && expiryOf(attempt)) ?? Number.POSITIVE_INFINITY;
}

function perishableIn({ repository, owner }: Call, campaign: string): Promise<TaskRecord[]> {
  const labels = [label("perishable", owner, campaign)];
  return repository.find({ owner, labels, oldestFirst: true, limit: TASKS_READ });
}

/** When the first of a campaign's results that its owner has no copy of is to be deleted. */
export async function firstExpiry(call: Call, campaign: string): Promise<EpochSeconds | undefined> {
  const deadlines = (await perishableIn(call, campaign)).map(deadlineOf);
  return deadlines.length > 0 ? Math.min(...deadlines) : undefined;
}

/** The tasks whose results may have been deleted by now, a page at a time. */
export async function* overdueIn(call: Call, campaign: string): AsyncGenerator<TaskRecord[]> {
  const { repository, owner, now } = call;
  if (((await firstExpiry(call, campaign)) ?? Number.POSITIVE_INFINITY) > now()) return;
  for await (const page of repository.pages({ owner, labels: [label("perishable", owner, campaign)] })) {
    yield page.filter((record) => deadlineOf(record) <= now());
  }
}

/** A watcher's step: saves the results that are about to expire, as far as `saveLimit` allows. */
export async function saveExpiring(call: Call): Promise<void> {
  const { repository, owner, savedDirectory, settings } = call;
  const looks = nextLooks.get(repository) ?? new Map<string, number>();
  nextLooks.set(repository, looks);
  const beganMs = performance.now();
  if (!savedDirectory || settings.tracking.saveLimit === 0 || beganMs < (looks.get(owner) ?? 0)) return;
  const due: TaskRecord[] = [];
  for await (const page of repository.pages({ owner, labels: [label("unfetched", owner)] })) {
    due.push(...page.filter((record) => isDue(call, record)));
  }
  // Those that find no room stay due, and their sites are not asked about them in every round.
  const restMs = due.length > 0 ? settings.tracking.retryPause * 1000 : 0;
  looks.set(owner, beganMs + Math.max(restMs, REST_PER_SECOND_LOOKED * (performance.now() - beganMs)));
  if (due.length > 0) await transferUnlessBusy(call, "saving", () => saveAll(call, due));
}

function isDue({ now }: Call, record: TaskRecord): boolean {
  const deadline = deadlineOf(record);
  const life = deadline - (lastAttempt(record)?.endedAt ?? 0);
  return !record.course.isCopied && !record.course.isSaved && now() >= deadline - Math.min(LEAD_SECONDS, life / 2);
}

async function saveAll(call: Call, due: readonly TaskRecord[]): Promise<void> {
  const { saveLimit, transfersPerSite } = call.settings.tracking;
  await sweepSaved(call);
  let room = saveLimit - (await savedBytes(call));
  const save = async (record: TaskRecord, folder = ""): Promise<boolean> => {
    const source = await sourceOf(call, record);
    const bytes = sumOf(source.files, ({ sizeBytes = 0 }) => sizeBytes);
    if (bytes > room) return false;
    room -= bytes;
    await copyFiles(source, folder, transfersPerSite, call.signal);
    const isSame = (current: TaskRecord): boolean =>
      savedFolderOf(call, current) === folder && current.state === "finished";
    await call.repository.change([
      [record, (current) => (isSame(current) ? withCourse(current, { isSaved: true }) : undefined)],
    ]);
    return true;
  };
  for (const record of due.toSorted((a, b) => deadlineOf(a) - deadlineOf(b))) {
    const outcome = await save(record, savedFolderOf(call, record)).catch(failureOf);
    if (outcome === true) continue;
    const why = outcome ? outcome.message : `saved results may take only ${formatBytes(saveLimit)} (saveLimit)`;
    call.warn(
      "results-expiring",
      `results of ${record.campaign} are due to be deleted at their site, and cannot be saved: ${why}`,
    );
    if (!outcome) return;
  }
}
