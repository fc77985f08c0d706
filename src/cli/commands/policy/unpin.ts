import { brokerHome } from "../../../io/disk/home.ts";
import { pinChannel } from "../../../policy/channels/subscriptions.ts";
import { defineCommand } from "../../command.ts";
import { reportChannel, VO_ARGUMENT } from "./channel-report.ts";

export default defineCommand({
  options: (parser) =>
    parser.positional("vo", VO_ARGUMENT).example("$0 policy unpin atlas", "Use the newest version again"),

  run: async (args) => reportChannel(await pinChannel(brokerHome(process.env), args.vo, "none"), args),
});
