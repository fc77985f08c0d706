import { surveyPolicies } from "../../../tools/policies/survey.ts";
import { defineCommand } from "../../command.ts";
import { configure } from "../../command-env.ts";
import { print, printJson } from "../../output.ts";
import { formatTable } from "../../table.ts";

export default defineCommand({
  options: (parser) => parser.example("$0 policy list", "List your own, your VOs' and the shipped policies"),

  async run(args) {
    const { configuration } = await configure(args);
    const policies = await surveyPolicies(configuration.home);
    const rows = policies.map(({ name, origin, description = "", error }) => [
      name,
      origin,
      error ? `BROKEN: ${error}` : description,
    ]);
    if (args.json) printJson({ policies });
    else print(formatTable(["Policy", "From", "Ranks by"], rows));
    return 0;
  },
});
