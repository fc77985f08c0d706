import type { SqliteDatabase } from "../../io/disk/sqlite.ts";
import type { Job } from "../../model/job.ts";
import type { SiteSelection } from "../../model/selection.ts";
import type { JobStatus } from "../../model/status.ts";
import type { EpochSeconds } from "../../model/time.ts";

export interface JobKey {
  readonly peer: string;
  readonly id: string;
}

/** A job that a consumer has sent. It becomes a task of our broker only once it is released. */
export interface ForwardedJob extends JobKey {
  readonly account: string;
  /** Of our own making, and never used twice: the name of the inputs' folder, and the task's idempotency key. */
  readonly ticket: string;
  readonly job: Job;
  readonly selection: SiteSelection;
  readonly createdAt: EpochSeconds;
  readonly releasedAt?: EpochSeconds;
  readonly isCancelled?: boolean;
  readonly taskId?: string;
  readonly endedAt?: EpochSeconds;
  /** How it ended, if it never became a task. */
  readonly ending?: JobStatus;
}

/** Every method is synchronous, so none of the server's other work comes between a read and a write. */
export interface Register {
  get(key: JobKey): ForwardedJob | undefined;
  put(forwardedJobs: readonly ForwardedJob[]): void;
  /** Absent where it has been removed meanwhile. */
  update(key: JobKey, fields: Partial<ForwardedJob>): ForwardedJob | undefined;
  remove(key: JobKey): void;
  idsOf(peer: string, account: string): string[];
  /** Of one consumer, or of all. */
  countOpen(peer?: string): number;
  open(): ForwardedJob[];
  endedBefore(time: EpochSeconds): ForwardedJob[];
}

export function createRegister(database: SqliteDatabase): Register {
  const where = (condition: string, ...values: (string | number)[]): ForwardedJob[] =>
    database
      .query<{ record: string }>(`SELECT record FROM jobs WHERE ${condition}`, values)
      .map(({ record }) => JSON.parse(record));
  const get: Register["get"] = ({ peer, id }) => where("peer = ? AND id = ?", peer, id)[0];

  const put: Register["put"] = (forwardedJobs) =>
    database.transaction(() => {
      for (const forwarded of forwardedJobs) {
        const { peer, id, account, endedAt = null } = forwarded;
        database.query("REPLACE INTO jobs VALUES (?, ?, ?, ?, ?)", [
          peer,
          id,
          account,
          endedAt,
          JSON.stringify(forwarded),
        ]);
      }
    });

  return {
    get,
    put,
    update(key, fields) {
      const stored = get(key);
      const updated = stored && { ...stored, ...fields };
      if (updated) put([updated]);
      return updated;
    },
    remove: ({ peer, id }) => void database.query("DELETE FROM jobs WHERE peer = ? AND id = ?", [peer, id]),
    idsOf: (peer, account) =>
      database
        .query<{ id: string }>("SELECT id FROM jobs WHERE peer = ? AND account = ?", [peer, account])
        .map(({ id }) => id),
    countOpen(peer) {
      const sql = "SELECT count(*) AS count FROM jobs WHERE ended_at IS NULL AND peer = coalesce(?, peer)";
      return database.query<{ count: number }>(sql, [peer ?? null])[0]?.count ?? 0;
    },
    open: () => where("ended_at IS NULL"),
    endedBefore: (time) => where("ended_at < ?", time),
  };
}
