import { existsSync } from "node:fs";
import { join } from "node:path";
import { openMigrated, type SqliteDatabase } from "../../io/disk/sqlite.ts";
import type { EpochSeconds } from "../../model/time.ts";

export interface Subscription {
  readonly vo: string;
  readonly url: string;
  /** The newest key that we have seen sign a bundle. Its predecessors count no longer. */
  readonly key: string;
  /** How long a submission waits for an update. */
  readonly deadlineSeconds: number;
  readonly pinnedVersion?: number;
  readonly checkedAt: EpochSeconds;
  /** The last check failed, and was slow about it. */
  readonly wasSilent?: boolean;
}

/** A member's subscriptions and verified bundles. A VO's name may be given in any letter case. */
export interface ChannelStore {
  /** Other processes see all of the work or none, and do none of their own meanwhile. */
  transaction<Result>(work: () => Result): Result;
  subscriptions(): Subscription[];
  subscription(vo: string): Subscription | undefined;
  save(subscription: Subscription): void;
  remove(vo: string): void;
  /** Newest first. */
  versions(vo: string): number[];
  payload(vo: string, version: number): string | undefined;
  /** Drops the oldest bundles, but never a pinned one. */
  addBundle(subscription: Subscription, version: number, payload: string): void;
}

const BUNDLES_KEPT = 10;

const MIGRATIONS = [
  `CREATE TABLE subscriptions (vo TEXT COLLATE NOCASE PRIMARY KEY, fields TEXT NOT NULL);
   CREATE TABLE bundles (vo TEXT COLLATE NOCASE, version INTEGER, payload TEXT NOT NULL, PRIMARY KEY (vo, version))`,
];

const storePath = (home: string): string => join(home, "channels.db");

/** False for a user who has never subscribed, who is spared the database. */
export function hasChannelStore(home: string): boolean {
  return existsSync(storePath(home));
}

export async function withChannelStore<Result>(
  home: string,
  use: (store: ChannelStore) => Result | Promise<Result>,
): Promise<Result> {
  const database = await openMigrated(storePath(home), MIGRATIONS);
  try {
    return await use(storeIn(database));
  } finally {
    database.close();
  }
}

function storeIn({ query, transaction }: SqliteDatabase): ChannelStore {
  const parse = (rows: { fields: string }[]): Subscription[] => rows.map(({ fields }) => JSON.parse(fields));
  return {
    transaction,
    subscriptions: () => parse(query("SELECT fields FROM subscriptions ORDER BY vo")),
    subscription: (vo) => parse(query("SELECT fields FROM subscriptions WHERE vo = ?", [vo]))[0],
    save(subscription) {
      query("REPLACE INTO subscriptions VALUES (?, ?)", [subscription.vo, JSON.stringify(subscription)]);
    },
    remove(vo) {
      query("DELETE FROM subscriptions WHERE vo = ?", [vo]);
      query("DELETE FROM bundles WHERE vo = ?", [vo]);
    },
    versions: (vo) =>
      query<{ version: number }>("SELECT version FROM bundles WHERE vo = ? ORDER BY version DESC", [vo]).map(
        ({ version }) => version,
      ),
    payload: (vo, version) =>
      query<{ payload: string }>("SELECT payload FROM bundles WHERE vo = ? AND version = ?", [vo, version])[0]?.payload,
    addBundle({ vo, pinnedVersion = 0 }, version, payload) {
      query("INSERT INTO bundles VALUES (?, ?, ?)", [vo, version, payload]);
      query(
        `DELETE FROM bundles WHERE vo = ? AND version != ?
         AND version NOT IN (SELECT version FROM bundles WHERE vo = ? ORDER BY version DESC LIMIT ?)`,
        [vo, pinnedVersion, vo, BUNDLES_KEPT],
      );
    },
  };
}
