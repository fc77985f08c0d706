import { failureOf } from "../../../model/errors.ts";
import { loadPolicy } from "../../../policy/catalogue.ts";
import { tryPolicy } from "../../../rank/pool/trial.ts";
import { defineCommand } from "../../command.ts";
import { print, printJson, printWarning } from "../../output.ts";
import { catalogueOptions, POLICY_ARGUMENT } from "./policy-argument.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("policy", POLICY_ARGUMENT)
      .example("$0 policy check ./mine.js", "Check what it declares, and run each of its hooks"),

  async run(args) {
    try {
      const { stamp, warnings } = await tryPolicy(await loadPolicy(args.policy, await catalogueOptions(args)));
      warnings.forEach(printWarning);
      if (args.json) printJson({ ...stamp, warnings: warnings.map(({ message }) => message) });
      else print(`Policy ${stamp.name} works on the sample grid`);
      return 0;
    } catch (error) {
      if (args.json) printJson({ error: failureOf(error).message });
      throw error;
    }
  },
});
