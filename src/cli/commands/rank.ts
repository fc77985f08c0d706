import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { withBrokeringFlags } from "../flags/brokering.ts";
import { preview } from "../jobs/preview.ts";

export default defineCommand({
  options: (parser) =>
    withBrokeringFlags(parser)
      .example("arcbroker rank -Y example.org job.xrsl", "Where the job would go, and why")
      .example("arcbroker rank -C file:grid.ldif -b ./mine.js job.xrsl", "Try a policy on a recorded grid"),

  run: (args, context) => withBroker(args, context, (env) => preview(args, env)),
});
