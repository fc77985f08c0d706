import { byId, chunksOf, groupBy, isDefined, withFields } from "../../model/collections.ts";
import { OUTCOMES_TOLD, type Outcome } from "../../model/history.ts";
import { withoutRepeats } from "../../model/warnings.ts";
import { decodeRecord, encodeRecord, storedBytes } from "./codec.ts";
import type { TrackerContext } from "./context.ts";
import { findInSpan } from "./id-spans.ts";
import { createIdSource } from "./ids.ts";
import { labelsOf } from "./labels.ts";
import { lastAttempt, liveAttempt, type TaskRecord, type Transition } from "./record.ts";
import { RecordCache } from "./record-cache.ts";
import type { IndexedTask, Store, StoredTask, TaskFilter } from "./store/store.ts";
import { withMendDue } from "./transitions/mending.ts";
import { assertLawful } from "./transitions/table.ts";
import { outcomeOf, taskOf } from "./view.ts";

export type Change = readonly [record: TaskRecord, transition: Transition];

export interface RecordPage {
  readonly records: TaskRecord[];
  /** The ID after which the next page begins, if there is one. */
  readonly next?: string;
}

/** The store in terms of records. Every write passes through here, and so does every event about a task. */
export interface TaskRepository extends Pick<Store, "documents" | "putDocument" | "summaries" | "count" | "owners"> {
  /** IDs for a new batch, which sort after all earlier ones. */
  nextIds(count: number): string[];
  /** Whether any task matches. */
  has(filter: TaskFilter): Promise<boolean>;
  /** Leaves out, with a warning, records that cannot be read. Those `inHand`, just as they were stored, may spare it reading. */
  find(filter: TaskFilter, inHand?: readonly TaskRecord[]): Promise<TaskRecord[]>;
  /** The oldest that match. */
  page(filter: TaskFilter, size: number): Promise<RecordPage>;
  /** Oldest first, so that only a page is in memory at a time. */
  pages(filter: TaskFilter, size?: number): AsyncGenerator<TaskRecord[]>;
  /** Includes each of these labels that some task has. */
  labelsInUse(labels: readonly string[]): Promise<ReadonlySet<string>>;
  /** As `Store.add`; gives the stored records. */
  add(records: readonly TaskRecord[], unlessLabels?: readonly string[]): Promise<TaskRecord[] | undefined>;
  /**
   * Applies the transitions in one write, and gives the records that changed. Where someone else wrote first, the
   * transition is applied again to what they wrote.
   */
  change(changes: readonly Change[]): Promise<TaskRecord[]>;
  /** Removes the records that nobody has changed since they were read, and gives their IDs. */
  remove(records: readonly TaskRecord[]): Promise<ReadonlySet<string>>;
  /** Removes the records that match and cannot be read, and gives their IDs. */
  removeDamaged(filter: TaskFilter): Promise<ReadonlySet<string>>;
}

export interface RepositoryObserver {
  saved(record: TaskRecord): void;
  outcomesAdded(): void;
  removed(id: string): void;
}

const TASKS_PER_PAGE = 2_000;
const TASKS_ENCODED_AT_ONCE = 100;
/** Enough to tell how its tasks fare. More would push all else out of the history. */
const OUTCOMES_PER_PACK = 30;

interface Revision {
  readonly before?: TaskRecord;
  readonly after: TaskRecord;
}

