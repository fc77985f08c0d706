import { systemClock } from "../../../model/time.ts";
import { openAccounts } from "../../../serve/accounts/accounts.ts";
import { defineCommand } from "../../command.ts";
import { configure } from "../../command-env.ts";
import { print, printJson } from "../../output.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .positional("token", { type: "string", demandOption: true, describe: "An ID from `token list`, or a user" })
      .example("$0 token revoke ann", "Shut a user out, at once; her tasks go on"),

  async run(args) {
    const revoked = await openAccounts((await configure(args)).configuration, systemClock).revoke(args.token);
    if (args.json) printJson({ revoked });
    else print(...revoked.map(({ id, owner }) => `Revoked ${id} of ${owner}`));
    return 0;
  },
});
