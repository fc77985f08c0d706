import { defineCommand } from "../../command.ts";
import { withBroker } from "../../command-env.ts";
import { print, printJson } from "../../output.ts";
import { formatTaskTypes } from "../../render/task-types.ts";

export default defineCommand({
  options: (parser) => parser.example("$0 types list", "The registry's types, and those of your VOs"),

  run: (args, context) =>
    withBroker(args, context, async ({ broker, signal }) => {
      const types = await broker.taskTypes({ signal });
      if (args.json) printJson({ types });
      else print(types.length > 0 ? formatTaskTypes(types) : "No task types; add one with: arcbroker types add");
      return 0;
    }),
});
