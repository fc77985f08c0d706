import { readFileSync } from "node:fs";
import { compileRank } from "../../expression/expression.ts";
import { packagePath } from "../../io/package.ts";
import type { Target } from "../../model/target.ts";
import type { Step } from "../guest/protocol.ts";

/** Gives the engine what it needs for rank expressions, each part once some job calls for it. */
export class RankSupport {
  private lastRank?: string;
  private needsDetails = false;

  *stepsFor(rank: string, targets: readonly Target[]): Generator<Step> {
    if (rank === this.lastRank) return;
    // In the sandbox, a fault in the expression would look like the script's.
    compileRank(rank);
    const isFirst = this.lastRank === undefined;
    this.lastRank = rank;
    if (isFirst)
      yield { type: "expressions", program: readFileSync(packagePath("dist", "policy-expressions.js"), "utf8") };
    if (this.needsDetails || !/endpoint|runtimeEnvironments/i.test(rank)) return;
    this.needsDetails = true;
    yield* this.stepsForNewTargets(targets);
  }

  *stepsForNewTargets(targets: readonly Target[]): Generator<Step> {
    if (!this.needsDetails) return;
    yield {
      type: "details",
      details: targets.map(({ endpoint, runtimeEnvironments }) => ({ endpoint, runtimeEnvironments })),
    };
  }
}
