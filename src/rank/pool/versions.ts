import { BrokerError, formatProblem, type Warn } from "../../model/errors.ts";
import type { LoadedPolicy } from "../../policy/catalogue.ts";

export interface Version {
  /** Equal for versions that behave alike. */
  readonly key: string;
  readonly policy: LoadedPolicy;
}

/** Follows one policy as its script changes, and remembers the last version that worked. */
export class PolicyVersions {
  private good?: Version;
  private brokenKey?: string;
  private lastComplaint?: string;
  private recent?: { readonly untilMs: number; readonly policy: Promise<LoadedPolicy> };

  constructor(
    private readonly load: () => Promise<LoadedPolicy>,
    private readonly warn: Warn,
    private readonly reuseSeconds = 0,
  ) {}

  async current(): Promise<Version> {
    try {
      const policy = await this.loadUnlessRecent();
      const key = JSON.stringify([policy.file, policy.hash, policy.presets, policy.argumentText]);
      return key === this.brokenKey && this.good ? this.good : { key, policy };
    } catch (error) {
      return this.insteadOf(undefined, error);
    }
  }

  private loadUnlessRecent(): Promise<LoadedPolicy> {
    const nowMs = performance.now();
    if (!this.recent || nowMs >= this.recent.untilMs) {
      this.recent = { untilMs: nowMs + this.reuseSeconds * 1000, policy: this.load() };
    }
    return this.recent.policy;
  }

  noteWorking(version: Version): void {
    if (version.key !== this.good?.key) this.lastComplaint = undefined;
    this.good = version;
  }

  /** A first version is good once it loads. One that would replace another has to take a decision first. */
  noteLoaded(version: Version): void {
    this.good ??= version;
  }

  /** The version to go on with after this one's failure. If there is none, it throws the error. */
  insteadOf(failed: Version | undefined, error: unknown): Version {
    const { good } = this;
    if (!(error instanceof BrokerError) || !good || good.key === failed?.key) throw error;
    if (failed) this.brokenKey = failed.key;
    const message = `${formatProblem(error)}; going on with the last good version, ${good.policy.hash.slice(0, 12)}`;
    if (message !== this.lastComplaint) this.warn({ code: "policy-broken", message });
    this.lastComplaint = message;
    return good;
  }
}
