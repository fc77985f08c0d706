import type { PolicyTarget } from "../../policy/policy.ts";
import type { TargetDetails } from "./protocol.ts";

export type RankCompiler = (expression: string) => (target: PolicyTarget, details?: TargetDetails) => number;

interface Expression {
  readonly evaluate: ReturnType<RankCompiler>;
  /** By target index. */
  readonly values: (number | undefined)[];
}

const MAX_EXPRESSIONS = 100;

/** Evaluates the jobs' rank expressions against the load as it stands, so that a batch spreads under them too. */
export class Ranks {
  /** Loaded only once a job has an expression. */
  compile: RankCompiler = () => () => 0;
  /** By target index, and sent only once an expression reads them. */
  details: readonly TargetDetails[] = [];
  private readonly expressions = new Map<string, Expression>();

  of(source: string, target: PolicyTarget): number {
    let expression = this.expressions.get(source);
    if (!expression) {
      if (this.expressions.size >= MAX_EXPRESSIONS) this.forget();
      expression = { evaluate: this.compile(source), values: [] };
      this.expressions.set(source, expression);
    }
    const value = expression.values[target.index] ?? expression.evaluate(target, this.details[target.index]);
    expression.values[target.index] = value;
    return value;
  }

  forgetTarget({ index }: PolicyTarget): void {
    if (this.expressions.size === 0) return;
    for (const { values } of this.expressions.values()) values[index] = undefined;
  }

  forget(): void {
    this.expressions.clear();
  }
}
