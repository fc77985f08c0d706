import { loadPolicy } from "../../../policy/catalogue.ts";
import { copyPolicy } from "../../../policy/scaffold.ts";
import { defineCommand } from "../../command.ts";
import { print, printJson } from "../../output.ts";
import { catalogueOptions, NEW_NAME_ARGUMENT, POLICY_ARGUMENT } from "./policy-argument.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("policy", { ...POLICY_ARGUMENT, describe: "A name, vo/name or ./script.js" })
      .positional("name", NEW_NAME_ARGUMENT)
      .example("$0 policy copy earliest-finish mine", "Copy the default policy, to change it and use as --broker mine"),

  async run(args) {
    const options = await catalogueOptions(args);
    const file = await copyPolicy(await loadPolicy(args.policy, options), args.name, options);
    if (args.json) printJson({ file });
    else print(`Wrote ${file}`, `Edit it, then run: arcbroker policy check ${args.name}`);
    return 0;
  },
});
