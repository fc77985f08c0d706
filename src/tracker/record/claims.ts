import { randomUUID } from "node:crypto";
import { readlinkSync } from "node:fs";
import { hostname } from "node:os";
import * as v from "valibot";
import { hasCode, messageOf } from "../../model/errors.ts";
import type { TrackerContext } from "./context.ts";
import type { Claim } from "./record.ts";

/**
 * Claims say who is looking after what, so that work is not done twice over and is taken over when its holder dies.
 * Safety does not rest on them: a holder that was wrongly thought dead is stopped by the versions of the records.
 */
export interface Claims {
  /** The claims that `work` makes stay alive until it ends. */
  during<Result>(work: (tenure: Tenure) => Promise<Result>): Promise<Result>;
  /** Gives the test of whether a claim is alive at present. */
  liveness(): Promise<(claim: Claim | undefined) => boolean>;
}

export interface Tenure {
  claim(): Claim;
  /** Keeps the claims alive while this work lasts too. */
  prolong<Result>(work: () => Promise<Result>): Promise<Result>;
}

export const claimSchema = v.object({ holder: v.string(), machine: v.string(), pid: v.number(), until: v.number() });

const HEARTBEATS = "lease/heartbeat/";
const BEATS_PER_LEASE = 3;

export function createClaims({ store, now, emit, settings }: TrackerContext): Claims {
  const leaseSeconds = settings.tracking.lease;
  const machine = nameOfMachine();
  const holderPrefix = randomUUID().slice(-12);
  const working = new Set<string>();
  let calls = 0;

  /** Most calls end before the first beat is due, and so write none. */
  function startHeartbeat(key: string, claim: () => Claim): () => Promise<void> {
    let writing: Promise<void> | undefined;
    const write = async (value: Claim | undefined): Promise<void> => {
      try {
        const [stored] = await store.documents(key);
        await store.putDocument(key, value, stored?.version ?? 0);
      } catch (error) {
        emit({ type: "warning", warning: { code: "heartbeat-failed", message: messageOf(error) } });
      }
    };
    const beat = (): void => {
      writing = (writing ?? Promise.resolve()).then(() => write(claim()));
    };
    const timer = setInterval(beat, (leaseSeconds * 1000) / BEATS_PER_LEASE).unref();
    return async () => {
      clearInterval(timer);
      await writing?.then(() => write(undefined));
    };
  }

  return {
    during(work) {
      const holder = `${holderPrefix}.${calls++}.`;
      let stopHeartbeat: (() => Promise<void>) | undefined;
      const claim = (): Claim => {
        stopHeartbeat ??= startHeartbeat(HEARTBEATS + holder, claim);
        return { holder, machine, pid: process.pid, until: now() + leaseSeconds };
      };
      let users = 0;
      const prolong: Tenure["prolong"] = async (use) => {
        users++;
        try {
          return await use();
        } finally {
          if (--users === 0) {
            working.delete(holder);
            await stopHeartbeat?.();
          }
        }
      };
      working.add(holder);
      return prolong(() => work({ claim, prolong }));
    },
    async liveness() {
      const beats = (await store.documents(HEARTBEATS)).flatMap(({ value }) => (v.is(claimSchema, value) ? value : []));
      const extendedUntil = new Map(beats.map(({ holder, until }) => [holder, until]));
      return (claim) => {
        if (!claim) return false;
        if (claim.holder.startsWith(holderPrefix)) return working.has(claim.holder);
        if (claim.machine === machine && !isRunning(claim.pid)) return false;
        return Math.max(claim.until, extendedUntil.get(claim.holder) ?? 0) > now();
      };
    },
  };
}

/** Containers on one host may share its name, but not its process IDs. */
export function nameOfMachine(): string {
  try {
    return `${hostname()} ${readlinkSync("/proc/self/ns/pid")}`;
  } catch {
    return hostname();
  }
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return !hasCode(error, "ESRCH");
  }
}
