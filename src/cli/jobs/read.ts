import type { DescribeOptions } from "../../broker/broker.ts";
import { recipeOfArguments } from "../../broker/recipes.ts";
import type { DescribedJobs } from "../../describe/recipe.ts";
import { BrokerError } from "../../model/errors.ts";
import { endSpareThread } from "../../sandbox/thread.ts";
import type { CommandEnv } from "../command-env.ts";
import type { DescriptionArguments } from "../flags/descriptions.ts";

/** For more, an optimised sandbox repays its later start. */
const MAX_JOBS_FOR_SPARE_THREAD = 2000;

/** The jobs that the arguments describe: files first, as in ARC, then texts. */
export async function readJobs(
  args: DescriptionArguments,
  { broker, warn, configuration, signal }: CommandEnv,
  options: DescribeOptions = {},
): Promise<DescribedJobs> {
  const recipe = recipeOfArguments(args, configuration.directory);
  if (![recipe.files, recipe.texts, recipe.scripts].some((given) => given?.length)) {
    throw new BrokerError("invalid-input", "No job description input specified", {
      suggestion: "name a job file, or give a description with -e",
    });
  }
  const read = await broker.describe(recipe, { ...options, signal });
  for (const warning of read.warnings) warn(warning);
  if (read.jobs.length > MAX_JOBS_FOR_SPARE_THREAD) await endSpareThread();
  return read;
}
