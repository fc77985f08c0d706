import { readTextFile } from "../../../io/disk/files.ts";
import { COMMENTS } from "../../../io/text/comments.ts";
import { MEGABYTE, parseDuration } from "../../../io/text/quantities.ts";
import { defineCommand } from "../../command.ts";
import { withBroker } from "../../command-env.ts";
import { repeatable, value } from "../../flags/kinds.ts";
import { print, printJson } from "../../output.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("name", { type: "string", demandOption: true })
      .options({
        seconds: value(undefined, "A constant run time at speed 1: seconds, or such as 90min"),
        script: value(undefined, "A script that exports estimate(job, cpu)"),
        executable: value(undefined, "Matches jobs that run this program; * and ? are wildcards"),
        "runtime-environment": repeatable(undefined, "Matches jobs that ask for this runtime environment"),
        description: value(undefined, "What it is for"),
      })
      .example("$0 types add fit --seconds 20min --executable 'fit*.sh'", "A constant, for jobs that run fit*.sh")
      .example("$0 types add blast --script blast.js", "A script, for jobs that say (tasktype=blast)"),

  run: (args, context) =>
    withBroker(args, context, async ({ broker, signal }) => {
      const { name, description, executable, runtimeEnvironment: runtimeEnvironments } = args;
      const seconds = args.seconds === undefined ? undefined : parseDuration(args.seconds);
      const script = args.script === undefined ? undefined : await readTextFile(args.script, MEGABYTE, COMMENTS.script);
      await broker.addTaskType({ name, description, executable, runtimeEnvironments, seconds, script }, { signal });
      if (args.json) printJson({ added: name });
      else print(`Added the task type ${name}`);
      return 0;
    }),
});
