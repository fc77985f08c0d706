import { brokerHome } from "../../../io/disk/home.ts";
import { pinChannel } from "../../../policy/channels/subscriptions.ts";
import { defineCommand } from "../../command.ts";
import { reportChannel, VO_ARGUMENT } from "./channel-report.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("vo", VO_ARGUMENT)
      .example("$0 policy rollback atlas", "Use the version before, until policy unpin"),

  run: async (args) => reportChannel(await pinChannel(brokerHome(process.env), args.vo, "previous"), args),
});
