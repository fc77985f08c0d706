import { byId, isDefined } from "../../model/collections.ts";
import type { TaskRecord } from "./record.ts";
import type { Store, TaskFilter } from "./store/store.ts";

const MAX_RECORDS = 20_000;

/**
 * The records that this process has read or written. A command lists its tasks, refreshes them and acts on them, and
 * would otherwise decode each at every step. The store is still asked each time which versions are current.
 */
export class RecordCache {
  readonly #records = new Map<string, TaskRecord>();

  constructor(
    private readonly store: Store,
    private readonly read: (filter: TaskFilter) => Promise<TaskRecord[]>,
  ) {}

  async find(filter: TaskFilter): Promise<TaskRecord[]> {
    const mayHelp = this.#records.size > 0 && filter.limit === undefined;
    const current = mayHelp ? await this.store.versions?.(filter) : undefined;
    if (!current) return this.keep(await this.read(filter));
    const known = current.map(({ id, version }) => {
      const record = this.#records.get(id);
      return record?.version === version ? record : undefined;
    });
    const ids = current.filter((_, at) => !known[at]).map(({ id }) => id);
    const others = byId(ids.length > 0 ? this.keep(await this.read({ ...filter, ids })) : []);
    return current.map(({ id }, at) => known[at] ?? others.get(id)).filter(isDefined);
  }

  keep(records: TaskRecord[]): TaskRecord[] {
    for (const record of records) this.#records.set(record.id, record);
    if (this.#records.size > MAX_RECORDS) this.#records.clear();
    return records;
  }

  forget(id: string): void {
    this.#records.delete(id);
  }
}
