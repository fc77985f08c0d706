import { scaffoldPolicy } from "../../../policy/scaffold.ts";
import { defineCommand } from "../../command.ts";
import { print, printJson } from "../../output.ts";
import { catalogueOptions, NEW_NAME_ARGUMENT } from "./policy-argument.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("name", NEW_NAME_ARGUMENT)
      .example("$0 policy new mine", "Start one in your policy folder, to use as --broker mine")
      .example("$0 policy new channel/vo-default.js", "Start one elsewhere"),

  async run(args) {
    const { file, casesFile } = await scaffoldPolicy(args.name, await catalogueOptions(args));
    if (args.json) printJson({ file, casesFile });
    else print(`Wrote ${file}`, `Wrote ${casesFile}`, `Edit them, then run: arcbroker policy test ${args.name}`);
    return 0;
  },
});
