import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { recipeSchema } from "../describe/recipe.ts";
import { unlessMissing } from "../io/disk/files.ts";
import type { JobFlags, Recipe } from "../model/recipe.ts";
import { parseUnlessDamaged } from "../tracker/record/store/json.ts";

/** `arcsub`'s arguments, by its own names for them. */
interface RecipeArguments extends Omit<JobFlags, "taskType">, Pick<Recipe, "files" | "array" | "parameters" | "split"> {
  readonly "per-job"?: string;
  readonly jobdescrfile?: readonly string[];
  readonly jobdescrstring?: readonly string[];
  readonly script?: readonly string[];
  readonly "instances-max"?: number;
  readonly "instances-min"?: number;
  readonly "task-type"?: string;
}

export function recipeOfArguments(args: RecipeArguments, directory: string): Recipe {
  const { cores, memory, time, gpus, container, input, output, require, rank, deadline, pin, dryrun } = args;
  const { checkpoint, checkpointSignal, checkpointGrace, maxSegments, maxTime, maxMemory } = args;
  return {
    directory,
    files: [...(args.jobdescrfile ?? []), ...(args.files ?? [])],
    texts: args.jobdescrstring,
    scripts: args.script,
    array: args.array,
    parameters: args.parameters,
    split: args.split,
    perJob: args["per-job"],
    copies: args["instances-max"] ?? args["instances-min"],
    flags: {
      cores,
      memory,
      time,
      gpus,
      container,
      input,
      output,
      require,
      rank,
      deadline,
      pin,
      dryrun,
      taskType: args["task-type"],
      ...{ checkpoint, checkpointSignal, checkpointGrace, maxSegments, maxTime, maxMemory },
    },
  };
}

/** Version 1 of a recipe is a file of arguments in the home folder, under the first letters of its batch's ID. */
export async function firstVersionRecipe(home: string, batch: string): Promise<Recipe | undefined> {
  const stored = parseUnlessDamaged(
    await unlessMissing(readFile(join(home, "recipes", batch.slice(0, 3), `${batch}.json`), "utf8")),
  );
  return stored?.version === 1 ? recipeOfArguments(stored.args, stored.directory) : undefined;
}

// A recipe names files here, which a rerun then sends. So one that a service hands back is followed only if it is ours.

function receiptFor(home: string, { rows, digest, ...recipe }: Recipe): string {
  const keys = [...Object.keys(recipeSchema.entries), ...Object.keys(recipeSchema.entries.flags.wrapped.entries)];
  return join(home, "recipes", "sent", hash("sha256", JSON.stringify(recipe, keys)));
}

export async function noteRecipeSent(home: string, recipe: Recipe): Promise<void> {
  const path = receiptFor(home, recipe);
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(path, "");
}

export function wasRecipeSent(home: string, recipe: Recipe): boolean {
  return existsSync(receiptFor(home, recipe));
}
