import { brokerHome } from "../../../io/disk/home.ts";
import { pinChannel } from "../../../policy/channels/subscriptions.ts";
import { defineCommand } from "../../command.ts";
import { reportChannel, VO_ARGUMENT } from "./channel-report.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("vo", VO_ARGUMENT)
      .positional("number", { type: "number", describe: "A version that policy channels lists as held" })
      .example("$0 policy pin atlas", "Keep the version now in use"),

  run: async (args) =>
    reportChannel(await pinChannel(brokerHome(process.env), args.vo, args.number ?? "current"), args),
});