export function createRepository(
  { store, now, emit, forecasts: { learn }, charge, sharesRecords }: TrackerContext,
  observer: RepositoryObserver,
): TaskRepository {
  const warn = withoutRepeats((warning) => emit({ type: "warning", warning }));

  function readable(decoded: TaskRecord | string): decoded is TaskRecord {
    if (typeof decoded !== "string") return true;
    warn({ code: "unreadable-record", message: decoded });
    return false;
  }

  const read = async (filter: TaskFilter) => (await store.find(filter)).map(decodeRecord).filter(readable);
  const cache = sharesRecords ? new RecordCache() : undefined;
  const versions = store.versions?.bind(store);

  /** Gives the IDs too, among which are those of the records that cannot be read. */
  async function load(
    filter: TaskFilter,
    inHand?: readonly TaskRecord[],
  ): Promise<{ rows: readonly Pick<StoredTask, "id">[]; records: TaskRecord[] }> {
    if (filter.ids?.length === 0 || filter.labels?.length === 0) return { rows: [], records: [] };
    if (!cache || !versions || (cache.isEmpty && !inHand)) {
      const rows = await findInSpan(filter, (narrowed) => store.find(narrowed));
      const records = rows.map(decodeRecord).filter(readable);
      return { rows, records: cache?.keep(records) ?? records };
    }
    const rows = await findInSpan(filter, versions);
    return { rows, records: await cache.get(rows, (ids) => read({ ...filter, ids }), inHand && byId(inHand)) };
  }

  const find: TaskRepository["find"] = async (filter, inHand) => (await load(filter, inHand)).records;

  async function page(filter: TaskFilter, size: number): Promise<RecordPage> {
    const { rows, records } = await load({ ...filter, oldestFirst: true, limit: size + 1 });
    const beyond = rows[size]?.id;
    return { records: records.filter(({ id }) => id !== beyond), next: beyond && rows[size - 1]?.id };
  }

  async function announce(revisions: readonly Revision[]): Promise<void> {
    cache?.keep(revisions.map(({ after }) => after));
    const outcomes = outcomesIn(revisions).map((outcome) => ({ ...outcome, seenAt: now() }));
    if (outcomes.length > 0) {
      await store.addOutcomes(outcomes, OUTCOMES_TOLD);
      observer.outcomesAdded();
      await learn?.(outcomes);
    }
    for (const { before, after } of revisions) {
      observer.saved(after);
      if (after.pack) continue;
      const uri = lastAttempt(after)?.uri;
      if (before?.state === after.state && (!uri || uri === lastAttempt(before)?.uri)) continue;
      emit({ type: "task", owner: after.owner, task: taskOf(after, now()), previousState: before?.state });
    }
  }

  async function addAll(records: readonly TaskRecord[], unlessLabels?: readonly string[]): Promise<boolean> {
    function* encoded(): Generator<IndexedTask[]> {
      for (const some of chunksOf(records, TASKS_ENCODED_AT_ONCE)) yield some.map(encodeRecord);
    }
    if (store.addPages && !charge) return store.addPages(encoded(), unlessLabels);
    const rows = records.map(encodeRecord);
    if (rows[0]) await charge?.(rows[0].owner, storedBytes(rows));
    return store.add(rows, unlessLabels);
  }

  async function change(changes: readonly Change[]): Promise<TaskRecord[]> {
    const revisions = changes.flatMap(([before, transition]) => {
      const changed = transition(before);
      if (!changed) return [];
      assertLawful(before, changed);
      return {
        before,
        transition,
        after: withFields(withMendDue(changed), { version: before.version + 1, updatedAt: now() }),
      };
    });
    if (revisions.length === 0) return [];
    const written = new Set(await store.update(revisions.map(({ after }) => encodeRecord(after))));
    const saved = revisions.filter(({ after }) => written.has(after.id));
    await announce(saved);

    const overtaken = revisions.filter(({ after }) => !written.has(after.id));
    const current = byId(await find({ ids: overtaken.map(({ after }) => after.id) }));
    const retries = overtaken.map(({ after, transition }): Change | undefined => {
      const record = current.get(after.id);
      return record && [record, transition];
    });
    return [...saved.map(({ after }) => after), ...(await change(retries.filter(isDefined)))];
  }

  return {
    documents: (keyPrefix) => store.documents(keyPrefix),
    putDocument: (key, value, version) => store.putDocument(key, value, version),
    count: (owner) => store.count(owner),
    owners: () => store.owners(),
    summaries: store.summaries,
    nextIds: createIdSource(now),
    has: async (filter) =>
      (await findInSpan({ ...filter, limit: 1 }, versions ?? ((narrowed) => store.find(narrowed)))).length > 0,
    find,
    change,
    page,
    async *pages(filter, size = TASKS_PER_PAGE) {
      let { after } = filter;
      do {
        const { records, next } = await page({ ...filter, after }, size);
        if (records.length > 0) yield records;
        after = next;
      } while (after !== undefined);
    },
    async labelsInUse(labels) {
      return new Set((await store.labelsInUse?.(labels)) ?? (await find({ labels })).flatMap(labelsOf));
    },
    async add(drafts, unlessLabels) {
      const records = drafts.map((draft) => ({ ...draft, version: draft.version + 1 }));
      if (records.length > 0 && !(await addAll(records, unlessLabels))) return undefined;
      await announce(records.map((after) => ({ after })));
      return records;
    },
    async remove(records) {
      const ids = records.length === 0 ? [] : await store.remove(records);
      for (const id of ids) {
        cache?.forget(id);
        observer.removed(id);
      }
      return new Set(ids);
    },
    async removeDamaged(filter) {
      const damaged = (await store.find(filter)).filter((row) => typeof decodeRecord(row) === "string");
      return new Set(damaged.length > 0 ? await store.remove(damaged) : []);
    },
  };
}

/** Of the runs that these revisions end. */
function outcomesIn(revisions: readonly Revision[]): Outcome[] {
  const ends = revisions.flatMap(({ before, after }) => {
    const attempt = lastAttempt(after);
    const isNew = before && (liveAttempt(before) || (before.packedIn && attempt?.packId === before.packedIn.id));
    const outcome = isNew && attempt && outcomeOf(after, attempt);
    return outcome ? { outcome, siteJob: attempt.packId ?? after.id } : [];
  });
  const bySiteJob = groupBy(ends, ({ siteJob }) => siteJob);
  return [...bySiteJob.values()].flatMap((some) => some.slice(-OUTCOMES_PER_PACK).map(({ outcome }) => outcome));
}
