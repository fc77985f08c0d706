import { join } from "node:path";
import { openMigrated } from "../../io/disk/sqlite.ts";
import type { EpochSeconds } from "../../model/time.ts";
import type { ListQuery, TesLog, TesState, TesTask } from "./schema.ts";

export interface Heading {
  /** That of the broker's task. */
  readonly id: string;
  readonly owner: string;
  /** Absent until the task has ended and its outputs are in place. */
  readonly state?: TesState;
  readonly sizeBytes: number;
}

export interface Entry {
  readonly task: TesTask;
  readonly createdAt: EpochSeconds;
  readonly warnings: readonly string[];
  /** Present once it has a `state`. */
  readonly logs?: readonly TesLog[];
}

/** What TES says of a task and the broker does not know: the request, and how it ended. It outlives the broker's task. */
export interface Ledger {
  add(owner: string, entries: readonly (readonly [id: string, entry: Entry])[]): void;
  /** The first end stands. */
  end(id: string, state: TesState, entry: Entry, now: EpochSeconds): void;
  heading(owner: string, id: string): Heading | undefined;
  entry(id: string): Entry | undefined;
  /** Newest first. Tasks that have not ended pass any condition on the state. */
  page(owner: string, filter: ListQuery, before: string | undefined, limit: number): Heading[];
  /** Everybody's tasks that have not ended. */
  open(): Heading[];
  bytesOf(owner: string): number;
  forget(endedBefore: EpochSeconds): void;
  close(): void;
}

const MIGRATIONS = [
  `CREATE TABLE tasks (
     id TEXT PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, tags TEXT NOT NULL, state TEXT, ended REAL,
     bytes INTEGER NOT NULL, entry TEXT NOT NULL
   );
   CREATE INDEX tasks_by_owner ON tasks (owner, id, bytes);
   CREATE INDEX tasks_by_end ON tasks (ended)`,
];

const HEADINGS = "SELECT id, owner, state, bytes AS sizeBytes FROM tasks";

const PAGE = `${HEADINGS}
  WHERE owner = ?1 AND id < ?2 AND substr(name, 1, length(?3)) = ?3 AND coalesce(state = ?4, TRUE) AND NOT EXISTS (
    SELECT 1 FROM json_each(?5) AS wanted WHERE NOT EXISTS (
      SELECT 1 FROM json_each(tags) AS tag WHERE tag.key = wanted.value ->> 0 AND wanted.value ->> 1 IN ('', tag.value)
    )
  )
  ORDER BY id DESC LIMIT ?6`;

/** Sorts after every ID. */
const NEWEST = "~";

export async function openLedger(home: string): Promise<Ledger> {
  const { query, transaction, close } = await openMigrated(join(home, "service", "tes.db"), MIGRATIONS);
  const headings = (...statement: Parameters<typeof query>): Heading[] =>
    query<Heading>(...statement).map((row) => ({ ...row, state: row.state ?? undefined }));
  const stored = (entry: Entry): [number, string] => {
    const text = JSON.stringify(entry);
    return [Buffer.byteLength(text), text];
  };
  return {
    add: (owner, entries) =>
      transaction(() => {
        for (const [id, entry] of entries) {
          const { name = "", tags = {} } = entry.task;
          const values = [id, owner, name, JSON.stringify(tags), ...stored(entry)];
          query("INSERT INTO tasks (id, owner, name, tags, bytes, entry) VALUES (?, ?, ?, ?, ?, ?)", values);
        }
      }),
    end(id, state, entry, now) {
      query("UPDATE tasks SET state = ?, ended = ?, bytes = ?, entry = ? WHERE id = ? AND ended IS NULL", [
        state,
        now,
        ...stored(entry),
        id,
      ]);
    },
    heading: (owner, id) => headings(`${HEADINGS} WHERE owner = ? AND id = ?`, [owner, id])[0],
    entry(id) {
      const [row] = query<{ entry: string }>("SELECT entry FROM tasks WHERE id = ?", [id]);
      return row && JSON.parse(row.entry);
    },
    page(owner, { name_prefix, state, tag_key, tag_value }, before, limit) {
      const tags = JSON.stringify(tag_key.map((key, index) => [key, tag_value[index] ?? ""]));
      return headings(PAGE, [owner, before || NEWEST, name_prefix, state ?? null, tags, limit]);
    },
    open: () => headings(`${HEADINGS} WHERE ended IS NULL`),
    bytesOf: (owner) =>
      query<{ bytes: number }>("SELECT total(bytes) AS bytes FROM tasks WHERE owner = ?", [owner])[0]?.bytes ?? 0,
    forget: (endedBefore) => void query("DELETE FROM tasks WHERE ended < ?", [endedBefore]),
    close,
  };
}
