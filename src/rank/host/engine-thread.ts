import { packagePath } from "../../io/disk/package.ts";
import type { ThreadKind } from "../../sandbox/thread.ts";

/** The sandbox that policies run in. */
export const ENGINE_THREAD: ThreadKind = {
  harnessPath: packagePath("dist", "policy-engine.js"),
  /** Room for 100,000 jobs beside 10,000 targets. It is taken only as it is needed. */
  memoryMb: 192,
};
