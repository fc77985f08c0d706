import { posix } from "node:path";
import type { CallOptions } from "../../broker/broker.ts";
import type { CampaignAccess } from "../../broker/rerunning.ts";
import { rerunOn } from "../../broker/rerunning.ts";
import { TERMS, termsOf } from "../../broker/terms.ts";
import { tableOf } from "../../describe/recipe.ts";
import type { Warn } from "../../model/errors.ts";
import { BrokerError } from "../../model/errors.ts";
import { formatSome } from "../../model/format.ts";
import type { Recipe } from "../../model/recipe.ts";
import { partsOfId } from "../../model/task.ts";
import type { Rerunning } from "../../tracker/campaigns/holder.ts";
import { withJobsChanged } from "../../tracker/campaigns/revision.ts";
import type { InputOf } from "../api/operations.ts";
import type { Handlers, ServiceContext } from "../context.ts";
import { storeFiles, withSentFiles, withStoredFiles } from "../guard/inputs.ts";
import { bounded } from "./brokering.ts";
export function rerunHandlers(context: ServiceContext): Handlers<"rerun" | "recipes" | "revise"> {
  const { broker, access, configuration, guard, uploads, audience } = context;
  const { maxJobsPerRequest, allowServerFiles } = configuration.settings.service;

  const revise: CampaignAccess["revise"] = async (revision, options) =>
    access.revise(revision, options, await guard.selection({}, options));

  /** The one batch that a request's files are for. */
  async function batchMeant({ campaign, batch }: InputOf<"rerun">, call: CallOptions): Promise<string | undefined> {
    const tasks = await broker.summaries({ ...call, campaign, retired: "too" });
    const batches = [...new Set(tasks.map((task) => task.batch ?? partsOfId(task.id).batch))];
    if (batch === undefined ? batches.length <= 1 : batches.includes(batch)) return batch ?? batches[0];
    throw new BrokerError(
      "invalid-input",
      `give as batch the one of ${campaign}'s that the files are for: ${formatSome(batches, 10)}`,
    );
  }

  return {
    async rerun(input, { call }) {
      const { campaign, description, parameters, files } = input;
      const sender = { owner: call.owner, uploads, allowServerFiles };
      const stored = await storeFiles(files ?? [], sender);
      const meant = (description ?? parameters ?? files) === undefined ? undefined : await batchMeant(input, call);
      const readingOf: Rerunning["readingOf"] = async (batch, recipe) =>
        batch === meant
          ? {
              recipe: await boundedRecipe(mendedRecipe(recipe, input), maxJobsPerRequest),
              isPassing: recipe?.directory !== undefined,
              pathOf: (path) => stored.get(posix.normalize(path)),
              prepare: (jobs) => withStoredFiles(bounded(jobs, maxJobsPerRequest), stored, sender),
            }
          : undefined;
      const warn: Warn = (warning) => audience.tell({ type: "warning", owner: call.owner, warning });
      const options = { ...termsOf(TERMS.rerun, input), ...call, policy: guard.policy(input.policy) };
      return rerunOn(broker, { ...access, revise }, { readingOf, warn })(campaign, options);
    },

    recipes: async ({ campaign }, { call }) => ({ recipes: Object.fromEntries(await access.recipes(campaign, call)) }),

    async revise({ revision, policy, files = [] }, { call }) {
      for (const { steps } of revision.batches) bounded(steps, maxJobsPerRequest);
      const sender = { owner: call.owner, uploads, allowServerFiles };
      const located = await withJobsChanged(revision, (jobs) => withSentFiles(jobs, files, sender));
      return { results: await revise(located, { ...call, policy: guard.policy(policy) }) };
    },
  };
}

/** It has texts alone. A stored recipe's paths are on the machine of the client that sent it, and are never opened here. */
function mendedRecipe(stored: Recipe = {}, { description, parameters }: InputOf<"rerun">): Recipe {
  const { array, rows, copies, flags, table, files = [], scripts = [] } = stored;
  if (stored.split !== undefined)
    throw new BrokerError("unsupported", "the batch shares out files, so rerun it from where it was submitted");
  const texts = description === undefined ? stored.texts : [description];
  if (!texts || (description === undefined && files.length + scripts.length > 0)) {
    throw new BrokerError("invalid-input", "the service does not have this batch's description, so give that too");
  }
  if ((parameters ?? table) === undefined && stored.parameters !== undefined) {
    throw new BrokerError("invalid-input", "the service does not have this batch's table, so give that too");
  }
  return { texts, array, table: parameters ?? table, copies, flags, rows };
}

async function boundedRecipe(recipe: Recipe, most: number): Promise<Recipe> {
  if (recipe.array === undefined) bounded((await tableOf(recipe))?.rows ?? [], most);
  return recipe;
}
