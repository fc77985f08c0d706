import { brokerHome } from "../../../io/disk/home.ts";
import { unsubscribe } from "../../../policy/channels/subscriptions.ts";
import { defineCommand } from "../../command.ts";
import { print, printJson } from "../../output.ts";
import { VO_ARGUMENT } from "./channel-report.ts";

export default defineCommand({
  options: (parser) =>
    parser.positional("vo", VO_ARGUMENT).example("$0 policy unsubscribe atlas", "Forget its key and its bundles"),

  async run({ vo, json }) {
    await unsubscribe(brokerHome(process.env), vo);
    if (json) printJson({ vo });
    else print(`Unsubscribed from ${vo}`);
    return 0;
  },
});
