// A program of its own, so that the engine starts without it.
import { compileRank } from "../../expression/expression.ts";
import type { RankCompiler } from "./ranks.ts";

const compile: RankCompiler = (expression) => {
  const evaluate = compileRank(expression);
  return (target, details) => evaluate({ ...target, source: "", endpoint: "", runtimeEnvironments: [], ...details });
};

export default compile;
