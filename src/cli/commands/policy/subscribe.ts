import { parseDuration } from "../../../io/text/quantities.ts";
import { systemClock } from "../../../model/time.ts";
import { readPublicKey } from "../../../policy/channels/key-file.ts";
import { subscribe } from "../../../policy/channels/subscriptions.ts";
import { defineCommand } from "../../command.ts";
import { configure } from "../../command-env.ts";
import { value } from "../../flags/kinds.ts";
import { reportChannel } from "./channel-report.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("url", { type: "string", demandOption: true, describe: "Of bundle.json, or of its folder" })
      .positional("key", { type: "string", demandOption: true, describe: "The VO's public key, or a file with it" })
      .option("deadline", value(undefined, "A submission's wait for an update (1 s)"))
      .example("$0 policy subscribe https://vo.example.org/policies vo.key.pub", "Then use --broker VO/NAME"),

  async run(args, { signal }) {
    const wanted = {
      address: args.url,
      key: await readPublicKey(args.key),
      deadlineSeconds: args.deadline === undefined ? undefined : parseDuration(args.deadline),
    };
    const { home, clientConf } = (await configure(args)).configuration;
    const options = { home, clientConf, now: systemClock, timeoutSeconds: args.timeout, signal };
    return reportChannel(await subscribe(wanted, options), args);
  },
});
