import type { CatalogueOptions } from "../../../rank/catalogue.ts";
import type { GlobalArguments } from "../../command.ts";
import { configure } from "../../session.ts";

export const POLICY_ARGUMENT = {
  type: "string",
  demandOption: true,
  describe: "A name, vo/name or ./script.js, with any :arguments",
} as const;

export async function catalogueOptions(args: GlobalArguments): Promise<CatalogueOptions> {
  const { configuration, warn } = await configure(args);
  const { home, directory, settings } = configuration;
  return { home, directory, settings, warn };
}
