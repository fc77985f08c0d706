import { chunksOf, isDefined } from "../../model/collections.ts";
import type { TaskRecord } from "./record.ts";
import type { StoredTask } from "./store/store.ts";

/** What a round reads while little is at the sites. Twice as many are kept at the most, unless they came at once. */
const RECORDS_PER_GENERATION = 3_000;
const RECORDS_PER_READ = 2_000;
const MAX_KEPT_AT_ONCE = 20_000;

/**
 * The records that this process has lately read or written. A command lists its tasks, refreshes them and acts on them,
 * and would otherwise decode each at every step. The store is still asked each time which versions are current.
 */
export class RecordCache {
  #recent = new Map<string, TaskRecord>();
  #older = new Map<string, TaskRecord>();

  get isEmpty(): boolean {
    return this.#recent.size + this.#older.size === 0;
  }

  /** These versions, or later ones. `read` is for those that neither it has, nor the caller. */
  async get(
    current: readonly Pick<StoredTask, "id" | "version">[],
    read: (ids: string[]) => Promise<TaskRecord[]>,
    inHand?: ReadonlyMap<string, TaskRecord>,
  ): Promise<TaskRecord[]> {
    const known = current.map(({ id, version }) => {
      const record = this.#recent.get(id) ?? this.#older.get(id) ?? inHand?.get(id);
      return record?.version === version ? record : undefined;
    });
    const ids = current.filter((_, at) => !known[at]).map(({ id }) => id);
    const others = new Map<string, TaskRecord>();
    for (const some of chunksOf(ids, RECORDS_PER_READ))
      for (const record of await read(some)) others.set(record.id, record);
    return this.keep(current.map(({ id }, at) => known[at] ?? others.get(id)).filter(isDefined));
  }

  keep(records: TaskRecord[]): TaskRecord[] {
    for (const { id } of records) this.forget(id);
    if (records.length > MAX_KEPT_AT_ONCE) return records;
    if (this.#recent.size + records.length > RECORDS_PER_GENERATION)
      [this.#recent, this.#older] = [new Map(), this.#recent];
    for (const record of records) this.#recent.set(record.id, record);
    return records;
  }

  forget(id: string): void {
    this.#recent.delete(id);
    this.#older.delete(id);
  }
}
