import { systemClock } from "../../../model/time.ts";
import { openAccounts } from "../../../serve/accounts/accounts.ts";
import { defineCommand } from "../../command.ts";
import { configure } from "../../command-env.ts";
import { print, printJson } from "../../output.ts";
import { formatLocalTime } from "../../render/status.ts";
import { formatTable } from "../../table.ts";

export default defineCommand({
  options: (parser) => parser.example("$0 token list", "Show each token's ID, but never the token"),

  async run(args) {
    const tokens = await openAccounts((await configure(args)).configuration, systemClock).list();
    const rows = tokens.map(({ id, owner, role, issuedAt, expiresAt, note = "" }) => [
      id,
      owner,
      role,
      formatLocalTime(issuedAt),
      expiresAt === undefined ? "never" : formatLocalTime(expiresAt),
      note,
    ]);
    if (args.json) printJson({ tokens });
    else print(formatTable(["ID", "User", "Role", "Issued", "Expires", "Note"], rows));
    return 0;
  },
});
