import { systemClock } from "../../../model/time.ts";
import { updateChannels } from "../../../policy/channels/subscriptions.ts";
import { defineCommand } from "../../command.ts";
import { configure } from "../../command-env.ts";
import { print, printError, printJson } from "../../output.ts";
import { channelDocument, channelLines, NO_CHANNELS } from "./channel-report.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("vo", { type: "string", describe: "The VO's name; without it, all that you follow" })
      .example("$0 policy update", "Fetch now, waiting longer than a submission would"),

  async run(args, { signal }) {
    const { vo, timeout, json } = args;
    const { home, clientConf } = (await configure(args)).configuration;
    const options = { home, clientConf, now: systemClock, timeoutSeconds: timeout, signal };
    const { channels, failures } = await updateChannels(vo, options);
    for (const failure of failures) printError(`${failure.vo}: ${failure.message}`);
    if (json) printJson({ channels: channels.map(channelDocument), failures });
    else if (channels.length > 0) print(...channels.flatMap(channelLines));
    else if (failures.length === 0) print(NO_CHANNELS);
    return failures.length > 0 ? 1 : 0;
  },
});
