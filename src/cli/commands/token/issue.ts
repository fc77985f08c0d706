import { parseDuration } from "../../../io/text/quantities.ts";
import { BrokerError } from "../../../model/errors.ts";
import { DAY, systemClock } from "../../../model/time.ts";
import { openAccounts } from "../../../serve/accounts/accounts.ts";
import { defineCommand } from "../../command.ts";
import { configure } from "../../command-env.ts";
import { toggle, value } from "../../flags/kinds.ts";
import { print, printJson } from "../../output.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("user", { type: "string", describe: "Whose tasks the token reaches" })
      .options({
        expires: value(undefined, "How long it lasts; a bare number is days. By default, until revoked"),
        note: value(undefined, "A reminder of what it is for"),
        monitor: toggle(undefined, "It reads the whole service's metrics, and nothing else"),
        operator: toggle(undefined, "It is your own: it reaches your tasks, your local sites and your proxy"),
      })
      .conflicts("monitor", "operator")
      .example("$0 token issue ann --expires 90d", "For a user")
      .example("$0 token issue prometheus --monitor", "For a metrics server")
      .example("$0 token issue --operator", "For watching your own jobs in the dashboard"),

  async run(args) {
    const { configuration } = await configure(args);
    const owner = args.user ?? (args.operator ? configuration.user : undefined);
    if (owner === undefined) throw new BrokerError("invalid-input", "name a user, or give --operator");
    const issued = await openAccounts(configuration, systemClock).issue({
      owner,
      role: (args.operator && "operator") || (args.monitor && "monitor") || "user",
      note: args.note,
      expiresAt: args.expires === undefined ? undefined : systemClock() + parseDuration(args.expires, DAY),
    });
    if (args.json) printJson(issued);
    else print(issued.token);
    return 0;
  },
});
