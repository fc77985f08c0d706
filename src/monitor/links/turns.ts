import { openSqlite } from "../../io/disk/sqlite.ts";
import type { Clock } from "../../model/time.ts";

/** Keeps probes apart across all of a user's processes: two at once would each measure half the link. */
export interface Turns {
  /** `too-soon` where any process probed this site less than `intervalSeconds` ago. */
  take(site: string, limits: { intervalSeconds: number; leaseSeconds: number }): "taken" | "busy" | "too-soon";
  release(site: string): void;
  close(): void;
}

/** A turn is a lease, so a killed process holds up the others only until it runs out. */
export async function openTurns(path: string, now: Clock): Promise<Turns> {
  const database = await openSqlite(path);
  database.script("CREATE TABLE IF NOT EXISTS turns_v1 (site TEXT PRIMARY KEY, started REAL NOT NULL, until REAL)");
  // A turn that starts in the future was taken before the clock was set back, and counts for nothing.
  const exists = (condition: string, ...values: readonly (string | number)[]): boolean =>
    database.query(`SELECT 1 FROM turns_v1 WHERE started <= ? AND ${condition}`, [now(), ...values]).length > 0;

  return {
    take: (site, { intervalSeconds, leaseSeconds }) =>
      database.transaction(() => {
        if (exists("site = ? AND started > ?", site, now() - intervalSeconds)) return "too-soon";
        if (exists("until > ?", now())) return "busy";
        database.query("REPLACE INTO turns_v1 VALUES (?, ?, ?)", [site, now(), now() + leaseSeconds]);
        return "taken";
      }),
    release: (site) => void database.query("UPDATE turns_v1 SET until = NULL WHERE site = ?", [site]),
    close: () => database.close(),
  };
}
