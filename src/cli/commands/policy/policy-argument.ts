import type { CatalogueOptions } from "../../../policy/catalogue.ts";
import type { GlobalArguments } from "../../command.ts";
import { configure } from "../../command-env.ts";

export const POLICY_ARGUMENT = {
  type: "string",
  demandOption: true,
  describe: "A name, vo/name or ./script.js, with any :arguments",
} as const;

export const NEW_NAME_ARGUMENT = {
  type: "string",
  demandOption: true,
  describe: "A name, or a path that ends in .js",
} as const;

export async function catalogueOptions(args: GlobalArguments): Promise<CatalogueOptions> {
  const { configuration, warn } = await configure(args);
  const { home, directory, settings } = configuration;
  return { home, directory, settings, warn };
}
