import { brokerHome } from "../../../io/disk/home.ts";
import { listChannels } from "../../../policy/channels/subscriptions.ts";
import { defineCommand } from "../../command.ts";
import { print, printJson } from "../../output.ts";
import { channelDocument, channelLines, NO_CHANNELS } from "./channel-report.ts";

export default defineCommand({
  options: (parser) => parser.example("$0 policy channels", "Show each VO's version, policies and key"),

  async run({ json }) {
    const channels = await listChannels(brokerHome(process.env));
    if (json) printJson({ channels: channels.map(channelDocument) });
    else print(...(channels.length > 0 ? channels.flatMap(channelLines) : [NO_CHANNELS]));
    return 0;
  },
});
