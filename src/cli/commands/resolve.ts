import { jobIdOf } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { jobListFlag } from "../flags/connection.ts";
import { tasksNamed } from "../jobs/selection.ts";
import { print, printJson } from "../output.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("job", { type: "string", demandOption: true, describe: "Any URI that the task ever had, or its ID" })
      .options(jobListFlag)
      .example("arcbroker resolve OLD-URI", "Where that job is now"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      const tasks = await tasksNamed(args.job, env);
      if (args.json) printJson({ jobs: tasks.map(({ id, uri, state }) => ({ task: id, uri, state })) });
      else print(tasks.map(jobIdOf).join("\n"));
      return 0;
    }),
});
