import { typeNamed } from "../../../tracker/record/types/match.ts";
import { unknownType } from "../../../tracker/record/types/registry.ts";
import { defineCommand } from "../../command.ts";
import { withBroker } from "../../command-env.ts";
import { print, printJson } from "../../output.ts";
import { formatTaskType } from "../../render/task-types.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("name", { type: "string", demandOption: true })
      .example("$0 types show fit", "Its estimator, and the correction for each CPU type"),

  run: (args, context) =>
    withBroker(args, context, async ({ broker, signal }) => {
      const types = await broker.taskTypes({ signal });
      const type = typeNamed(args.name, types);
      if (!type) throw unknownType(args.name, types);
      if (args.json) printJson(type);
      else print(formatTaskType(type));
      return 0;
    }),
});
