import { logOut } from "../../credentials/login/login.ts";
import { defineCommand } from "../command.ts";
import { configure } from "../command-env.ts";
import { toggle } from "../flags/kinds.ts";
import { print, printJson } from "../output.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .options({ force: toggle("f", "Forget the login even if the issuer cannot be told") })
      .example("$0 logout", "Revoke the refresh token, and delete both tokens"),

  async run(args) {
    const { configuration, warn } = await configure(args);
    const { issuer, revoked } = await logOut({ ...configuration, warn }, args.force ?? false);
    if (!revoked)
      warn({ code: "login-not-revoked", message: "the login was not revoked; end it on the issuer's page" });
    if (args.json) printJson({ issuer, revoked });
    else print(issuer ? `Logged out of ${issuer}` : "Logged out");
    return 0;
  },
});
