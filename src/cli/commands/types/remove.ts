import { defineCommand } from "../../command.ts";
import { withBroker } from "../../command-env.ts";
import { print, printJson } from "../../output.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("name", { type: "string", demandOption: true })
      .example("$0 types remove fit", "Forget the type, and what was learnt of it"),

  run: (args, context) =>
    withBroker(args, context, async ({ broker, signal }) => {
      await broker.removeTaskType(args.name, { signal });
      if (args.json) printJson({ removed: args.name });
      else print(`Removed the task type ${args.name}`);
      return 0;
    }),
});
