import { relative } from "node:path";
import { shellWord } from "../../io/text/shell.ts";
import { theOneNamed } from "../../tracker/call/refs.ts";
import { folderNameOf } from "../../tracker/results/folders.ts";
import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { connectionFlags, jobListFlag } from "../flags/connection.ts";
import { tasksNamed } from "../jobs/selection.ts";
import { print, printJson } from "../output.ts";
import { withProgress } from "../progress.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("job", { type: "string", demandOption: true, describe: "A job's name or ID" })
      .positional("folder", { type: "string", describe: "A new or empty one; by default named after the job" })
      .options({ ...jobListFlag, ...connectionFlags })
      .example("$0 reproduce fit-7 && fit-7/arcbroker-run.sh", "Run a failed job again, here"),

  run: (args, context) =>
    withBroker(args, context, async (env) => {
      const { id, job } = theOneNamed(args.job, await tasksNamed(args.job, env));
      const folder = args.folder ?? folderNameOf(job.name || id);
      const script = await withProgress(
        () => "Copying the inputs",
        env.broker.layOut(id, folder, { signal: env.signal }),
      );
      if (args.json) printJson({ script });
      else print(`Run it with: ${shellWord(`./${relative(".", script)}`)}`);
      return 0;
    }),
});
